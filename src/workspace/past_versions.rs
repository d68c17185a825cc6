//! Finds what hidden files have held in git's history, which cannot be closed to commands.

use std::collections::{HashSet, VecDeque};
use std::hash::BuildHasher;
use std::path::Path;

use gix_hash::ObjectId;

use super::git_objects::GitObjects;
use super::hidden::Hidden;
use super::repository::Repository;

const RECENT_COMMITS: usize = 2000;
const MAX_COMMITS: usize = 200_000;

/// How far a search goes back from the refs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Recent,
    Whole,
}

/// Remembers the objects that have been read, so that a later search reads only new commits.
#[derive(Default)]
pub struct PastVersions {
    commits: HashSet<ObjectId>,
    /// Earlier searches have stopped before these commits.
    unread: VecDeque<ObjectId>,
    /// A tree is read again under another path, where other rules may hold.
    entries: foldhash::HashSet<(ObjectId, u64)>,
}

impl PastVersions {
    /// Shows each version that no earlier search has, unless it has over `max_bytes`, until `visit` returns false.
    pub fn search(
        &mut self,
        repository: &Repository,
        hidden: &Hidden,
        depth: Depth,
        max_bytes: u64,
        visit: &mut dyn FnMut(&[u8]) -> bool,
    ) {
        let Some(objects) = repository.objects() else {
            return;
        };
        let mut tips = Vec::from_iter(repository.head_commit());
        tips.extend(repository.refs().into_values());
        let mut waiting =
            VecDeque::from_iter(tips.iter().flat_map(|id| ObjectId::from_hex(id.as_bytes())));
        waiting.retain(|id| !self.commits.contains(id));
        let mut limit = self.commits.len() + RECENT_COMMITS;
        if depth == Depth::Whole && self.commits.len() < MAX_COMMITS {
            waiting.append(&mut self.unread);
            limit = limit.max(MAX_COMMITS);
        }
        while self.commits.len() < limit
            && let Some(id) = waiting.pop_front()
        {
            if !self.commits.insert(id) {
                continue;
            }
            let Some((tree, parents)) = objects.commit(id) else {
                continue;
            };
            waiting.extend(parents);
            for file in self.new_hidden_files(tree, &repository.top, &objects, hidden) {
                if objects
                    .read(file, max_bytes)
                    .is_some_and(|bytes| !visit(&bytes))
                {
                    return;
                }
            }
        }
        self.unread.append(&mut waiting);
    }

    fn new_hidden_files(
        &mut self,
        tree: ObjectId,
        top: &Path,
        objects: &GitObjects,
        hidden: &Hidden,
    ) -> Vec<ObjectId> {
        let mut files = Vec::new();
        let mut trees = vec![(tree, top.to_owned(), false)];
        while let Some((tree, folder, is_folder_hidden)) = trees.pop() {
            let of_folder = self.entries.hasher().hash_one(&folder);
            objects.visit_tree(tree, |name, id, is_tree| {
                if !self
                    .entries
                    .insert((id, self.entries.hasher().hash_one((of_folder, name))))
                {
                    return;
                }
                let path = folder.join(&*String::from_utf8_lossy(name));
                let is_hidden = is_folder_hidden || hidden.hides_entry(&path, is_tree);
                if is_tree {
                    trees.push((id, path, is_hidden));
                } else if is_hidden {
                    files.push(id);
                }
            });
        }
        files
    }
}
