//! Works out the change set that reverses recorded changes. Planning touches nothing in the
//! project.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::blob_store::BlobStore;
use super::prepared::PreparedUndo;
use crate::conversation::{FileState, RecordedChange};
use crate::effect::{ChangeSet, FileChange};
use crate::files::{Node, ReadError};
use crate::text::cause;
use crate::text::diff::Diff;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::text::merge::merge;
use crate::workspace::{Location, Workspace};

const MAX_FILE_BYTES: u64 = 500_000_000;

/// Why changes cannot be reversed.
#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error("{0} is not a path in the project")]
    NotInProject(String),
    #[error("the earlier content of {0} is no longer kept")]
    NotKept(String),
    #[error("{0} cannot be kept for a redo: {cause}", cause = cause(.1))]
    NoRoomForRedo(String, io::Error),
    #[error("copies for a redo cannot be stored: {}", cause(.0))]
    NotSynced(io::Error),
    #[error("the user stopped it")]
    Stopped,
    #[error(transparent)]
    Read(#[from] ReadError),
}

/// What each path is to become. The paths are in order, so a folder comes before what is in it.
pub struct UndoPlan(BTreeMap<String, PathPlan>);

/// The plan for one path.
struct PathPlan {
    location: Location,
    present: Node,
    wanted: Node,
    by_command: bool,
    /// `wanted` keeps someone's later work.
    merged: bool,
    /// `wanted` would erase someone's later work.
    conflict: bool,
}

impl UndoPlan {
    /// Goes back through the changes one by one, so that an edit made between two of them survives
    /// as well.
    pub fn new(
        changes: &[RecordedChange],
        workspace: &Workspace,
        blobs: &BlobStore,
        stop: &CancellationToken,
    ) -> Result<Self, UndoError> {
        let mut paths: BTreeMap<String, PathPlan> = BTreeMap::new();
        for change in changes.iter().rev() {
            if stop.is_cancelled() {
                return Err(UndoError::Stopped);
            }
            let mut plan = match paths.remove(&change.path) {
                Some(plan) => plan,
                None => PathPlan::unchanged(workspace, &change.path)?,
            };
            plan.reverse(change, blobs)?;
            paths.insert(change.path.clone(), plan);
        }
        paths.retain(|_, plan| plan.present != plan.wanted);
        Ok(Self(paths))
    }

    /// The paths at which later work is in the way.
    pub fn conflicts(&self) -> Vec<&str> {
        self.0
            .iter()
            .filter(|(_, plan)| plan.conflict)
            .map(|(path, _)| path.as_str())
            .collect()
    }

    pub fn skip_conflicts(&mut self) {
        self.0.retain(|_, plan| !plan.conflict);
    }

    /// Keeps what is about to be replaced, and fails if that cannot be done.
    pub fn prepare(
        mut self,
        blobs: &BlobStore,
        stop: &CancellationToken,
    ) -> Result<PreparedUndo, UndoError> {
        let spared = self.spare_used_folders();
        let mut recorded = Vec::new();
        let mut lines = Vec::new();
        let mut changes = Vec::new();
        for (path, plan) in self.0 {
            if stop.is_cancelled() {
                return Err(UndoError::Stopped);
            }
            if let Some(bytes) = plan.present.bytes() {
                blobs
                    .put(bytes)
                    .map_err(|error| UndoError::NoRoomForRedo(path.clone(), error))?;
            }
            if let (Some(bytes), true) = (plan.wanted.bytes(), plan.merged) {
                // A merged text is needed only to merge again, so a redo works without it.
                let _ = blobs.put(bytes);
            }
            lines.push(plan.describe(&path));
            let by_command = plan.by_command;
            recorded.push(RecordedChange {
                path,
                before: plan.present.state(),
                after: plan.wanted.state(),
                by_command,
            });
            changes.push(FileChange::new(plan.location, plan.present, plan.wanted));
        }
        blobs
            .sync(recorded.iter().filter_map(|change| change.before.digest()))
            .map_err(UndoError::NotSynced)?;
        lines.extend(
            spared
                .iter()
                .map(|folder| format!("left      {folder}/, which holds other files")),
        );
        Ok(PreparedUndo {
            changes: ChangeSet::new(changes),
            recorded,
            lines,
        })
    }

