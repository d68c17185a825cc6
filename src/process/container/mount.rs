//! Defines the mounts that a stage has in its container. None of them is seen outside it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What a path of the container is to show.
#[derive(Serialize, Deserialize)]
pub enum Mount {
    /// The first of `lower` hides the others, and all that is written goes to `upper`.
    Overlay {
        lower: Vec<OsString>,
        upper: OsString,
        work: OsString,
    },
    Bind(OsString),
    ReadOnlyBind(OsString),
    /// The overlay that is there forgets the names which it has looked up, and so shows what the
    /// user has saved below it. That disturbs no running job.
    Refresh,
}

/// The path by which this process reaches what another has at this path.
pub fn path_in(process: u32, path: &Path) -> PathBuf {
    let mut inside = PathBuf::from(format!("/proc/{process}/root"));
    inside.extend(path.components().skip(1));
    inside
}
