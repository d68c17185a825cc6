//! Reads a repository's index and objects, in this process: running git would run what its configuration names.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use foldhash::{HashMap, HashMapExt};
use gix_hash::{Kind, ObjectId};
use gix_object::FindExt;

use super::stamp::FileStamp;
use crate::files::read_authored;

struct Tracked {
    id: ObjectId,
    size: u32,
    modified: SystemTime,
    changed: SystemTime,
}

pub struct Repository {
    objects: PathBuf,
    /// By path from the project's folder.
    tracked: HashMap<Vec<u8>, Tracked>,
    written: SystemTime,
    /// A filter or a line-end conversion may stand between a file and its object.
    converts: bool,
}

fn pointed_to(file: &Path, prefix: &str) -> Option<PathBuf> {
    Some(file.parent()?.join(read_authored(file).ok()??.strip_prefix(prefix)?.trim()))
}

/// The top of the working tree, and its git folder.
pub fn find(project: &Path) -> Option<(&Path, PathBuf)> {
    let top = project.ancestors().find(|folder| folder.join(".git").exists())?;
    Some((top, pointed_to(&top.join(".git"), "gitdir:").unwrap_or_else(|| top.join(".git"))))
}

impl Repository {
    pub fn open(project: &Path) -> Option<Self> {
        let (top, own) = find(project)?;
        let common = pointed_to(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        let written =
            own.join("index").metadata().ok().filter(|index| index.is_file() && index.len() > 32)?.modified().ok()?;
        let index = gix_index::File::at(own.join("index"), Kind::Sha1, true, Default::default()).ok()?;
        let prefix: Vec<u8> =
            project.strip_prefix(top).ok()?.iter().flat_map(|part| [part.as_encoded_bytes(), b"/"].concat()).collect();
        let (mut tracked, mut converts) = (HashMap::with_capacity(index.entries().len()), may_convert(top, &common));
        for entry in index.entries().iter().filter(|entry| entry.stage_raw() == 0) {
            let (path, stat) = (entry.path(&index), entry.stat);
            converts |= path.ends_with(b".gitattributes");
            let [modified, changed] = [stat.mtime, stat.ctime]
                .map(|time| SystemTime::UNIX_EPOCH + Duration::new(time.secs.into(), time.nsecs.min(999_999_999)));
            let file = Tracked { id: entry.id, size: stat.size, modified, changed };
            tracked.extend(path.strip_prefix(&prefix[..]).map(|path| (path.to_vec(), file)));
        }
        Some(Self { objects: common.join("objects"), tracked, written, converts })
    }

    /// The object that surely has this file's bytes, told without reading the file.
    pub fn clean(&self, path: &str, stamp: &FileStamp) -> Option<ObjectId> {
        let file = self.tracked.get(path.as_bytes()).filter(|_| !self.converts && stamp.kind.is_file())?;
        // A file from the same instant as the index may have changed unseen.
        let same = (stamp.length, stamp.modified, stamp.changed)
            == (file.size.into(), Some(file.modified), Some(file.changed))
            && file.modified < self.written;
        same.then_some(file.id)
    }

    /// The object with exactly these bytes, if the index has it for this path.
    pub fn holding(&self, path: &str, bytes: &[u8]) -> Option<ObjectId> {
        let id = self.tracked.get(path.as_bytes()).filter(|file| file.size as usize == bytes.len())?.id;
        (gix_object::compute_hash(Kind::Sha1, gix_object::Kind::Blob, bytes).ok()? == id).then_some(id)
    }

    pub fn objects(&self) -> Option<Objects> {
        gix_odb::at(&self.objects, Kind::Sha1).ok().map(Objects)
    }
}

pub struct Objects(gix_odb::Handle);

impl Objects {
    pub fn read(&self, id: ObjectId) -> Option<Vec<u8>> {
        Some(self.0.find_blob(&id, &mut Vec::new()).ok()?.data.to_vec())
    }
}

/// Errs towards yes, which only costs reading each file once.
fn may_convert(top: &Path, common: &Path) -> bool {
    let home = std::env::home_dir().unwrap_or_default();
    let user = std::env::var_os("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), PathBuf::from).join("git");
    let configs = [common.join("config"), home.join(".gitconfig"), user.join("config"), "/etc/gitconfig".into()];
    let mentions = |path: &PathBuf| {
        let text = read_authored(path).ok().flatten().unwrap_or_default().to_lowercase();
        ["autocrlf", "attributesfile", "[include"].iter().any(|word| text.contains(word))
    };
    let attributes = [top.join(".gitattributes"), common.join("info/attributes"), user.join("attributes")];
    cfg!(windows) || attributes.iter().any(|path| path.exists()) || configs.iter().any(mentions)
}

pub fn branch(project: &Path) -> Option<String> {
    let head = read_authored(&find(project)?.1.join("HEAD")).ok()??;
    Some(crate::text::excerpt(head.strip_prefix("ref: refs/heads/").unwrap_or(crate::text::head(&head, 7)), 30))
}
