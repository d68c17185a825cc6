//! Writes files atomically, and locks them. Nothing else in redraft writes a file.
//!
//! [`store`] is for redraft's own files. [`commit`] is for the user's, and [`recover`] clears up
//! after a kill.

mod entry;
mod error;
mod fault;
mod format;
mod journal;
mod lock;
mod note;
mod order;
mod replace;
mod rollback;
mod spill;
mod steps;
mod store;
mod transaction;
mod tree;

pub use entry::may_write_in;
pub use error::ReplaceError;
pub use format::{FORMAT, refuse_newer, store_record};
pub use lock::FileLock;
pub use order::PathChange;
pub use spill::Spill;
pub use steps::{hard_link_identity, is_temporary, make_private_folder, remove_if_temporary};
pub use store::*;
pub use transaction::{CommitError, commit, recover, recover_moved, write_file};
pub use tree::{
    copy_entry, make_folder_like, mark_as_new, remove_entry, remove_folder, remove_tree,
};
