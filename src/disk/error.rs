//! Says why one of the user's paths was not changed.

use std::io;
use std::path::{Path, PathBuf};

use crate::text::cause;

/// Why a path was not changed.
#[derive(Debug, thiserror::Error)]
pub enum ReplaceError {
    #[error("it changed on disk in the meantime")]
    Changed,
    #[error("the user stopped it")]
    Stopped,
    #[error("its new content has changed since it was shown")]
    SourceChanged,
    #[error("it is read-only")]
    ReadOnly,
    #[error("{}", cause(.0))]
    Io(#[from] io::Error),
    #[error("the safety note in {} cannot be stored: {}", .0.display(), cause(.1))]
    Journal(PathBuf, io::Error),
    #[error(
        "{}, and it is left half written. The next start mends it from {}",
        cause(.1),
        .0.display()
    )]
    Torn(PathBuf, io::Error),
}

impl ReplaceError {
    /// Turns a wait for one of the journal's locks into the lock or an error.
    pub(super) fn unless_locked<T>(
        journal: &Path,
        waited: io::Result<Option<T>>,
    ) -> Result<T, Self> {
        waited
            .map_err(|error| Self::Journal(journal.into(), error))?
            .ok_or(Self::Stopped)
    }
}
