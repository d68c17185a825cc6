//! Keeps the contents that a stage's record names. Unlike undo's copies, they never give way to a
//! quota.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::error::StageError;
use crate::conversation::{Digest, FileState};
use crate::disk;
use crate::effect::{MAX_COMPARED_BYTES, find_renames};
use crate::files::{self, Node};

/// A folder of files, each named by its digest.
pub struct Contents {
    folder: PathBuf,
    unsynced: Vec<PathBuf>,
}

impl Contents {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            unsynced: Vec::new(),
        }
    }

    /// Returns what a path held, or `None` if that content is not kept.
    pub fn node(&self, state: &FileState) -> Option<Node> {
        Node::from_state(state, |digest| self.bytes(digest).map(Arc::new))
    }

    /// Keeps a file's content, and returns the state that names it.
    pub fn keep(&mut self, node: &Node) -> Result<FileState, StageError> {
        let state = node.state();
        if let (Some(digest), Some(bytes)) = (state.digest(), node.bytes())
            && self.bytes(digest).is_none()
        {
            let path = self.path(digest);
            disk::store_unsynced(&path, bytes).map_err(StageError::at(&self.folder))?;
            self.unsynced.push(path);
        }
        Ok(state)
    }

    /// Makes what has been kept durable. This has to come before a record that names it is stored.
    pub fn sync(&mut self) -> Result<(), StageError> {
        disk::sync_files(&self.folder, &std::mem::take(&mut self.unsynced))
            .map_err(StageError::at(&self.folder))
    }

    pub fn remove_all_but(&self, needed: &HashSet<&Digest>) {
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            let digest = entry.file_name().to_str().and_then(Digest::from_file_name);
            if !digest.is_some_and(|digest| needed.contains(&digest)) {
                // One that stays only takes room, and goes with the stage.
                let _ = disk::remove_unsynced(&entry.path());
            }
        }
    }

    /// How many of the deleted files a review shows as renamed to one of the created ones.
    pub fn count_renames(&self, deleted: &[&Digest], created: &[&Digest]) -> usize {
        if deleted.is_empty() || created.is_empty() {
            return 0;
        }
        let read = |digest: &&Digest| {
            match files::read_bytes(&self.path(digest), "", MAX_COMPARED_BYTES) {
                Ok(Some(bytes)) => bytes,
                // A large file is paired only with an equal one, and its digest will do for that.
                _ => digest.short().into(),
            }
        };
        let deleted: Vec<Vec<u8>> = deleted.iter().map(read).collect();
        let created: Vec<Vec<u8>> = created.iter().map(read).collect();
        let deleted: Vec<&[u8]> = deleted.iter().map(Vec::as_slice).collect();
        let created: Vec<&[u8]> = created.iter().map(Vec::as_slice).collect();
        find_renames(&deleted, &created).len()
    }

    fn bytes(&self, digest: &Digest) -> Option<Vec<u8>> {
        let bytes = files::read_bytes(&self.path(digest), "", u64::MAX).ok()??;
        (Digest::of(&bytes) == *digest).then_some(bytes)
    }

    fn path(&self, digest: &Digest) -> PathBuf {
        self.folder.join(digest.file_name().unwrap_or_default())
    }
}
