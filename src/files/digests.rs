//! Defines the content of a few files and folders, for telling whether any of it has changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::below::entries_in;
use super::read::read_bytes;
use crate::tree::Digest;

const MAX_ENTRIES: usize = 5000;
const MAX_FILE_BYTES: u64 = 200_000_000;

/// The digests of some files, by the path that leads to each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileDigests {
    /// A file that cannot be read has no digest.
    pub files: BTreeMap<String, Option<Digest>>,
    /// There was too much to look at.
    pub incomplete: bool,
}

pub fn digest(path: &Path) -> Option<Digest> {
    read_bytes(path, "", MAX_FILE_BYTES)
        .ok()
        .flatten()
        .map(Digest::of)
}

impl FileDigests {
    /// Follows links. Behind one that leads back to a folder above it, only the files directly
    /// there count.
    pub fn of(root: &Path, names: &[&str]) -> Self {
        Self::of_wanted(root, names, |_| true)
    }

    /// Like [`of`](Self::of), but reads only the files whose names are wanted.
    pub fn of_wanted(root: &Path, names: &[&str], is_wanted: fn(&str) -> bool) -> Self {
        let mut walk = Walk {
            digests: Self::default(),
            is_wanted,
            above: vec![root.into()],
            entries_left: MAX_ENTRIES,
        };
        for name in names {
            let path = root.join(name);
            if path.symlink_metadata().is_ok() {
                walk.visit(&path, name);
            }
        }
        walk.digests
    }

    /// The files that are not alike in both.
    pub fn differences<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let changed = self
            .files
            .iter()
            .filter(|(name, digest)| other.files.get(*name) != Some(digest));
        let added = other
            .files
            .iter()
            .filter(|(name, _)| !self.files.contains_key(*name));
        changed
            .chain(added)
            .map(|(name, _)| name.as_str())
            .collect()
    }
}

/// One pass over files and folders, which collects their digests.
struct Walk {
    digests: FileDigests,
    is_wanted: fn(&str) -> bool,
    /// The real folders that lead to the present one.
    above: Vec<PathBuf>,
    entries_left: usize,
}

impl Walk {
    fn visit(&mut self, path: &Path, name: &str) {
        if path.is_dir()
            && let Ok(folder) = dunce::canonicalize(path)
        {
            self.visit_folder(path, name, folder);
        } else if (self.is_wanted)(name) {
            self.digests.incomplete |= path
                .metadata()
                .is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES);
            self.digests.files.insert(name.into(), digest(path));
        }
    }

    fn visit_folder(&mut self, path: &Path, name: &str, real: PathBuf) {
        let leads_back = self.above.iter().any(|outer| outer.starts_with(&real));
        self.above.push(real);
        for entry in entries_in(path) {
            if leads_back && entry.path().is_dir() {
                continue;
            }
            if self.entries_left == 0 {
                self.digests.incomplete = true;
                break;
            }
            self.entries_left -= 1;
            self.visit(
                &entry.path(),
                &format!("{name}/{}", entry.file_name().display()),
            );
        }
        self.above.pop();
    }
}
