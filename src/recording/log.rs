//! Keeps a recording on disk until a message holds it, so that a kill loses none.
//!
//! A log is only appended to and never synced. That outlasts the process, which is all it is for.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Recording;
use super::context::RecordContext;
use super::places::Place;
use crate::conversation::{CallId, GitChange, GitData, Uncovered};
use crate::disk;
use crate::files::{FileStamp, entries_in};
use crate::tree::{Change, stored_name};
use crate::workspace::read_git_data;

/// The folder in a session's that holds its logs.
pub const LOGS_FOLDER: &str = "recording";
/// A log that is in use is touched this often, so that its time tells when redraft was killed.
pub const HEARTBEAT: Duration = Duration::from_secs(1);

/// The logs of one session.
#[derive(Clone, Default)]
pub struct Logs(PathBuf);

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
        Self(folder.join(LOGS_FOLDER))
    }

    pub(super) fn folder(&self) -> &Path {
        &self.0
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
        for entry in entries_in(&self.0) {
            let name = entry.file_name();
            let id = name.to_str().and_then(|name| name.strip_suffix(".log"));
            if let Some(id) = id.and_then(CallId::from_file_name) {
                logs.push((FileStamp::at(&entry.path()).map(|stamp| stamp.modified), id));
            }
        }
        logs.sort_by_key(|(modified, _)| *modified);
        logs.into_iter().map(|(_, id)| id).collect()
    }

    /// Makes the recording of a log again. What a command had only begun is compared with the disk.
    pub fn replay(&self, id: CallId, context: &RecordContext) -> Recording {
        let file = self.file_of(&id);
        let bytes = disk::load(&file).unwrap_or_default();
        let lines = bytes.split(|&byte| byte == b'\n');
        let mut replay = Replay::default();
        for line in lines.filter_map(|line| serde_json::from_slice(line).ok()) {
            replay.add(line);
        }
        let mut recording = replay.finish(LastSign::of(&file), context);
        recording.id = Some(id);
        recording
    }

    fn file_of(&self, id: &CallId) -> PathBuf {
        self.0.join(format!("{id}.log"))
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

/// The last moment at which a killed redraft can have been running.
#[derive(Clone, Copy)]
pub struct LastSign(SystemTime);

impl LastSign {
    pub fn of(touched_file: &Path) -> Self {
        let touched = FileStamp::at(touched_file).and_then(|stamp| stamp.modified);
        Self(touched.unwrap_or_else(SystemTime::now) + 2 * HEARTBEAT)
    }

    /// Whether this file has changed later, and so is someone else's work. Of a path that is gone,
    /// that cannot be told.
    pub fn is_before_change_of(self, real: &Path) -> bool {
        FileStamp::at(real)
            .is_some_and(|stamp| !stamp.kind.is_dir() && stamp.changed > Some(self.0))
    }

    /// The same for a git folder, in which a commit or a checkout rewrites one of these.
    pub fn is_before_change_in(self, git_folder: &Path) -> bool {
        ["HEAD", "logs/HEAD", "reftable/tables.list"]
            .iter()
            .any(|name| self.is_before_change_of(&git_folder.join(name)))
    }
}

/// A log's lines so far.
#[derive(Default)]
struct Replay {
    recording: Recording,
    /// The index of each path's newest change, and whether that has only begun.
    newest: HashMap<PathBuf, (usize, bool)>,
    git_begun: HashMap<PathBuf, (GitData, bool)>,
}

impl Replay {
    fn add(&mut self, line: Line) {
        match line {
            Line::Begun(change) => self.add_change(change, true),
            Line::Changed(change) => self.add_change(change, false),
            Line::GitBegun {
                folder,
                before,
                is_whole,
            } => {
                self.git_begun.insert(folder, (before, is_whole));
            }
            Line::GitChanged(change) => {
                self.git_begun.remove(&change.folder);
                self.recording.git.push(change);
            }
            Line::GitUnchanged(folder) => drop(self.git_begun.remove(&folder)),
            Line::Uncovered(uncovered) => self.recording.uncovered.push(uncovered),
        }
    }

    /// A later line that starts from the same state tells how that change went on.
    fn add_change(&mut self, change: Change, is_open: bool) {
        let changes = &mut self.recording.delta.0;
        let newest = self.newest.get(&change.path).map(|(index, _)| *index);
        let index = newest.filter(|&index| changes[index].before == change.before);
        self.newest.insert(
            change.path.clone(),
            (index.unwrap_or(changes.len()), is_open),
        );
        match index {
            Some(index) => changes[index] = change,
            None => changes.push(change),
        }
    }

    fn finish(mut self, last_sign: LastSign, context: &RecordContext) -> Recording {
        let real = |path: &Path| Some(context.workspace.locate_entry(path)?.real().to_owned());
        for (index, _) in self.newest.into_values().filter(|(_, is_open)| *is_open) {
            let change = &mut self.recording.delta.0[index];
            let Some(real) = real(&change.path) else {
                continue;
            };
            let place = Place {
                is_unread: change.before.unread().is_some() || !change.area.is_source(),
                ..Place::source(change.path.clone())
            };
            change.after = place
                .read(&real, FileStamp::at(&real).as_ref(), context.max_file_bytes)
                .state();
            change.may_be_users = change.area.is_source() && last_sign.is_before_change_of(&real);
        }
        for (folder, (before, is_whole)) in self.git_begun {
            if let Some(real) = real(&folder)
                && !last_sign.is_before_change_in(&real)
                && let Some(mut change) = GitChange::between(folder, &before, &read_git_data(&real))
            {
                change.is_whole |= is_whole;
                self.recording.git.push(change);
            }
        }
        let is_change =
            |change: &Change| change.before != change.after || change.moved_from.is_some();
        self.recording.delta.0.retain(is_change);
        self.recording.drop_gits_housekeeping();
        self.recording
    }
}
