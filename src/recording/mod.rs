//! Finds out what a call changes, and keeps the earlier contents that its undo needs.
//!
//! [`Snapshot`] does that for a file tool. A command in the project is followed by the [`Journal`] if
//! its calls can be held, and else by the [`Scanner`]. Each gives a [`Recording`], which is stored
//! with the call's result, and lies in a log of the session's until then.
//!
//! A log that no message names is replayed before the user's next command. That is how a kill, and a
//! job's work between calls, reach the history.

mod context;
mod hard_links;
mod journal;
mod list;
mod log;
mod places;
mod replay;
mod scan;
mod snapshot;
mod write_log;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use context::RecordContext;
use foldhash::HashSet;
pub use journal::{Ask, Journal};
pub use list::{load_list, store_list};
pub use log::{LOGS_FOLDER, Logs};
pub use places::git_file;
pub use replay::replay_all_but;
pub use scan::{RunningCommand, Scanner};
pub use snapshot::Snapshot;
pub use write_log::WriteLog;

use crate::conversation::{
    CallId, GitChange, NotCovered, Operation, Uncovered, UndoRecord, WorktreeId,
};
use crate::files::Node;
use crate::store::BlobStore;
use crate::tree::{Area, Change, Delta, Digest, FileState, show_relative};
use crate::workspace::GitFile;

/// A person can save a file in this time. Where that cannot be told from a command's work, undo asks.
const LONG_ENOUGH_TO_SAVE: Duration = Duration::from_secs(2);

/// What undo can and cannot take back of the changes to one worktree.
#[derive(Debug, Default)]
pub struct Recording {
    pub delta: Delta,
    pub git: Vec<GitChange>,
    /// This is known only for one that has been replayed.
    pub is_by_journal: bool,
    /// The log of this name has it too.
    pub id: Option<CallId>,
    pub uncovered: Vec<Uncovered>,
    /// The user has to hear of these at once. The others are named only at the undo.
    pub alarms: Vec<Uncovered>,
}

impl Recording {
    /// Adds a change between these two nodes, and keeps the contents that its undo needs. Returns
    /// whether there was room for them.
    pub fn add(
        &mut self,
        change: Change,
        before: &Node,
        after: &Node,
        worktree: WorktreeId,
        blobs: &BlobStore,
    ) -> bool {
        let kept = match before {
            Node::File { bytes, .. } => blobs.put_replaced(bytes, worktree).map(drop),
            Node::Bulk(bulk) => blobs.put_bulk(bulk),
            Node::Absent | Node::Folder { .. } | Node::Link(_) | Node::Unread { .. } => Ok(()),
        };
        if let Err(why) = kept {
            self.warn_now(change.shown_path(), why);
            return false;
        }
        if let Some(bytes) = after.bytes() {
            blobs.put_base(bytes);
        }
        self.delta.push(change);
        true
    }

    /// Makes the earlier contents durable.
    pub fn sync(&mut self, blobs: &BlobStore) {
        let earlier = self
            .delta
            .iter()
            .filter_map(|change| change.before.digest());
        let mut synced = blobs.sync(earlier);
        if self.delta.iter().any(|change| change.before.is_bulk()) {
            synced = synced.and_then(|()| blobs.sync_bulks());
        }
        let mut unread = Vec::new();
        // What a build or git replaces is not worth the wait, unless it is a whole repository.
        let is_whole_repository = self.git.iter().any(|change| change.is_whole);
        for change in self.delta.iter() {
            if is_whole_repository || change.area.is_kept_by_hand() {
                unread.extend(change.before.unread());
            }
        }
        if let Err(why) = synced.and_then(|()| blobs.unread.sync(unread.into_iter())) {
            self.alarms.push(Uncovered::NotDurable(why.clone()));
            self.uncovered.push(Uncovered::NotDurable(why));
        }
    }

