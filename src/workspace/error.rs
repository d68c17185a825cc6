//! Says why a path cannot be used.

use crate::files::ReadError;

/// Why a path from a model does not lead to a place that may be used.
#[derive(Debug, thiserror::Error)]
pub enum PathError {
    #[error("the path is empty; name a file")]
    Empty,
    #[error("the path {0} is too long; choose a shorter one")]
    TooLong(String),
    #[error("Windows cannot have a file named \"{0}\", because {1}; choose another name")]
    Unnameable(String, &'static str),
    #[error("{0} is a file, not a folder, so nothing can be inside it; choose another path")]
    NotAFolder(String),
    #[error("{0} is in .redraftignore, so it may be neither read nor written; do without it")]
    Ignored(String),
    #[error("{0} is among redraft's keys, which no tool may read or write; do without it")]
    Keys(String),
    #[error(".redraftignore, line {0}: {1}")]
    BadIgnore(usize, String),
    #[error(transparent)]
    Read(#[from] ReadError),
}
