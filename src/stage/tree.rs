//! Reads the paths of the project or of the view, and remembers the states of those that are
//! unchanged.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::files::{FileStamp, Node, ReadError, is_behind_link};
use crate::text::size;
use crate::tree::FileState;

/// A larger file is left behind, because a change set holds its contents in memory.
const MAX_FILE_BYTES: u64 = 500_000_000;

/// The files below one folder.
pub struct Tree {
    root: PathBuf,
    known: HashMap<PathBuf, (FileStamp, FileState)>,
}

impl Tree {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.into(),
            known: HashMap::new(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// An error is a few words on why the path cannot be read.
    pub fn node(&self, path: &Path) -> Result<Node, String> {
        match Node::read_below(&self.root, path, "it", MAX_FILE_BYTES) {
            Ok(node) => Ok(node),
            // A socket or a pipe is no content of a project.
            Err(ReadError::Special(_)) => Ok(Node::Absent),
            Err(ReadError::TooLarge(..)) => Err(format!("it has over {}", size(MAX_FILE_BYTES))),
            Err(error) => Err(error.without_advice()),
        }
    }

    pub fn state(&mut self, path: &Path) -> Result<FileState, String> {
        let real = self.root.join(path);
        // A file that is now reached through a link still has its old stamp.
        let stamp = FileStamp::at(&real).filter(|_| !is_behind_link(&self.root, path));
        if let Some((known, state)) = self.known.get(path)
            && Some(*known) == stamp
        {
            return Ok(state.clone());
        }
        let now = SystemTime::now();
        let state = self.node(path)?.state();
        if let Some(stamp) = stamp.filter(|stamp| !stamp.is_too_fresh(now)) {
            self.known.insert(path.into(), (stamp, state.clone()));
        }
        Ok(state)
    }
}
