//! Defines changes to a tree of files as plain values, and how they are merged. Nothing here does
//! I/O.
//!
//! A [`Delta`] lists changes. [`Delta::invert`] gives the way back, and [`Rebased`] works out what
//! a path becomes when those changes meet whatever it holds by now.

mod area;
mod contents;
mod delta;
mod digest;
mod file_state;
mod merge;
pub mod path_map;
mod rebase;
mod role;
pub mod stored_name;

pub use area::Area;
pub use contents::Contents;
pub use delta::{Change, Delta, Relinking};
pub use digest::{Digest, Hasher};
pub use file_state::{FileState, UnreadFile};
pub use merge::{Conflict, changed_side, merge};
pub use rebase::Rebased;
pub use role::Role;
pub use stored_name::{StoredName, show_relative};
