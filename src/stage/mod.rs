//! Keeps a stage: a private snapshot of the project, in which the agent works unasked.
//!
//! A stage has two halves:
//!
//! - Its **record** names each path that differs from the project, with the base that it was changed
//!   from, and pins both contents. A review, an apply and an undo need nothing else.
//! - Its **view** is the tree in which tools and commands work: an overlay or a copy. It is made when
//!   a turn first needs it, and can always be made again from the record.
//!
//! Each of these types holds the next:
//!
//! - an `OpenStage` is a stage whose view can be worked in;
//! - a `Stage` is one that this process has locked, and has the `ViewFiles` while it is open;
//! - a `Book` is the record together with its pinned contents;
//! - the `Record` has an `Entry` for each path. An installed package is one *bulk* there, which is
//!   known by a digest and never read into memory.
//!
//! The view starts from a `Snapshot` of the sources, and its `Index` says what it was given. Paths
//! start at the top of the repository. Only `staged_path` and a review start them at the project,
//! which may be a package below that.
//!
//! A stage has a second one inside it, in which its checks run. `for_checks` fills that, and
//! `other_builds` keeps stale output out of it.
//!
//! The project's later changes reach the view by one merge, when the user sends a message. Nothing
//! here writes to the project. An apply is an operation, which `history` lands like any other.

mod book;
mod cautions;
mod commits;
mod error;
mod folder;
mod for_checks;
mod fork;
mod index;
mod installs;
mod open;
mod other_builds;
mod project_state;
mod record;
mod review;
mod scan;
mod snapshot;
mod staged_path;
mod state;
mod tidy;
mod trash;
mod view;
mod visit;
mod writers;

pub use error::StageError;
pub use folder::StageFolder;
pub use open::OpenStage;
pub use project_state::fingerprint_of_project;
pub use review::{
    ByDefault, Choices, Conflict, ReviewerFinding, RowCounts, StagedChanges, StagedFile, Summary,
    Taken, fits_in_patch, git_patch, leftovers_in, taken_changes, taken_files, with_text,
};
pub use staged_path::StagedPath;
pub use state::Stage;
pub use tidy::tidy;
pub use trash::empty_trash;
pub use view::MakeOptions;
pub use visit::Visit;
pub use writers::{ForUndo, RunningInView};