    /// Names a path that cannot be undone, at the time and at the undo.
    pub fn warn_now(&mut self, path: impl Into<String>, why: NotCovered) {
        self.warn_at_undo(path, why);
        self.alarms.extend(self.uncovered.last().cloned());
    }

    /// Names at the undo a change whose earlier content was too large to keep.
    pub fn warn_of_lost_copy(&mut self, change: &Change) {
        self.warn_at_undo(change.shown_path(), NotCovered::CopyGone);
    }

    fn warn_at_undo(&mut self, path: impl Into<String>, why: NotCovered) {
        self.uncovered.push(Uncovered::Path {
            path: path.into(),
            why,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.delta.is_empty() && self.git.is_empty() && self.uncovered.is_empty()
    }

    /// Makes the recording of commands ready to be stored. `first_lost` is the first file that they
    /// have deleted and that has no copy.
    fn complete(&mut self, first_lost: Option<PathBuf>, blobs: &BlobStore) {
        if let Some(lost) = first_lost {
            self.leave_possible_copies_of(&lost);
        }
        self.drop_gits_housekeeping();
        self.sync(blobs);
    }

    /// Keeps undo from deleting a new file that may hold what `lost` held. After `gzip big.csv`, the
    /// new file is all that is left.
    fn leave_possible_copies_of(&mut self, lost: &Path) {
        let content = |state: &FileState| match state {
            FileState::File { digest, .. } => Some(digest.clone()),
            FileState::Unread(file) => Some(file.key.clone()),
            _ => None,
        };
        let earlier = self
            .delta
            .iter()
            .filter_map(|change| content(&change.before));
        let known: HashSet<Digest> = earlier.collect();
        let may_hold_it = |change: &mut Change| {
            change.area.is_source()
                && change.before == FileState::Absent
                && content(&change.after).is_some_and(|content| !known.contains(&content))
        };
        for change in Vec::from_iter(self.delta.0.extract_if(.., may_hold_it)) {
            let lost = show_relative(lost);
            self.warn_at_undo(change.shown_path(), NotCovered::MayHoldLostFile { lost });
        }
    }

    /// Forgets what git has rewritten to no effect. Even `git status` writes the index.
    fn drop_gits_housekeeping(&mut self) {
        let git_folder = |change: &Change| match change.area {
            Area::Git { .. } => change.area.folder(&change.path).map(Path::to_owned),
            _ => None,
        };
        let mut changed: HashSet<_> = self.git.iter().map(|git| git.folder.clone()).collect();
        for change in self.delta.iter() {
            let counts = match places::git_file(&change.path, change.area) {
                Some(GitFile::Object) => change.after == FileState::Absent,
                Some(GitFile::Setting | GitFile::Progress) => true,
                Some(GitFile::Log) => is_shortened(&change.before, &change.after),
                Some(GitFile::Data | GitFile::Note) | None => false,
            };
            changed.extend(git_folder(change).filter(|_| counts));
        }
        self.delta
            .0
            .retain(|change| git_folder(change).is_none_or(|folder| changed.contains(&folder)));
    }

    pub fn into_record(
        mut self,
        made_in: WorktreeId,
        package: &Path,
        blobs: &BlobStore,
    ) -> UndoRecord {
        // What a file tool writes outside a stage is real, as a change of the project's is.
        let is_outside =
            |change: &mut Change| change.path.is_absolute() && made_in != WorktreeId::Project;
        let outside = Vec::from_iter(self.delta.0.extract_if(.., is_outside));
        let mut operation = Operation::in_worktree(made_in, self.delta);
        operation.project.0.extend(outside);
        operation.git = self.git;
        operation.id = self.id;
        let mut operation = operation.made_in_package(package);
        store_list(&mut operation, blobs);
        UndoRecord::new(operation, self.uncovered)
    }
}

/// Whether a ref's log has lost entries on the way between these states.
pub fn is_shortened(before: &FileState, after: &FileState) -> bool {
    let length = |state: &FileState| state.unread().map(|file| file.length);
    length(after) < length(before)
}
