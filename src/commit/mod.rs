//! Commits some changes with the user's own git, and with none of the user's own work.
//!
//! 1. A [`PlannedCommit`] makes each change in the last commit's version of its file, which the
//!    working tree may be ahead of. That changes nothing but git's objects.
//! 2. `git commit` then runs on an index of our own, with the user's hooks and signing: `here` in the
//!    working tree, or on a new `branch` in a scratch one.
//!
//! The result is a list of `GitChange`s, so undo takes a commit back as it does a command's.

mod branch;
mod error;
mod here;
mod plan;
mod users_git;
mod users_index;
mod users_work;
mod versions;

use std::path::PathBuf;

pub use error::CommitError;
pub use plan::PlannedCommit;

use crate::conversation::GitChange;
use crate::text::short_commit;

/// What the user wants a commit to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommitRequest {
    pub message: String,
    /// With none, it goes on what is checked out.
    pub new_branch: Option<String>,
}

/// A commit that has been made.
pub struct Committed {
    id: String,
    pub changes: Vec<GitChange>,
    /// These are real paths in the working tree.
    pub changed_by_hooks: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Committed {
    pub fn short_id(&self) -> &str {
        short_commit(&self.id)
    }
}
