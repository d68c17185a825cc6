//! Keeps the contents that a stage needs, for as long as it needs them.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::shelf::Shelf;
use crate::disk;
use crate::files::{Bulk, Node, Respelling, entries_in};
use crate::tree::{Digest, FileState};

/// A shelf that no quota empties. It lies in its owner's folder, so that it goes when that does.
pub struct Pins {
    shelf: Shelf,
    unsynced: Vec<Digest>,
    has_unsynced_bulk: bool,
}

impl Pins {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            shelf: Shelf(folder),
            unsynced: Vec::new(),
            has_unsynced_bulk: false,
        }
    }

    pub fn folder(&self) -> &Path {
        self.shelf.folder()
    }

    /// Returns `None` for a content that is not pinned, or has over `limit` bytes.
    pub fn bytes(&self, digest: &Digest, limit: u64) -> Option<Vec<u8>> {
        self.shelf.get(digest, limit)
    }

    pub fn length(&self, digest: &Digest) -> Option<u64> {
        Some(self.shelf.path(digest).metadata().ok()?.len())
    }

    /// Returns what a path held, or `None` if that content is not pinned.
    pub fn node(&self, state: &FileState) -> Option<Node> {
        match state {
            FileState::Bulk(digest) => self.shelf.bulk(digest),
            _ => Node::from_state(state, |digest| self.bytes(digest, u64::MAX).map(Arc::new)),
        }
    }

    /// Pins a node's content, and returns the state that names it.
    pub fn keep(&mut self, node: &Node) -> io::Result<FileState> {
        let state = node.state();
        match (node, state.digest()) {
            (Node::File { bytes, .. }, Some(digest)) if !self.has(digest, bytes) => {
                disk::store_unsynced(&self.shelf.path(digest), bytes)?;
                self.unsynced.push(digest.clone());
            }
            (Node::Bulk(bulk), _) => self.keep_bulk(bulk, &Respelling::default())?,
            _ => {}
        }
        Ok(state)
    }

    /// Like [`Self::keep`], for a node that should be the content of a `file` which never changes.
    pub fn share(&mut self, node: &Node, file: &Path) -> io::Result<FileState> {
        if let Some(digest) = node.state().digest() {
            if self.unsynced.is_empty() {
                disk::make_private_folder(self.folder())?;
            }
            if disk::link(file, &self.shelf.path(digest)).is_ok() {
                self.unsynced.push(digest.clone());
            }
        }
        // This checks the content, and makes a copy if the link has failed or is wrong.
        self.keep(node)
    }

    pub fn keep_bulk(&mut self, bulk: &Bulk, respelling: &Respelling) -> io::Result<()> {
        if self.shelf.bulk(&bulk.digest).is_none() {
            self.shelf.put_bulk(&bulk.digest, |kept| {
                disk::copy_tree(&bulk.path, kept, respelling)
            })?;
            self.has_unsynced_bulk = true;
        }
        Ok(())
    }

    /// Makes what has been pinned durable. This has to come before a record that names it is stored.
    pub fn sync(&mut self) -> io::Result<()> {
        let digests = std::mem::take(&mut self.unsynced);
        if std::mem::take(&mut self.has_unsynced_bulk) {
            disk::sync_file_systems(&[self.folder().into()])?;
        }
        self.shelf.sync(&digests)
    }

    /// A crash may have damaged a content that was not synced yet.
    fn has(&self, digest: &Digest, bytes: &[u8]) -> bool {
        std::fs::read(self.shelf.path(digest)).is_ok_and(|kept| kept == bytes)
    }

    pub fn remove_all_but(&self, needed: &HashSet<&Digest>) {
        for entry in entries_in(self.folder()) {
            let digest = entry.file_name().to_str().and_then(Digest::from_file_name);
            if !digest.is_some_and(|digest| needed.contains(&digest)) {
                // A file that cannot be removed only takes room, and goes with its owner.
                let _ = disk::remove_tree(&entry.path());
            }
        }
    }
}
