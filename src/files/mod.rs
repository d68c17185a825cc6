//! Reads files by their path, and asks nobody. It is for redraft's own files, the user's
//! configuration, and undo.
//!
//! Whatever a model may get to see of a project goes through `workspace` instead.

mod digests;
mod node;
mod read;
mod resolve;
mod spelling;
mod stamp;

pub use digests::{FileDigests, digest};
pub use node::{Node, is_behind_link, missing_folders, mode};
pub use read::{ReadError, decode, read_authored, read_bytes, read_text};
pub use resolve::{expand_home, is_real, resolve, resolve_through};
pub use stamp::{FileStamp, clock_tick};
