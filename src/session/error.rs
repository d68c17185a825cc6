//! Defines what can go wrong with stored sessions.

use std::io;
use std::path::PathBuf;

use crate::text::cause;

/// Why a session cannot be found, opened or changed.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error("this project has no session yet; start one without --continue")]
    NoneYet,
    #[error("no session of this project is named \"{0}\"; `redraft sessions` lists them")]
    Unknown(String),
    #[error("\"{0}\" fits several sessions; give more of the id")]
    Ambiguous(String),
    #[error("session {0} is open in another redraft; close that one, or start a new session")]
    InUse(String),
    #[error(
        "session {0} has a detached turn; join it with `redraft --resume {0}`, or end it with \
         `redraft stop {0}`"
    )]
    Detached(String),
    #[error(
        "session {0} was stored by a newer redraft (format {1}) and is left as it is; upgrade to \
         open it"
    )]
    Newer(String, u64),
    #[error("{} cannot be used: {}", .0.display(), cause(.1))]
    Io(PathBuf, io::Error),
}

/// Why messages are not on disk yet.
#[derive(Debug, thiserror::Error)]
#[error("{} cannot be written: {}", folder.display(), cause(source))]
pub struct SaveError {
    pub(super) folder: PathBuf,
    pub(super) source: io::Error,
}
