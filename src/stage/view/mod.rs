//! Keeps a stage's view in step with its record.
//!
//! A view is an overlay on a snapshot, or a copy of one. `make` opens it at a `place`, with the
//! `scratch` folders of its commands. `rebuild` carries an old view over to a new one.
//!
//! Four steps then work on its `files`:
//!
//! - `observe` records what has changed in the view. The `observer` takes in one path, and `moves`,
//!   `folders` and `own_refs` find what lies in ignored places and in git.
//! - `merge` brings in the sources that have changed in the project. `mirror` does that for what is
//!   ignored, and `git` for the `git_files`.
//! - `catch_up` writes to the view what the record has got by a merge or an undo.
//! - `meanwhile` keeps out what the user does between two merges.
//!
//! An overlay has the snapshot as one lower layer, and the real project below that for what is
//! ignored. A folder with nothing ignored in it is opaque, so nothing shows through there. With
//! namespaces, the view is mounted over the project's own path in the container, and file tools
//! reach it through `/proc/PID/root`.

mod catch_up;
mod files;
mod folders;
mod git;
mod git_files;
mod make;
mod meanwhile;
mod merge;
mod mirror;
mod moves;
mod observe;
mod observer;
mod own_refs;
mod place;
mod rebuild;
mod scratch;

pub use files::ViewFiles;
pub use make::{MakeOptions, SNAPSHOTS_LOCK, open};
pub use meanwhile::Meanwhile;
pub use observe::paths_from_top;
pub use place::Place;
pub use scratch::downloads_in;
