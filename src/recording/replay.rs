//! Makes the recording of a log again, after a kill or for a job.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::HashMap;

use super::Recording;
use super::context::RecordContext;
use super::log::{HEARTBEAT, Line};
use super::places::Place;
use crate::conversation::{CallId, GitChange, GitData};
use crate::disk;
use crate::files::FileStamp;
use crate::tree::{Change, FileState};
use crate::workspace::read_git_data;

/// Makes the recordings of all logs again, oldest first, but for the `stored` ones.
pub fn replay_all_but(stored: &[CallId], context: &RecordContext) -> Vec<Recording> {
    let logs = context.logs.list().into_iter();
    logs.filter(|id| !stored.contains(id))
        .map(|id| replay(id, context))
        .collect()
}

/// Makes the recording of a log again. What a command had only begun is compared with the disk.
fn replay(id: CallId, context: &RecordContext) -> Recording {
    let file = context.logs.file_of(&id);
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
            Line::Begun(change) => {
                self.recording.is_by_journal = true;
                self.add_change(change, true);
            }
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
            Line::GitUnchanged(folder) => {
                self.git_begun.remove(&folder);
            }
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
            // Nobody has seen the command finish with this file.
            let may_be_edited =
                change.before != FileState::Absent || last_sign.is_before_change_of(&real);
            change.may_be_users =
                change.area.is_source() && change.after != FileState::Absent && may_be_edited;
        }
        for (folder, (before, is_whole)) in self.git_begun {
            if let Some(real) = real(&folder)
                && !last_sign.is_before_change_in(&real)
            {
                let change =
                    GitChange::between_or_whole(folder, &before, &read_git_data(&real), is_whole);
                self.recording.git.extend(change);
            }
        }
        let is_change =
            |change: &Change| change.before != change.after || change.moved_from.is_some();
        self.recording.delta.0.retain(is_change);
        self.recording.drop_gits_housekeeping();
        self.recording
    }
}
