//! Names the worktrees of a session.

use serde::{Deserialize, Serialize};

/// The number of a stage among those of its session. Each attempt at a task has a stage of its own, and
/// so each branch of the conversation has exactly one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StageId(pub u32);

impl StageId {
    /// The stage that a session starts with.
    pub const FIRST: Self = Self(0);

    /// What follows the name of a file or a folder that belongs to this stage.
    pub fn suffix(self) -> String {
        match self {
            Self::FIRST => String::new(),
            Self(number) => format!("+{number}"),
        }
    }

    /// Takes [`Self::suffix`] off a name.
    pub fn split_off(name: &str) -> Option<(&str, Self)> {
        match name.split_once('+') {
            Some((start, number)) => Some((start, Self(number.parse().ok()?))),
            None => Some((name, Self::FIRST)),
        }
    }
}

/// One of the places where a conversation's files are changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorktreeId {
    Project,
    Stage,
}
