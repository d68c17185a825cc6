//! Defines what a message stores for undo. This is part of the stored format.

use serde::{Deserialize, Serialize};

use super::call_id::CallId;
use super::operation::Operation;
use super::uncovered::Uncovered;
use super::worktree_id::WorktreeId;
use crate::tree::Change;

/// What undo needs to know of a call, a turn or an action of the user's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UndoRecord {
    /// The oldest operation is the first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<Operation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<Uncovered>,
}

impl UndoRecord {
    pub fn new(operation: Operation, uncovered: Vec<Uncovered>) -> Self {
        let operations = if operation.is_empty() {
            Vec::new()
        } else {
            vec![operation]
        };
        Self {
            operations,
            uncovered,
        }
    }

    /// A record of nothing but one thing that cannot be undone.
    pub fn uncovered(what: Uncovered) -> Self {
        Self::new(Operation::default(), vec![what])
    }

    pub fn is_empty(&self) -> bool {
        self.operations.is_empty() && self.uncovered.is_empty()
    }

    /// Every change to a file, with the worktree that it was made in.
    pub fn changes(&self) -> impl Iterator<Item = (WorktreeId, &Change)> {
        self.operations.iter().flat_map(Operation::changes)
    }

    /// The logs that held these operations until they were stored.
    pub fn logs(&self) -> impl Iterator<Item = &CallId> {
        self.operations
            .iter()
            .filter_map(|operation| operation.id.as_ref())
    }

    /// The operations that take these back, in the order in which they have to be made.
    pub fn way_back(&self) -> Vec<Operation> {
        self.operations
            .iter()
            .rev()
            .map(Operation::invert)
            .collect()
    }

    /// Adds what happened later.
    pub fn append(&mut self, later: Self) {
        self.operations.extend(later.operations);
        self.uncovered.extend(later.uncovered);
    }

    /// Adds what happened earlier.
    pub fn prepend(&mut self, earlier: Self) {
        let later = std::mem::replace(self, earlier);
        self.append(later);
    }
}
