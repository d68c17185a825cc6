//! Says why an operation did not land.

use crate::conversation::{NotCovered, Uncovered};

/// Why no plan could be made. Nothing has been changed.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("{0} is not a path in the project")]
    NotInProject(String),
    #[error(
        "that step changed files outside this package, which lay at {0} then; move the package back there first"
    )]
    PackageMoved(String),
    #[error("undo could not bring back {0}")]
    NoWayBack(Uncovered),
    #[error("copies for the way back cannot be stored: {0}")]
    NotSynced(NotCovered),
    #[error("the user stopped it")]
    Stopped,
}

/// Why a landing was not committed.
#[derive(Debug)]
pub enum LandingError {
    /// The user stopped it, and every worktree is as before.
    Stopped,
    /// Every worktree is as before.
    Failed(String),
    /// Taking back what had landed failed too, at these paths.
    HalfDone {
        why: String,
        left_changed: Vec<String>,
    },
}
