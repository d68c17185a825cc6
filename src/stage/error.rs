//! Says why a stage cannot be made or used.

use std::io;
use std::path::PathBuf;

use crate::text::{cause, size};

/// Why a stage cannot be made or used. The project is unchanged in every case.
#[derive(Debug, thiserror::Error)]
pub enum StageError {
    #[error("no overlay can be had here, because {}; set stage.kind to \"auto\" to get a copy", cause(.0))]
    NoOverlay(io::Error),
    #[error("a stage needs a copy of over {} of the project here (stage.copy_bytes); raise that", size(*.0))]
    TooLargeToCopy(u64),
    #[error("another redraft is using this stage; try again once that has ended")]
    InUse,
    #[error("the stage has a change to {}, in a repository that the project is no longer in; move the project back", .0.display())]
    OutOfRepository(PathBuf),
    #[error("the stage's sandbox has ended; try again to start a new one")]
    Ended,
    #[error("the stage's record {} is damaged ({}); `redraft stage discard` drops it", .0.display(), .1)]
    Damaged(PathBuf, String),
    #[error("{}", cause(.0))]
    Newer(io::Error),
    #[error("the stage cannot use {}: {}", .0.display(), cause(.1))]
    Io(PathBuf, io::Error),
    #[error("{0} cannot be written to the stage for checks")]
    NotWritten(String),
    #[error("the user stopped it")]
    Stopped,
}

impl StageError {
    pub fn is_disk_full(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        matches!(self, Self::Io(_, error) if matches!(error.kind(), StorageFull | QuotaExceeded))
    }

    /// Makes the function that names the path of an I/O error.
    pub(super) fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Io(path.into(), error)
    }
}
