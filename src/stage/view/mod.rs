//! Keeps a stage's view in step with its record.
//!
//! A view is an overlay on a snapshot, or a copy of one. Three steps work the same on both:
//!
//! - `observe` records what has changed in the view;
//! - `merge` brings in what has changed in the project;
//! - `catch_up` writes to the view what the record has got by a merge or an undo.

mod catch_up;
mod files;
mod folders;
mod git;
mod git_files;
mod make;
mod merge;
mod mirror;
mod moves;
mod observe;
mod observer;
mod place;
mod rebuild;
mod scratch;

pub use files::ViewFiles;
pub use make::{MakeOptions, SNAPSHOTS_LOCK, open};
pub use observe::Depth;
pub use place::Place;
pub use rebuild::remove_output;
