//! Stores what has become of a turn that has left its terminal. These types are part of the stored format.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::approvals::Allowed;
use super::budget::Spending;
use crate::check::Verdict;
use crate::config::{Effort, Mode};
use crate::disk;
use crate::files::entries_in;
use crate::project::Project;
use crate::session::Progress;

/// A session has this from the moment that its turn leaves a process, until the user is back in it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DetachedTurn {
    /// No process has the turn. The next to open the session for the user goes on with it.
    HandedOver(Box<Handover>),
    InBackground(BackgroundTurn),
}

/// How a turn has fared without a terminal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BackgroundTurn {
    pub progress: Progress,
    /// The turn waits until then, for a usage limit to end.
    pub limit_ends: Option<SystemTime>,
    /// The verdict of a turn in the project itself. That of a stage is always worked out anew.
    pub verdict: Option<Verdict>,
    /// Nobody has seen these yet.
    pub warnings: Vec<String>,
    /// A start of the interface has told the user of its end.
    pub is_told: bool,
}

/// What a process needs beside the stored session, to go on with another's turn.
#[derive(Debug, Serialize, Deserialize)]
pub struct Handover {
    pub work: HandedWork,
    pub mode: Mode,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub checks: Vec<String>,
    pub spending: Spending,
    pub allowed: Allowed,
    /// A command, a sub-agent or a job has ended with the process.
    pub has_cut_work: bool,
}

/// What was running.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HandedWork {
    Turn { is_in_stage: bool, time: Duration },
    Attempts,
}

#[derive(Serialize, Deserialize)]
struct Record<T> {
    version: u64,
    turn: T,
}

// Every method blocks.
impl DetachedTurn {
    pub fn is_handed_over(project: &Project, session: &str) -> bool {
        matches!(Self::of(project, session), Some(Self::HandedOver(_)))
    }

    pub fn of(project: &Project, session: &str) -> Option<Self> {
        disk::load_record(&folder(project).join(session)).map(|record: Record<Self>| record.turn)
    }

    /// The ids of the sessions that have one, with the newest last.
    pub fn sessions_in(project: &Project) -> Vec<String> {
        let names =
            entries_in(&folder(project)).filter_map(|entry| entry.file_name().into_string().ok());
        let mut sessions = Vec::from_iter(names);
        sessions.sort();
        sessions
    }

    pub fn store(&self, project: &Project, session: &str) -> io::Result<()> {
        let record = Record {
            version: disk::FORMAT,
            turn: self,
        };
        disk::store_record(&folder(project).join(session), &record)
    }

    pub fn forget(project: &Project, session: &str) -> io::Result<()> {
        let file = folder(project).join(session);
        if file.exists() {
            disk::remove(&file)
        } else {
            Ok(())
        }
    }
}

/// These lie together, so that a start of the interface need not look into every session.
fn folder(project: &Project) -> PathBuf {
    project.data_folder().join("detached")
}
