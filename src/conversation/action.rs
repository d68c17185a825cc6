//! Defines what the user has redraft do to files, beside the model's calls. These types are part of
//! the stored format.

use serde::{Deserialize, Serialize};

use super::call_id::CallId;
use super::undo_record::UndoRecord;

/// One command of the user's that changes files or the history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Action {
    pub id: CallId,
    pub kind: ActionKind,
    #[serde(flatten)]
    pub record: UndoRecord,
}

/// What the user has asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionKind {
    Apply,
    /// The user has committed, and may have applied the stage for that.
    Commit {
        /// The earlier entries of the history whose changes it holds.
        entries: Vec<CallId>,
    },
    Discard,
    /// The user has taken some files' changes out of the stage.
    Drop,
    /// The user has resolved the conflict in this staged file.
    Resolve {
        path: String,
    },
    /// The user has edited this staged file in their editor.
    Edit {
        path: String,
    },
    /// The stage has taken the user's version of the files that conflicted.
    TakeUsersVersion,
    /// The chat alone was rewound. The record keeps the changes of the dropped turns undoable.
    RewindChat,
    /// These entries of the history are undone or redone. A rewind of the files is such an undo.
    Reverse {
        direction: Direction,
        entries: Vec<CallId>,
    },
}

/// An action that has landed, with what was said of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinishedAction {
    pub action: Action,
    pub for_model: String,
    pub for_user: String,
}

/// Whether changes are taken back or made again. A redo is the undo of an undo.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Undo,
    Redo,
}

impl Direction {
    pub fn opposite(self) -> Self {
        match self {
            Self::Undo => Self::Redo,
            Self::Redo => Self::Undo,
        }
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Undo => "undo",
            Self::Redo => "redo",
        }
    }

    pub fn participle(self) -> &'static str {
        match self {
            Self::Undo => "undone",
            Self::Redo => "redone",
        }
    }
}

impl Action {
    pub fn new(kind: ActionKind, record: UndoRecord) -> Self {
        Self {
            id: CallId::random(),
            kind,
            record,
        }
    }

    pub fn is_reversal(&self) -> bool {
        matches!(self.kind, ActionKind::Reverse { .. })
    }
}
