//! Defines one atomic step of a transaction.
//!
//! A step that brings content has two parts. The content is first put at a temporary path, and a
//! rename then lands it. So a transaction finds out that the disk is full before it has changed
//! anything, and one sync serves all its files.

use std::fs;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::calls::{self, parent};
use super::error::ReplaceError;
use super::replace::{check_unchanged, fill, replace};
use super::{entry, tree};
use crate::files::{Bulk, FileStamp, Node, Respelling};

/// What one path holds before the step, and after it.
pub struct Step {
    pub path: PathBuf,
    pub before: Node,
    pub after: Node,
    pub method: Method,
}

/// How a step is done.
pub enum Method {
    /// The path is changed where it is.
    InPlace,
    /// The new file or bulk is made at this temporary path, and renamed.
    ByWayOf(PathBuf),
    /// The bulk is renamed to this temporary path, which goes when the transaction has landed.
    SetAside(PathBuf),
    /// The path becomes another name of this file, which holds `after`.
    HardLink(PathBuf),
    /// What is at this path is renamed. The step's nodes are both absent, since it is never read.
    MoveFrom(PathBuf),
}

impl Step {
    pub fn temporary(&self) -> Option<&Path> {
        match &self.method {
            Method::ByWayOf(path) | Method::SetAside(path) => Some(path),
            Method::InPlace | Method::HardLink(_) | Method::MoveFrom(_) => None,
        }
    }

    pub fn brings_file(&self) -> bool {
        matches!(
            (&self.method, &self.after),
            (Method::ByWayOf(_), Node::File { .. })
        )
    }

    /// Makes the new content at its temporary path, if the step has one.
    pub fn prepare(&self) -> Result<(), ReplaceError> {
        let Method::ByWayOf(temporary) = &self.method else {
            return Ok(());
        };
        match &self.after {
            Node::File { bytes, mode } => {
                let existing = self.before.bytes().and(self.path.metadata().ok());
                let is_read_only = existing.iter().any(|file| file.permissions().readonly());
                if is_read_only && mode.is_none() {
                    return Err(ReplaceError::ReadOnly);
                }
                fill(temporary, bytes, *mode, &self.path, existing.as_ref())?;
            }
            Node::Bulk(bulk) => {
                let as_it_is = Respelling::default();
                tree::copy_tree(&bulk.path, temporary, &as_it_is)?;
                if Bulk::read(temporary, &as_it_is)? != *bulk {
                    return Err(ReplaceError::SourceChanged);
                }
            }
            Node::Unread { file, source } => tree::share_or_copy(source, temporary, file.mode)?,
            Node::Absent | Node::Folder { .. } | Node::Link(_) => {}
        }
        Ok(())
    }

    /// Changes the path. Its folder has to be synced afterwards. For a step that brings a file, the
    /// gate has to be closed.
    pub fn run(&self, journal: &Path, stop: &CancellationToken) -> Result<(), ReplaceError> {
        if stop.is_cancelled() {
            return Err(ReplaceError::Stopped);
        }
        match (&self.method, &self.after) {
            (Method::InPlace, Node::File { .. }) => {
                replace(journal, &self.path, &self.before, &self.after, stop)
            }
            (Method::InPlace, _) => entry::replace(&self.path, &self.before, &self.after),
            (Method::ByWayOf(temporary), Node::File { .. }) => self.rename_over(temporary),
            (Method::ByWayOf(from) | Method::MoveFrom(from), _) => entry::rename(from, &self.path),
            (Method::SetAside(temporary), _) => self.set_aside(temporary),
            (Method::HardLink(twin), _) => entry::hard_link(twin, &self.path, &self.after),
        }
    }

    fn set_aside(&self, temporary: &Path) -> Result<(), ReplaceError> {
        if let Node::Unread { file, .. } = &self.before
            && FileStamp::at(&self.path).is_none_or(|stamp| stamp.as_unread() != *file)
        {
            return Err(ReplaceError::Changed);
        }
        entry::rename(&self.path, temporary)
    }

    fn rename_over(&self, temporary: &Path) -> Result<(), ReplaceError> {
        if check_unchanged(&self.path, self.before.bytes())?.is_none() {
            fs::create_dir_all(parent(&self.path))?;
        }
        Ok(calls::rename(temporary, &self.path)?)
    }
}
