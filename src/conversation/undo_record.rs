//! Defines what messages store about changed files. These types are part of the stored format, and
//! `undo` reads them.

use serde::{Deserialize, Serialize};

use super::call_id::CallId;
use super::recorded_change::{Place, RecordedChange};

/// What undo needs to know of a call or a turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UndoRecord {
    /// The changes are in the order that they were made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<RecordedChange>,
    /// Each of these names something that cannot be undone, and says why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<String>,
}

impl UndoRecord {
    /// A record of nothing but one thing that cannot be undone.
    pub fn uncovered(what: String) -> Self {
        Self {
            changes: Vec::new(),
            uncovered: vec![what],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.uncovered.is_empty()
    }

    /// Says where all of these changes were made.
    pub fn made_in(mut self, place: Place) -> Self {
        for change in &mut self.changes {
            change.place = place;
        }
        self
    }

    /// Adds what happened later.
    pub fn append(&mut self, later: Self) {
        self.changes.extend(later.changes);
        self.uncovered.extend(later.uncovered);
    }

    /// Adds what happened earlier.
    pub fn prepend(&mut self, earlier: Self) {
        let later = std::mem::replace(self, earlier);
        self.append(later);
    }
}

/// An undo or a redo, as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reversal {
    /// Each turn is named by its first call that changed something.
    pub turns: Vec<CallId>,
    pub redo: bool,
    pub changes: Vec<RecordedChange>,
    /// The model is told this.
    pub note: String,
    /// The user was told this. Format 1 may lack it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub account: String,
}
