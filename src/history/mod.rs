//! Holds the log of what has been changed, and the one way in which the user's commands change
//! files.
//!
//! An apply, an edit of the stage, an undo, a redo and a rewind all take the same steps:
//!
//! 1. They name the operations that they want. For an undo, those are the inverse of an entry of the
//!    [`History`].
//! 2. A [`Plan`] rebases these onto what every worktree holds now, and finds the conflicts.
//! 3. The plan becomes a [`Landing`], once all that it replaces is safe in the blob store.
//! 4. The caller stores the landing's operation, and then commits it, whole or not at all.

mod account;
mod compare;
mod discard;
mod error;
mod files;
mod forget;
mod git;
mod landing;
mod lists;
mod log;
mod own_changes;
mod package_merge;
mod plan;
mod rebase;
mod sources;
mod stage_plan;
mod wanted;

pub use compare::compare;
pub use discard::record_discard;
pub use error::{LandingError, PlanError};
pub use forget::Forgetting;
pub use landing::Landing;
pub use log::{History, HistoryEntry};
pub use own_changes::own_changes;
pub use plan::Plan;
pub use wanted::WantedOperations;
