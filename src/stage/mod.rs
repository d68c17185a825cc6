//! Keeps a stage: a private view of the project, in which the agent works unasked.
//!
//! The view is backed by an overlay or by a copy. Beside it lies a record of each path
//! that was touched, with the base that it was changed from. The user goes on working meanwhile, so
//! a sync before and after each step merges their saves into the view.
//!
//! [`StagedChanges`] is read from the record alone, and is what a review shows. Nothing here writes
//! to the project. An apply is an operation, which `history` lands like any other.

mod backing;
mod changes;
mod copy;
mod error;
mod folder;
mod generated;
mod make;
mod open;
mod overlay;
mod patch;
mod path_map;
mod record;
mod scan;
mod staged_path;
mod sync;
mod taken;
mod tree;
mod versions;

pub use changes::{StagedChanges, StagedFile};
pub use error::StageError;
pub use folder::StageFolder;
pub use make::MakeOptions;
pub use open::Stage;
pub use patch::git_patch;
pub use record::RanCommand;
pub use staged_path::StagedPath;
pub use sync::SyncContext;
pub use taken::{Taken, taken_changes, with_text};
