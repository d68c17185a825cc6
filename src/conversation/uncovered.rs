//! Defines what undo cannot take back, and why. These types are part of the stored format.

use serde::{Deserialize, Serialize};

use crate::text::size;

/// Something that was done, or may have been, and that undo does not cover.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Uncovered {
    #[error("{path} ({why})")]
    Path { path: String, why: NotCovered },
    /// The copies were made, but may not have reached the disk.
    #[error("these changes after a crash ({0})")]
    NotDurable(NotCovered),
    #[error("what `{subject}` did before redraft was killed")]
    KilledCall { subject: String },
    #[error("what a command did in the stage")]
    CommandInStage,
    /// Format 1 stored only the sentence for the user.
    #[error("{0}")]
    Described(String),
}

/// Why the change of one path cannot be undone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum NotCovered {
    #[error("outside the project")]
    Outside,
    #[error("it held too many files to keep")]
    TooManyFiles,
    #[error("it was written in place, and too large to copy in case")]
    WrittenInPlace,
    #[error("nothing is copied in case in the home folder")]
    InHome,
    #[error("it was elsewhere before")]
    NotTracked,
    #[error("it has {}, over the limit of {}", size(*.bytes), size(*.limit))]
    TooLarge { bytes: u64, limit: u64 },
    #[error("past the quota of {}, limits.undo_bytes", size(*.0))]
    PastQuota(u64),
    /// This holds the system's own words for the error.
    #[error("it cannot be copied: {0}")]
    NotCopied(String),
    /// This says what kept the file from being read.
    #[error("{0}")]
    Unreadable(String),
    #[error("its copy is gone")]
    CopyGone,
    #[error("git no longer has its earlier content")]
    GoneFromGit,
    #[error("it may hold what {lost} held, of which there is no copy")]
    MayHoldLostFile { lost: String },
}
