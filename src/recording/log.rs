//! Keeps a recording on disk until a message holds it, so that a kill loses none.
//!
//! A log is only appended to and never synced. That outlasts the process, which is all it is for.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Recording;
use crate::conversation::{CallId, GitChange, GitData, StageId, Uncovered};
use crate::disk;
use crate::files::{FileStamp, entries_in};
use crate::tree::{Change, stored_name};

/// The folder in a session's that holds its logs.
pub const LOGS_FOLDER: &str = "recording";
/// A log that is in use is touched this often, so that its time tells when redraft was killed.
pub const HEARTBEAT: Duration = Duration::from_secs(1);

/// One session's logs of the project, or of one of its stages.
#[derive(Clone, Default)]
pub struct Logs {
    folder: PathBuf,
    stage: Option<StageId>,
}

/// One log, which gets its file with its first line.
pub struct Log {
    pub id: CallId,
    path: PathBuf,
    file: Option<File>,
}

/// One line of a log, as JSON.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    /// A command is about to change this path. The state after is not known yet.
    Begun(Change),
    Changed(Change),
    GitBegun {
        #[serde(with = "stored_name")]
        folder: PathBuf,
        before: GitData,
        is_whole: bool,
    },
    GitChanged(GitChange),
    GitUnchanged(#[serde(with = "stored_name")] PathBuf),
    Uncovered(Uncovered),
}

impl Logs {
    pub fn of_session(folder: &Path) -> Self {
        Self {
            folder: folder.join(LOGS_FOLDER),
            stage: None,
        }
    }

    pub fn of_stage(&self, stage: StageId) -> Self {
        Self {
            folder: self.folder.clone(),
            stage: Some(stage),
        }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn begin(&self) -> Log {
        let id = CallId::random();
        Log {
            path: self.file_of(&id),
            file: None,
            id,
        }
    }

    /// Gives a recording that was made in one go its log.
    pub fn keep(&self, recording: &mut Recording) {
        if recording.is_empty() {
            return;
        }
        let mut log = self.begin();
        let changes = recording.delta.iter().cloned().map(Line::Changed);
        let git = recording.git.iter().cloned().map(Line::GitChanged);
        let uncovered = recording.uncovered.iter().cloned().map(Line::Uncovered);
        log.add(changes.chain(git).chain(uncovered));
        recording.id = Some(log.id);
    }

    pub fn remove(&self, id: &CallId) {
        let _ = disk::remove_unsynced(&self.file_of(id));
    }

    /// The logs that there are, oldest first.
    pub fn list(&self) -> Vec<CallId> {
        let mut logs = Vec::new();
        let ending = self.ending();
        for entry in entries_in(&self.folder) {
            let name = entry.file_name();
            let id = name.to_str().and_then(|name| name.strip_suffix(&ending));
            if let Some(id) = id.and_then(CallId::from_file_name) {
                logs.push((FileStamp::at(&entry.path()).map(|stamp| stamp.modified), id));
            }
        }
        logs.sort_by_key(|(modified, _)| *modified);
        logs.into_iter().map(|(_, id)| id).collect()
    }

    pub(super) fn file_of(&self, id: &CallId) -> PathBuf {
        self.folder.join(format!("{id}{}", self.ending()))
    }

    /// All logs lie in one folder, so a file's name says which worktree it is about.
    fn ending(&self) -> String {
        match self.stage {
            Some(stage) => format!(".stage{}", stage.suffix()),
            None => ".log".into(),
        }
    }
}

impl Log {
    /// A log that cannot be written costs only the undo after a kill, so the command goes on.
    pub fn add(&mut self, lines: impl IntoIterator<Item = Line>) {
        let mut bytes = Vec::new();
        for line in lines {
            let _ = serde_json::to_writer(&mut bytes, &line);
            bytes.push(b'\n');
        }
        if self.file.is_none() && !bytes.is_empty() {
            self.file = disk::open_log(&self.path, u64::MAX).ok();
        }
        if let Some(file) = &mut self.file {
            let _ = file.write_all(&bytes);
        }
    }

    pub fn touch(&self) {
        if let Some(file) = &self.file {
            let _ = file.set_modified(SystemTime::now());
        }
    }
}
