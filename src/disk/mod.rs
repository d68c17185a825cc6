//! Writes files atomically, and locks them. Nothing else in redraft writes a file.
//!
//! [`store`] is for redraft's own files. [`commit`] is for the user's, and [`recover`] clears up
//! after a kill.

#[cfg(windows)]
mod access_list;
mod calls;
mod config_file;
mod entry;
mod error;
mod fault;
mod format;
mod gate;
mod journal;
mod lock;
mod note;
mod order;
mod overlay;
mod replace;
mod rollback;
mod spill;
mod step;
mod store;
mod transaction;
mod tree;
mod writers;

pub use calls::{
    free_bytes, hard_link_identity, is_temporary, make_private_folder, remove_if_temporary,
    sync_file_systems, temporary_name,
};
pub use config_file::{ConfigFile, ConfigFileError};
pub use entry::{is_owned, may_write_in, opened};
pub use error::ReplaceError;
pub use format::{FORMAT, load_record, refuse_newer, store_record, version_of};
pub use lock::FileLock;
pub use order::PathChange;
pub use overlay::{is_all_ours, is_opaque, mark_as_opaque};
pub use spill::Spill;
pub use store::*;
pub use transaction::{TransactionError, commit, recover, recover_moved, write_file};
pub use tree::{
    clone_new, copy_new, copy_over, copy_time, copy_tree, link_or_copy, link_tree,
    make_folder_like, make_way_for, mark_as_new, put, remove_folder, remove_tree,
    remove_tree_in_view, replace_with,
};
pub use writers::is_open_for_writing;
