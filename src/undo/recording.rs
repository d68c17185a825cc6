//! Defines what comes of recording a call's changes for undo.

use std::fmt::Display;

use super::blobs::{BlobError, BlobStore};
use crate::conversation::{RecordedChange, UndoRecord};
use crate::files::Node;

/// What undo can and cannot take back of one call.
#[derive(Debug, Default)]
pub struct Recording {
    /// This is stored with the call's result.
    pub record: UndoRecord,
    /// Those of the things that it does not cover which the user has to hear of at once.
    pub alarms: Vec<String>,
}

impl Recording {
    /// Adds a change between these two nodes, and keeps the contents that its undo needs.
    pub fn add(&mut self, change: RecordedChange, before: &Node, after: &Node, blobs: &BlobStore) {
        if let Some(Err(error)) = before.bytes().map(|bytes| blobs.put_history(bytes)) {
            return self.warn_now(change.shown_path(), error);
        }
        if let Some(bytes) = after.bytes() {
            blobs.put_base(bytes);
        }
        self.record.changes.push(change);
    }

    /// Makes the contents that [`Self::add`] has kept durable.
    pub fn sync(&mut self, blobs: &BlobStore) {
        let earlier = self
            .record
            .changes
            .iter()
            .filter_map(|change| change.before.digest());
        if let Err(error) = blobs.sync(earlier) {
            self.warn_now("these changes after a crash", BlobError::from(error));
        }
    }

    /// Names something that cannot be undone, at the time and at the undo.
    pub fn warn_now(&mut self, what: impl Display, why: impl Display) {
        self.warn_at_undo(what, why);
        self.alarms.extend(self.record.uncovered.last().cloned());
    }

    /// Names something that cannot be undone, only at the undo.
    pub(super) fn warn_at_undo(&mut self, what: impl Display, why: impl Display) {
        self.record.uncovered.push(format!("{what} ({why})"));
    }
}
