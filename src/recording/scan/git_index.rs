//! Reads a repository's index and objects, so that a file which git has need not be copied.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::files::FileStamp;
use crate::workspace::{GitConfig, Repository};

/// Git's index, as seen from a workspace's root.
pub struct GitIndex {
    index: gix_index::File,
    /// The stamp of the index's own file.
    stamp: FileStamp,
    /// The workspace's path from the top of the working tree.
    prefix: PathBuf,
    /// A filter or a line-end conversion may stand between a file and its object.
    may_convert: bool,
}

impl GitIndex {
    pub fn read(repository: &Repository, root: &Path) -> Option<Self> {
        let stamp = stamp_of_index(repository)?;
        let config = repository.config();
        let index = repository.index(config.hash())?;
        let tracks_attributes = index
            .entries()
            .iter()
            .any(|entry| entry.path(&index).ends_with(b".gitattributes"));
        Some(Self {
            may_convert: tracks_attributes || is_conversion_configured(repository, &config),
            prefix: root.strip_prefix(&repository.top).ok()?.into(),
            index,
            stamp,
        })
    }

    pub fn is_current(&self, repository: &Repository) -> bool {
        stamp_of_index(repository) == Some(self.stamp)
    }

    pub fn tracks(&self, path: &Path) -> bool {
        self.entry(path).is_some()
    }

    /// Whether the index has this object for this path. Git keeps an object for as long as that is so.
    pub fn has(&self, path: &Path, object: &str) -> bool {
        self.entry(path)
            .is_some_and(|entry| object.parse().ok() == Some(entry.id))
    }

    /// The object that surely has this file's bytes, told without reading the file.
    pub fn object_by_stamp(&self, path: &Path, stamp: &FileStamp) -> Option<String> {
        if self.may_convert || !stamp.kind.is_file() {
            return None;
        }
        let entry = self.entry(path)?;
        let modified = Some(time(entry.stat.mtime));
        let is_same = stamp.length == u64::from(entry.stat.size)
            && stamp.modified == modified
            && stamp.changed == Some(time(entry.stat.ctime));
        // A file from the same instant as the index may have changed unseen.
        (is_same && modified < self.stamp.modified).then(|| entry.id.to_string())
    }

    /// The object with exactly these bytes, if the index has it for this path.
    pub fn object_by_content(&self, path: &Path, bytes: &[u8]) -> Option<String> {
        let known = self.entry(path)?.id;
        let id = gix_object::compute_hash(known.kind(), gix_object::Kind::Blob, bytes).ok()?;
        (id == known).then(|| id.to_string())
    }

    fn entry(&self, path: &Path) -> Option<&gix_index::Entry> {
        let path = gix_path::to_unix_separators_on_windows(
            gix_path::into_bstr(self.prefix.join(path)).ok()?,
        );
        self.index
            .entry_by_path_and_stage(&path, gix_index::entry::Stage::Unconflicted)
    }
}

fn stamp_of_index(repository: &Repository) -> Option<FileStamp> {
    Some(FileStamp::of(&repository.index_file().metadata().ok()?))
}

fn time(time: gix_index::entry::stat::Time) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(time.secs.into(), time.nsecs.min(999_999_999))
}

/// This errs towards yes, which only costs reading each file once.
fn is_conversion_configured(repository: &Repository, config: &GitConfig) -> bool {
    let mut attributes = vec![
        repository.top.join(".gitattributes"),
        repository.common_folder().join("info/attributes"),
    ];
    attributes.extend(config.attributes_file());
    cfg!(windows) || config.converts_line_ends() || attributes.iter().any(|path| path.exists())
}
