//! Defines the content of a few files and folders, for telling whether any of it has changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::read::read_bytes;
use crate::conversation::Digest;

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
        let mut digests = Self::default();
        let mut entries_left = MAX_ENTRIES;
        for name in names {
            let path = root.join(name);
            if path.symlink_metadata().is_ok() {
                digests.visit(&path, name, &mut vec![root.into()], &mut entries_left);
            }
        }
        digests
    }

    fn visit(
        &mut self,
        path: &Path,
        name: &str,
        above: &mut Vec<PathBuf>,
        entries_left: &mut usize,
    ) {
        let Some(folder) = dunce::canonicalize(path).ok().filter(|real| real.is_dir()) else {
            self.incomplete |= path
                .metadata()
                .is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES);
            self.files.insert(name.into(), digest(path));
            return;
        };
        let leads_back = above.iter().any(|outer| outer.starts_with(&folder));
        above.push(folder);
        for entry in std::fs::read_dir(path).into_iter().flatten().flatten() {
            if leads_back && entry.path().is_dir() {
                continue;
            }
            if *entries_left == 0 {
                self.incomplete = true;
                break;
            }
            *entries_left -= 1;
            self.visit(
                &entry.path(),
                &format!("{name}/{}", entry.file_name().display()),
                above,
                entries_left,
            );
        }
        above.pop();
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
