//! Keeps the contents that a stage needs, for as long as it needs them.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::shelf::Shelf;
use crate::disk;
use crate::files::Node;
use crate::tree::{Digest, FileState};

/// A shelf that no quota empties. It lies in its owner's folder, so that it goes when that does.
pub struct Pins {
    shelf: Shelf,
    unsynced: Vec<Digest>,
}

impl Pins {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            shelf: Shelf(folder),
            unsynced: Vec::new(),
        }
    }

    pub fn folder(&self) -> &Path {
        self.shelf.folder()
    }

    /// Returns `None` for a content that is not pinned, or has over `limit` bytes.
    pub fn bytes(&self, digest: &Digest, limit: u64) -> Option<Vec<u8>> {
        self.shelf.get(digest, limit)
    }

    /// Returns what a path held, or `None` if that content is not pinned.
    pub fn node(&self, state: &FileState) -> Option<Node> {
        Node::from_state(state, |digest| self.bytes(digest, u64::MAX).map(Arc::new))
    }

    /// Pins a file's content, and returns the state that names it.
    pub fn keep(&mut self, node: &Node) -> io::Result<FileState> {
        let state = node.state();
        if let (Some(digest), Some(bytes)) = (state.digest(), node.bytes())
            && self.bytes(digest, u64::MAX).is_none()
        {
            disk::store_unsynced(&self.shelf.path(digest), bytes)?;
            self.unsynced.push(digest.clone());
        }
        Ok(state)
    }

    /// Makes what has been pinned durable. This has to come before a record that names it is stored.
    pub fn sync(&mut self) -> io::Result<()> {
        self.shelf.sync(&std::mem::take(&mut self.unsynced))
    }

    pub fn remove_all_but(&self, needed: &HashSet<&Digest>) {
        for entry in self.folder().read_dir().into_iter().flatten().flatten() {
            let digest = entry.file_name().to_str().and_then(Digest::from_file_name);
            if !digest.is_some_and(|digest| needed.contains(&digest)) {
                // A file that cannot be removed only takes room, and goes with its owner.
                let _ = disk::remove_unsynced(&entry.path());
            }
        }
    }
}
