//! Reads files by their path, and asks nobody. It is for redraft's own files, the user's
//! configuration, and undo.
//!
//! Whatever a model may get to see of a project goes through `workspace` instead.

mod below;
mod bulk;
mod digests;
mod fingerprint;
mod node;
mod read;
mod resolve;
mod respelling;
mod scripts;
mod spelling;
mod stamp;

pub use below::{
    bytes_on_disk, entries_in, has_extension, is_older_than, is_package, is_package_cache,
    list_below, size_of, visit_below,
};
pub use bulk::{Bulk, counts_in_bulk};
pub use digests::{FileDigests, digest};
pub use fingerprint::Fingerprint;
pub use node::{FolderAs, Node, is_behind_link, missing_folders};
pub use read::{ReadError, decode, read_authored, read_authored_up_to, read_bytes, read_text};
pub use resolve::{expand_home, is_real, is_within, resolve, resolve_through};
pub use respelling::Respelling;
pub use scripts::is_script_name;
pub use stamp::{FileStamp, clock_tick, mode};