    /// A folder stays if anything else has been put in it. Returns those that stay.
    fn spare_used_folders(&mut self) -> Vec<String> {
        let folders = self
            .0
            .iter()
            .filter(|(_, plan)| plan.present == Node::Folder);
        let deepest_first: Vec<String> = folders.map(|(path, _)| path.clone()).rev().collect();
        let mut spared = Vec::new();
        for folder in deepest_first {
            if !self.empties(&folder) {
                self.0.remove(&folder);
                spared.push(folder);
            }
        }
        spared
    }

    fn empties(&self, folder: &str) -> bool {
        let Ok(entries) = self.0[folder].location.real().read_dir() else {
            return false;
        };
        entries.flatten().all(|entry| {
            let plan = self
                .0
                .get(&format!("{folder}/{}", entry.file_name().display()));
            plan.is_some_and(|plan| plan.wanted == Node::Absent)
        })
    }
}

impl PathPlan {
    fn unchanged(workspace: &Workspace, path: &str) -> Result<Self, UndoError> {
        let location = workspace
            .locate_entry(path)
            .ok_or_else(|| UndoError::NotInProject(path.into()))?;
        let present = Node::read_below(workspace.root(), path, path, MAX_FILE_BYTES)?;
        Ok(Self {
            location,
            wanted: present.clone(),
            present,
            by_command: false,
            merged: false,
            conflict: false,
        })
    }

    /// Takes one more change out of what the path is to become.
    fn reverse(&mut self, change: &RecordedChange, blobs: &BlobStore) -> Result<(), UndoError> {
        self.by_command |= change.by_command;
        let now = self.wanted.state();
        if now == change.before {
            return Ok(());
        }
        let earlier = blobs
            .node(&change.before)
            .ok_or_else(|| UndoError::NotKept(change.path.clone()))?;
        if now == change.after {
            self.wanted = earlier;
        } else if let Some(merged) = merge_back(&self.wanted, &change.after, &earlier, blobs) {
            self.merged = true;
            self.wanted = merged;
        } else {
            let only_mode_differs = now.digest().is_some() && now.digest() == change.after.digest();
            self.conflict |= !only_mode_differs;
            self.wanted = earlier;
        }
        Ok(())
    }

    fn describe(&self, path: &str) -> String {
        let verb = match (&self.present, &self.wanted) {
            (_, Node::Absent) => "removed",
            (Node::Absent, _) => "recreated",
            _ => "restored",
        };
        let mut line = format!("{verb:<9} {path}");
        if self.present == Node::Folder || self.wanted == Node::Folder {
            line += "/";
        }
        if self.by_command {
            line += " (changed while a command ran)";
        }
        if self.conflict {
            line += " (later edits replaced)";
        } else if self.merged {
            line += " (later edits kept)";
        }
        line
    }
}

/// Makes in `present` the change from `after` back to `earlier`. Returns `None` on a conflict.
fn merge_back(
    present: &Node,
    after: &FileState,
    earlier: &Node,
    blobs: &BlobStore,
) -> Option<Node> {
    let Node::File {
        bytes: present_bytes,
        mode: present_mode,
    } = present
    else {
        return None;
    };
    let Node::File {
        bytes: earlier_bytes,
        mode: earlier_mode,
    } = earlier
    else {
        return None;
    };
    let FileState::File {
        digest,
        mode: after_mode,
    } = after
    else {
        return None;
    };
    let mode = if *present_mode == Some(*after_mode) {
        *earlier_mode
    } else {
        *present_mode
    };
    let base = blobs.get(digest)?;
    let bytes = if base == **present_bytes {
        Arc::clone(earlier_bytes)
    } else if base == **earlier_bytes {
        Arc::clone(present_bytes)
    } else {
        Arc::new(merge_texts(base, present_bytes, earlier_bytes)?)
    };
    Some(Node::File { bytes, mode })
}

fn merge_texts(base: Vec<u8>, present: &[u8], wanted: &[u8]) -> Option<Vec<u8>> {
    let base = TextFile::decode(base)?;
    let present = TextFile::decode(present.to_vec())?;
    let wanted = TextFile::decode(wanted.to_vec())?;
    let text = merge(base.view(), present.view(), wanted.view()).ok()?;
    present
        .encode(&Diff::new(
            Arc::clone(present.view()),
            Arc::new(Lines::new(text)),
        ))
        .ok()
}
