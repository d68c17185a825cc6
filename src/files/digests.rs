//! The content of a few files and folders, for telling whether any of it has changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::conversation::Digest;

const MAX_ENTRIES: usize = 5000;
const FILE_BYTES: u64 = 200_000_000;

/// Each file by the path that leads to it. `None` for one that cannot be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileDigests {
    pub files: BTreeMap<String, Option<Digest>>,
    /// There was too much to look at.
    pub incomplete: bool,
}

pub fn digest(path: &Path) -> Option<Digest> {
    super::read_bytes(path, "", FILE_BYTES).ok().flatten().map(Digest::of)
}

impl FileDigests {
    /// Follows links. Behind one that leads back to a folder above it, only the files directly there count.
    pub fn of(root: &Path, names: &[&str]) -> Self {
        let (mut survey, mut budget) = (Self::default(), MAX_ENTRIES);
        for name in names.iter().filter(|name| root.join(name).symlink_metadata().is_ok()) {
            survey.visit(&root.join(name), name, &mut vec![root.into()], &mut budget);
        }
        survey
    }

    fn visit(&mut self, path: &Path, name: &str, above: &mut Vec<PathBuf>, budget: &mut usize) {
        match dunce::canonicalize(path).ok().filter(|real| real.is_dir()) {
            None => {
                self.incomplete |= path.metadata().is_ok_and(|metadata| metadata.len() > FILE_BYTES);
                self.files.insert(name.into(), digest(path));
            }
            Some(real) => {
                let loops = above.iter().any(|folder| folder.starts_with(&real));
                above.push(real);
                for entry in std::fs::read_dir(path)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .filter(|entry| !loops || !entry.path().is_dir())
                {
                    let Some(left) = budget.checked_sub(1) else {
                        self.incomplete = true;
                        break;
                    };
                    *budget = left;
                    self.visit(&entry.path(), &format!("{name}/{}", entry.file_name().display()), above, budget);
                }
                above.pop();
            }
        }
    }

    /// The files that are not alike in both.
    pub fn differences<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let changed = self.files.iter().filter(|(name, digest)| other.files.get(*name) != Some(digest));
        let added = other.files.iter().filter(|(name, _)| !self.files.contains_key(*name));
        changed.chain(added).map(|(name, _)| name.as_str()).collect()
    }
}
