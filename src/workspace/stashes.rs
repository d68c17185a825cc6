//! Reads what the user has put aside in git's stashes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gix_hash::ObjectId;

use super::git_data::read_git_data;
use super::git_objects::GitObjects;
use super::repository::Repository;
use crate::conversation::Stash;
use crate::text::merge::merge_bytes;

const MAX_FILE_BYTES: u64 = 32_000_000;

/// The changes in some stashes, by each file's real path.
pub struct Stashes {
    objects: GitObjects,
    changes: BTreeMap<PathBuf, Vec<Versions>>,
}

/// What a path holds without a stash and with it, which may be nothing.
type Versions = [Option<ObjectId>; 2];

impl Stashes {
    pub fn all_but(left_out: &[&Stash], repository: &Repository) -> Option<Self> {
        let folder = repository.common_folder();
        let mut found = Self {
            objects: repository.objects()?,
            changes: BTreeMap::new(),
        };
        for stash in read_git_data(&folder).stashes {
            if !left_out.contains(&&stash)
                && let Ok(id) = ObjectId::from_hex(stash.commit.as_bytes())
                && let Some((tree, parents)) = found.objects.commit(id)
            {
                // A stash's first parent is the commit that it was made on, and its third has the untracked files.
                let [base, untracked] =
                    [0, 2].map(|place| Some(found.objects.commit(*parents.get(place)?)?.0));
                found.compare([base, Some(tree)], &repository.top);
                found.compare([None, untracked], &repository.top);
            }
        }
        Some(found)
    }

    pub fn has_change_to(&self, real: &Path) -> bool {
        self.changes.contains_key(real)
    }

    /// Whether the file has a stash's change `after` a step, and did not have it `before`.
    pub fn have_come_in(&self, real: &Path, before: Option<&[u8]>, after: Option<&[u8]>) -> bool {
        self.changes
            .get(real)
            .into_iter()
            .flatten()
            .any(|versions| {
                let [base, stashed] = versions.map(|id| self.objects.read(id?, MAX_FILE_BYTES));
                let has_change = |content: Option<&[u8]>| match (content, stashed.as_deref()) {
                    (Some(content), Some(stashed)) if content != stashed => {
                        merge_bytes(base.as_deref().unwrap_or_default(), content, stashed)
                            .as_deref()
                            == Some(content)
                    }
                    (content, stashed) => content == stashed,
                };
                has_change(after) && !has_change(before)
            })
    }

    /// Notes each file that differs between two trees of this folder.
    fn compare(&mut self, trees: Versions, folder: &Path) {
        let mut entries: BTreeMap<(PathBuf, bool), Versions> = BTreeMap::new();
        for (side, tree) in trees.into_iter().enumerate() {
            let Some(tree) = tree else { continue };
            self.objects.visit_tree(tree, |name, id, is_tree| {
                if let Ok(name) = gix_path::from_byte_slice(name) {
                    entries.entry((folder.join(name), is_tree)).or_default()[side] = Some(id);
                }
            });
        }
        entries.retain(|_, [old, new]| old != new);
        for ((path, is_tree), versions) in entries {
            if is_tree {
                self.compare(versions, &path);
            } else {
                self.changes.entry(path).or_default().push(versions);
            }
        }
    }
}
