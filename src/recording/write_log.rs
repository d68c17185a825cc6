//! Tells a project's other sessions of each change that is known to be ours, so that a scan there
//! does not take it for its own command's work.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::effect::ChangeSet;
use crate::project::Project;
use crate::tree::{Change, FileState};
use crate::workspace::Workspace;
use crate::{disk, files};

/// With the log before it, this holds a few thousand writes, which is more than any command
/// overlaps.
const MAX_LOG_BYTES: u64 = 1_000_000;

/// The log of one project's change sets, with one line of JSON for each.
#[derive(Clone)]
pub struct WriteLog(PathBuf);

/// One line of the log.
#[derive(Serialize, Deserialize)]
struct Line {
    version: u64,
    time: SystemTime,
    changes: Vec<Change>,
}

/// The logged changes since some moment, by path and oldest first.
#[derive(Default)]
pub struct LoggedWrites(HashMap<PathBuf, Vec<Change>>);

impl WriteLog {
    pub fn of(project: &Project) -> Self {
        Self(project.write_log_file())
    }

    /// Logs the changes before `land` makes them, since a command may end at any moment after. It
    /// logs them again afterwards, for a command that began in between.
    pub fn around<T, E>(
        &self,
        changes: &ChangeSet,
        workspace: &Workspace,
        land: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let mut line = Line {
            version: disk::FORMAT,
            time: SystemTime::now(),
            changes: as_recorded(changes, workspace),
        };
        // Without the log, the worst is that a change is undone with another session's turn.
        let _ = self.append(&line);
        let landed = land()?;
        line.time = SystemTime::now();
        let _ = self.append(&line);
        Ok(landed)
    }

    /// Logs what a journal has recorded.
    pub(super) fn add(&self, changes: &[Change]) {
        let counts = |change: &&Change| change.area.is_source() && change.before != change.after;
        let line = Line {
            version: disk::FORMAT,
            time: SystemTime::now(),
            changes: changes.iter().filter(counts).cloned().collect(),
        };
        if !line.changes.is_empty() {
            let _ = self.append(&line);
        }
    }

    pub(super) fn since(&self, time: SystemTime) -> LoggedWrites {
        let mut writes = LoggedWrites::default();
        for path in [disk::earlier_log(&self.0), self.0.clone()] {
            // The file system's clock is coarse, by two seconds at worst.
            let modified = path.metadata().and_then(|found| found.modified());
            if !modified.is_ok_and(|modified| modified + std::time::Duration::from_secs(2) >= time)
            {
                continue;
            }
            let bytes = disk::load(&path).unwrap_or_default();
            let lines = bytes
                .split(|&byte| byte == b'\n')
                .filter_map(|line| serde_json::from_slice::<Line>(line).ok());
            for change in lines
                .filter(|line| line.time >= time)
                .flat_map(|line| line.changes)
            {
                writes
                    .0
                    .entry(change.path.clone())
                    .or_default()
                    .push(change);
            }
        }
        writes
    }

    fn append(&self, line: &Line) -> io::Result<()> {
        let text = serde_json::to_string(line)? + "\n";
        disk::open_log(&self.0, MAX_LOG_BYTES)?.write_all(text.as_bytes())
    }
}

impl LoggedWrites {
    pub fn includes(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    /// A path went from `earlier` to `present`. Returns the parts of that way which no logged write
    /// has made, each as its state before and after.
    pub fn rest_of(
        &self,
        path: &Path,
        earlier: FileState,
        present: FileState,
    ) -> Vec<(FileState, FileState)> {
        let Some(writes) = self.0.get(path) else {
            return if earlier == present {
                Vec::new()
            } else {
                vec![(earlier, present)]
            };
        };
        let mut parts = Vec::new();
        let mut reached = earlier;
        for write in writes {
            let is_counted_already = reached.has_same_content(&write.after);
            let has_not_landed = present.has_same_content(&write.before);
            if !is_counted_already && !has_not_landed {
                parts.push((reached, write.before.clone()));
                reached = write.after.clone();
            }
        }
        parts.push((reached, present));
        // A change set need not name modes, so the log's say nothing.
        parts.retain(|(before, after)| !before.has_same_content(after));
        parts
    }
}

fn as_recorded(changes: &ChangeSet, workspace: &Workspace) -> Vec<Change> {
    let mut new_folders = BTreeSet::new();
    let mut recorded = Vec::new();
    for change in changes.by_path() {
        if let Some(path) = workspace.relative(change.location.real()) {
            new_folders.extend(
                files::missing_folders(change.location.real())
                    .filter_map(|folder| workspace.relative(folder)),
            );
            recorded.push(Change::new(
                path,
                change.before.state(),
                change.after.state(),
            ));
        }
    }
    for folder in new_folders {
        recorded.push(Change::new(
            folder,
            FileState::Absent,
            FileState::Folder { mode: None },
        ));
    }
    recorded
}
