//! Holds all that undo, redo and rewind know: what has changed, what it was before, and how to get
//! back there.
//!
//! A change is recorded with its call's result, by [`Snapshot`] for a file tool and by [`Tracker`]
//! for a command. Earlier contents wait in the [`BlobStore`]. The [`UndoLog`] is read from the
//! messages, and an [`UndoPlan`] turns one of its entries into a change set, which is applied like
//! any other.

mod blobs;
mod compare;
mod log;
mod plan;
mod prepared;
mod recording;
mod snapshot;
mod tracker;
mod write_log;

pub use blobs::BlobStore;
pub use compare::compare;
pub use log::{Direction, UndoEntry, UndoLog};
pub use plan::{UndoError, UndoPlan};
pub use prepared::{PreparedUndo, UndoSummary};
pub use recording::Recording;
pub use snapshot::Snapshot;
pub use tracker::{RunningCommand, TrackContext, Tracker};
pub use write_log::WriteLog;
