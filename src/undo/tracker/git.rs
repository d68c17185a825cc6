//! Reads a repository's index and objects, so that a file which git has need not be copied.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use foldhash::{HashMap, HashMapExt};
use gix_hash::{Kind, ObjectId};
use gix_object::FindExt;

use super::stamp::FileStamp;
use crate::files::read_authored;
use crate::workspace::Workspace;

/// An index is longer than its header and its checksum.
const EMPTY_INDEX_BYTES: u64 = 32;

/// What git's index says of one file.
struct IndexEntry {
    id: ObjectId,
    size: u32,
    modified: SystemTime,
    changed: SystemTime,
}

/// The part of git's index that lies in the workspace.
pub struct GitIndex {
    objects_folder: PathBuf,
    /// The entries, by their path from the workspace's root.
    entries: HashMap<Vec<u8>, IndexEntry>,
    written: SystemTime,
    /// A filter or a line-end conversion may stand between a file and its object.
    may_convert: bool,
}

impl GitIndex {
    pub fn open(workspace: &Workspace) -> Option<Self> {
        let repository = workspace.repository()?;
        let common = repository.common_folder();
        let path = repository.git_folder.join("index");
        let found = path
            .metadata()
            .ok()
            .filter(|found| found.is_file() && found.len() > EMPTY_INDEX_BYTES)?;
        let index = gix_index::File::at(path, Kind::Sha1, true, Default::default()).ok()?;
        let below_top = workspace.root().strip_prefix(&repository.top).ok()?;
        let prefix: Vec<u8> = below_top
            .iter()
            .flat_map(|part| [part.as_encoded_bytes(), b"/"].concat())
            .collect();

        let mut entries = HashMap::with_capacity(index.entries().len());
        let mut may_convert = is_conversion_configured(&repository.top, &common);
        for entry in index
            .entries()
            .iter()
            .filter(|entry| entry.stage_raw() == 0)
        {
            let path = entry.path(&index);
            may_convert |= path.ends_with(b".gitattributes");
            if let Some(path) = path.strip_prefix(&prefix[..]) {
                let stat = entry.stat;
                let known = IndexEntry {
                    id: entry.id,
                    size: stat.size,
                    modified: time(stat.mtime),
                    changed: time(stat.ctime),
                };
                entries.insert(path.to_vec(), known);
            }
        }
        Some(Self {
            objects_folder: common.join("objects"),
            entries,
            written: found.modified().ok()?,
            may_convert,
        })
    }

    /// The object that surely has this file's bytes, told without reading the file.
    pub fn object_by_stamp(&self, path: &str, stamp: &FileStamp) -> Option<ObjectId> {
        if self.may_convert || !stamp.kind.is_file() {
            return None;
        }
        let entry = self.entries.get(path.as_bytes())?;
        let is_same = stamp.length == u64::from(entry.size)
            && stamp.modified == Some(entry.modified)
            && stamp.changed == Some(entry.changed);
        // A file from the same instant as the index may have changed unseen.
        (is_same && entry.modified < self.written).then_some(entry.id)
    }

    /// The object with exactly these bytes, if the index has it for this path.
    pub fn object_by_content(&self, path: &str, bytes: &[u8]) -> Option<ObjectId> {
        let entry = self
            .entries
            .get(path.as_bytes())
            .filter(|entry| entry.size as usize == bytes.len())?;
        let id = gix_object::compute_hash(Kind::Sha1, gix_object::Kind::Blob, bytes).ok()?;
        (id == entry.id).then_some(id)
    }

    pub fn objects(&self) -> Option<GitObjects> {
        gix_odb::at(&self.objects_folder, Kind::Sha1)
            .ok()
            .map(GitObjects)
    }
}

/// A repository's store of objects.
pub struct GitObjects(gix_odb::Handle);

impl GitObjects {
    pub fn read(&self, id: ObjectId) -> Option<Vec<u8>> {
        Some(self.0.find_blob(&id, &mut Vec::new()).ok()?.data.to_vec())
    }
}

fn time(time: gix_index::entry::stat::Time) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(time.secs.into(), time.nsecs.min(999_999_999))
}

/// This errs towards yes, which only costs reading each file once.
fn is_conversion_configured(top: &Path, common: &Path) -> bool {
    let home = std::env::home_dir().unwrap_or_default();
    let user = std::env::var_os("XDG_CONFIG_HOME")
        .map_or_else(|| home.join(".config"), PathBuf::from)
        .join("git");
    let configs = [
        common.join("config"),
        home.join(".gitconfig"),
        user.join("config"),
        "/etc/gitconfig".into(),
    ];
    let mentions_conversion = |path: &PathBuf| {
        let text = read_authored(path)
            .ok()
            .flatten()
            .unwrap_or_default()
            .to_lowercase();
        ["autocrlf", "attributesfile", "[include"]
            .iter()
            .any(|word| text.contains(word))
    };
    let attributes = [
        top.join(".gitattributes"),
        common.join("info/attributes"),
        user.join("attributes"),
    ];
    cfg!(windows)
        || attributes.iter().any(|path| path.exists())
        || configs.iter().any(mentions_conversion)
}
