//! Says why a stage cannot be made or used.

use std::io;
use std::path::PathBuf;

use crate::text::{cause, size};

/// Why a stage cannot be made or used. The project is unchanged in every case.
#[derive(Debug, thiserror::Error)]
pub enum StageError {
    #[error("no overlay can be had here, because {}; set stage.kind to \"auto\" to get a copy", cause(.0))]
    NoOverlay(io::Error),
    #[error(
        "this session's stage is an overlay, which cannot be had here now, because {}; `redraft \
         stage diff` still prints its changes",
        cause(.0)
    )]
    OverlayLost(io::Error),
    #[error("the stage has to be a copy here, and the project has over {} (stage.copy_bytes); raise that", size(*.0))]
    TooLargeToCopy(u64),
    #[error("the stage's sandbox has ended; try again to start a new one")]
    Ended,
    #[error("the stage's record {} is damaged ({}); `redraft stage discard` drops it", .0.display(), .1)]
    Damaged(PathBuf, String),
    #[error("{}", cause(.0))]
    Newer(io::Error),
    #[error("the stage cannot use {}: {}", .0.display(), cause(.1))]
    Io(PathBuf, io::Error),
    #[error("the user stopped it")]
    Stopped,
}

impl StageError {
    /// Makes the function that names the path of an I/O error.
    pub(super) fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Io(path.into(), error)
    }
}
