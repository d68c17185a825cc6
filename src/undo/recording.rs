//! Defines what comes of recording a call's changes for undo.

use std::fmt::Display;

use crate::conversation::UndoRecord;

/// What undo can and cannot take back of one call.
#[derive(Debug, Default)]
pub struct Recording {
    /// This is stored with the call's result.
    pub record: UndoRecord,
    /// Those of the things that it does not cover which the user has to hear of at once.
    pub alarms: Vec<String>,
}

impl Recording {
    /// Names something that cannot be undone, at the time and at the undo.
    pub(super) fn alarm(&mut self, what: impl Display, why: impl Display) {
        self.mention(what, why);
        self.alarms.extend(self.record.uncovered.last().cloned());
    }

    /// Names something that cannot be undone, only at the undo.
    pub(super) fn mention(&mut self, what: impl Display, why: impl Display) {
        self.record.uncovered.push(format!("{what} ({why})"));
    }
}
