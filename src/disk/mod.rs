//! Writes files atomically, and locks them. Nothing else in redraft writes a file.
//!
//! [`store`] is for redraft's own files. [`commit`] is for the user's, and [`recover`] clears up
//! after a kill.

mod fault;
mod format;
mod journal;
mod lock;
mod note;
mod replace;
mod rollback;
mod spill;
mod steps;
mod store;
mod transaction;

pub use format::{FORMAT, refuse_newer, store_record};
pub use lock::FileLock;
pub use replace::ReplaceError;
pub use spill::Spill;
pub use steps::{make_private_folder, remove_if_temporary};
pub use store::*;
pub use transaction::{CommitError, PathChange, commit, recover, write_file};
