//! Reads the versions of a file that `git checkout`, `git reset` or `git stash` would put in its place.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use gix_hash::ObjectId;

use super::git_objects::GitObjects;
use super::repository::Repository;

const MAX_FILE_BYTES: u64 = 4_000_000;

/// A repository's newest commit and its index. Each tree and the index are read once, when needed.
pub struct GitVersions {
    repository: Repository,
    objects: GitObjects,
    top_tree: ObjectId,
    trees: HashMap<ObjectId, HashMap<Vec<u8>, ObjectId>>,
    index: OnceCell<Option<gix_index::File>>,
}

impl GitVersions {
    /// Returns `None` if there is no commit yet.
    pub fn of(repository: &Repository) -> Option<Self> {
        let objects = repository.objects()?;
        let head = ObjectId::from_hex(repository.head_commit()?.as_bytes()).ok()?;
        Some(Self {
            repository: repository.clone(),
            top_tree: objects.commit(head)?.0,
            objects,
            trees: HashMap::new(),
            index: OnceCell::new(),
        })
    }

    /// Git's versions of a file that now holds `present`. There are none if all of that is committed.
    /// The path starts at the repository's top.
    pub fn before_edits(&mut self, path: &Path, present: &[u8]) -> Vec<Vec<u8>> {
        let in_commit = self.in_commit(path);
        let read = |id| {
            let stored = self.objects.read(id, MAX_FILE_BYTES)?;
            Some(with_line_ends_of(present, stored))
        };
        let committed = in_commit.and_then(read);
        if committed.as_deref() == Some(present) {
            return Vec::new();
        }
        let added = self.in_index(path).and_then(read);
        let versions = committed.into_iter().chain(added);
        versions.filter(|version| version != present).collect()
    }

    fn in_commit(&mut self, path: &Path) -> Option<ObjectId> {
        let mut id = self.top_tree;
        for name in path {
            let entries = self.trees.entry(id).or_insert_with(|| {
                let mut entries = HashMap::new();
                self.objects.visit_tree(id, |name, id, _| {
                    entries.insert(name.to_vec(), id);
                });
                entries
            });
            id = *entries.get(name.as_encoded_bytes())?;
        }
        Some(id)
    }

    fn in_index(&self, path: &Path) -> Option<ObjectId> {
        let read = || self.repository.index(self.top_tree.kind());
        let index = self.index.get_or_init(read).as_ref()?;
        let name = gix_path::to_unix_separators_on_windows(gix_path::into_bstr(path).ok()?);
        Some(index.entry_by_path(&name)?.id)
    }
}

/// Git may be set to store with LF what it checks out with CRLF.
fn with_line_ends_of(present: &[u8], stored: Vec<u8>) -> Vec<u8> {
    if stored.contains(&b'\r') || !present.windows(2).any(|pair| pair == b"\r\n") {
        return stored;
    }
    Vec::from_iter(stored.split(|&byte| byte == b'\n')).join(&b"\r\n"[..])
}
