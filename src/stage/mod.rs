//! Keeps a session's stage: a private view of the project, in which the agent works unasked.
//!
//! The view is backed by an overlay or by a copy. Beside it lies a record of each path
//! that was touched, with the base that it was changed from. The user goes on working meanwhile, so
//! a sync before and after each step merges their saves into the view.
//!
//! [`StagedChanges`] is read from the record alone, and is what a review shows. Nothing here writes
//! to the project: a [`Landing`] is a change set, which is applied like any other.

mod backing;
mod changes;
mod contents;
mod copy;
mod error;
mod folder;
mod generated;
mod landing;
mod make;
mod merge;
mod open;
mod overlay;
mod patch;
mod path_map;
mod record;
mod scan;
mod sync;
mod tree;
mod versions;

pub use changes::{StagedChanges, StagedFile};
pub use error::StageError;
pub use folder::StageFolder;
pub use landing::{Landing, Taken, with_text};
pub use make::MakeOptions;
pub use open::Stage;
pub use patch::git_patch;
pub use record::RanCommand;
pub use sync::SyncContext;
