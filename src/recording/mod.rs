//! Finds out what a call changes, and keeps the earlier contents that its undo needs.
//!
//! [`Snapshot`] does that for a file tool, and [`Tracker`] for a command in the project. Either
//! gives a [`Recording`], which is stored with the call's result.

mod snapshot;
mod tracker;
mod write_log;

pub use snapshot::Snapshot;
pub use tracker::{TrackContext, Tracker};
pub use write_log::WriteLog;

use std::path::Path;

use crate::conversation::{NotCovered, Operation, Uncovered, UndoRecord, WorktreeId};
use crate::files::Node;
use crate::store::BlobStore;
use crate::tree::{Change, Delta};

/// What undo can and cannot take back of the changes to one worktree.
#[derive(Debug, Default)]
pub struct Recording {
    pub delta: Delta,
    pub uncovered: Vec<Uncovered>,
    /// The user has to hear of these at once. The others are named only at the undo.
    pub alarms: Vec<Uncovered>,
}

impl Recording {
    /// Adds a change between these two nodes, and keeps the contents that its undo needs. Returns
    /// whether there was room for them.
    pub fn add(
        &mut self,
        change: Change,
        before: &Node,
        after: &Node,
        worktree: WorktreeId,
        blobs: &BlobStore,
    ) -> bool {
        let kept = match before {
            Node::File { bytes, .. } => blobs.put_replaced(bytes, worktree).map(drop),
            Node::Bulk(bulk) => blobs.put_bulk(bulk),
            Node::Absent | Node::Folder { .. } | Node::Link(_) => Ok(()),
        };
        if let Err(why) = kept {
            self.warn_now(change.shown_path(), why);
            return false;
        }
        if let Some(bytes) = after.bytes() {
            blobs.put_base(bytes);
        }
        self.delta.push(change);
        true
    }

    /// Makes the earlier contents durable.
    pub fn sync(&mut self, blobs: &BlobStore) {
        let earlier = self
            .delta
            .iter()
            .filter_map(|change| change.before.digest());
        let mut synced = blobs.sync(earlier);
        if self.delta.iter().any(|change| change.before.is_bulk()) {
            synced = synced.and_then(|()| blobs.sync_bulks());
        }
        if let Err(why) = synced {
            self.alarms.push(Uncovered::NotDurable(why.clone()));
            self.uncovered.push(Uncovered::NotDurable(why));
        }
    }

    /// Names a path that cannot be undone, at the time and at the undo.
    pub fn warn_now(&mut self, path: impl Into<String>, why: NotCovered) {
        self.warn_at_undo(path, why);
        self.alarms.extend(self.uncovered.last().cloned());
    }

    /// Names at the undo a change whose earlier content was too large to keep.
    pub fn warn_of_lost_copy(&mut self, change: &Change) {
        self.warn_at_undo(change.shown_path(), NotCovered::CopyGone);
    }

    fn warn_at_undo(&mut self, path: impl Into<String>, why: NotCovered) {
        self.uncovered.push(Uncovered::Path {
            path: path.into(),
            why,
        });
    }

    pub fn into_record(self, made_in: WorktreeId, package: &Path) -> UndoRecord {
        let operation = Operation::in_worktree(made_in, self.delta).made_in_package(package);
        UndoRecord::new(operation, self.uncovered)
    }
}
