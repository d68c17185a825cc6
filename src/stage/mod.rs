//! Keeps a stage: a private snapshot of the project, in which the agent works unasked.
//!
//! A stage has two halves:
//!
//! - Its **record** names each path that differs from the project, with the base that it was changed
//!   from, and pins both contents. A review, an apply and an undo need nothing else.
//! - Its **view** is the tree in which tools and commands work: an overlay or a copy. It is made when
//!   a turn first needs it, and can always be made again from the record.
//!
//! The project's later changes reach the view by one merge, when the user sends a message. Nothing
//! here writes to the project. An apply is an operation, which `history` lands like any other.

mod book;
mod class;
mod commits;
mod error;
mod evidence;
mod folder;
mod index;
mod installs;
mod open;
mod path_map;
mod record;
mod review;
mod scan;
mod snapshot;
mod staged_path;
mod state;
mod tidy;
mod trash;
mod view;

pub use error::StageError;
pub use evidence::RanCommand;
pub use folder::StageFolder;
pub use open::OpenStage;
pub use review::{
    ByDefault, StagedChanges, StagedFile, Summary, Taken, fits_in_patch, git_patch, leftovers_in,
    taken_changes, with_text,
};
pub use staged_path::StagedPath;
pub use state::Stage;
pub use tidy::tidy;
pub use trash::empty_trash;
pub use view::MakeOptions;
