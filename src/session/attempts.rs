//! Keeps the list of a session's attempts. These types are part of the stored format.
//!
//! An attempt is a stage, and the branch of the conversation whose messages name that stage. The session's
//! own is the one with the newest message.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::conversation::{CallId, StageId, Usage};
use crate::disk;
use crate::project::Project;
use crate::tree::Digest;

const FILE: &str = "attempts";

/// A session's attempts at one task, in the order in which they began. Every method that can fail blocks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempts {
    version: u64,
    /// The number of the last message that all of them share.
    pub task: u64,
    pub all: Vec<Attempt>,
    /// None has been chosen since they began to run, so the newest message is only that of the last to write.
    pub are_running: bool,
    /// These name the bytes that were last tried on each other's tests, as in the reports of the checks.
    pub cross_checked: Vec<Digest>,
    #[serde(skip)]
    file: PathBuf,
}

/// What is known of one attempt beside its stage and its messages.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub stage: StageId,
    pub model: String,
    pub progress: Progress,
    /// Its stage differs from the one that it began with.
    pub has_changed: bool,
    pub usage: Usage,
    /// Its conversation has counted this much of what the other attempts have used.
    pub counted_of_others: Usage,
    pub time: Duration,
    /// How many of the others' tests failed on it, when any last ran.
    pub fails_of_others: Option<usize>,
    pub dropped: Option<Dropped>,
}

/// How far a turn has come.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// It is running, unless its process has been killed.
    #[default]
    Begun,
    Finished,
    Stopped,
    Failed(String),
}

/// The user has applied or discarded another attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dropped {
    pub by: CallId,
    pub is_undone: bool,
}

impl Progress {
    /// Its word in JSON. A turn that has only begun by the time that anyone asks was stopped by a kill.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Begun | Self::Stopped => "stopped",
            Self::Failed(_) => "failed",
        }
    }
}

impl Attempt {
    pub fn is_dropped(&self) -> bool {
        self.dropped
            .as_ref()
            .is_some_and(|dropped| !dropped.is_undone)
    }
}

impl Attempts {
    /// A list that is damaged counts as empty. The session's own stage does not depend on it.
    pub fn of(project: &Project, session: &str) -> Self {
        let file = project.session_folder(session).join(FILE);
        let stored: Option<Self> = disk::load_record(&file);
        Self {
            version: disk::FORMAT,
            file,
            ..stored.unwrap_or_default()
        }
    }

    pub(super) fn is_stored_in(session: &Path) -> bool {
        session.join(FILE).exists()
    }

    pub fn store(&self) -> io::Result<()> {
        disk::store_record(&self.file, self)
    }

    /// Those that the user can choose from. The first has the number 1.
    pub fn kept(&self) -> impl Iterator<Item = &Attempt> {
        self.all.iter().filter(|attempt| !attempt.is_dropped())
    }

    pub fn kept_beside(&self, stage: StageId) -> impl Iterator<Item = &Attempt> {
        self.kept().filter(move |attempt| attempt.stage != stage)
    }

    pub fn with_stage(&mut self, stage: StageId) -> Option<&mut Attempt> {
        self.all.iter_mut().find(|attempt| attempt.stage == stage)
    }
}
