//! Records a change set for undo.

use std::collections::BTreeSet;

use super::blob_store::BlobStore;
use crate::conversation::{Digest, FileState, RecordedChange, UndoRecord};
use crate::effect::ChangeSet;
use crate::files::{self, Node};
use crate::text::cause;
use crate::workspace::{Location, Workspace};

/// What the paths of a change set held before it landed, with their contents safe in the blob
/// store.
pub struct Snapshot<'a> {
    /// The folders that landing will make on its way, outermost first.
    new_folders: BTreeSet<String>,
    covered: Vec<(&'a Location, FileState, &'a Node)>,
    uncovered: Vec<String>,
}

impl<'a> Snapshot<'a> {
    /// A path whose content cannot be kept does not stop the change. It is named as one that undo
    /// does not cover.
    pub fn take(changes: &'a ChangeSet, workspace: &Workspace, blobs: &BlobStore) -> Self {
        let mut snapshot = Self {
            new_folders: BTreeSet::new(),
            covered: Vec::new(),
            uncovered: Vec::new(),
        };
        for (location, before, after) in changes.by_path() {
            if !location.is_inside() {
                snapshot
                    .uncovered
                    .push(format!("{} (outside the project)", location.shown()));
                continue;
            }
            if let Some(Err(error)) = before.bytes().map(|bytes| blobs.put(bytes)) {
                snapshot
                    .uncovered
                    .push(format!("{} ({})", location.shown(), cause(&error)));
                continue;
            }
            let missing = files::missing_folders(location.real());
            snapshot
                .new_folders
                .extend(missing.map(|folder| workspace.show(folder)));
            snapshot
                .covered
                .push((location, with_present_mode(before.state(), location), after));
        }
        if let Err(error) = blobs.sync(
            snapshot
                .covered
                .iter()
                .filter_map(|(_, before, _)| before.digest()),
        ) {
            for (location, ..) in snapshot
                .covered
                .extract_if(.., |(_, before, _)| before.digest().is_some())
            {
                snapshot
                    .uncovered
                    .push(format!("{} ({})", location.shown(), cause(&error)));
            }
        }
        snapshot
    }

    /// Completes the record, once the change set has landed.
    pub fn into_record(self, blobs: &BlobStore) -> UndoRecord {
        let change = |path, before, after| RecordedChange {
            path,
            before,
            after,
            by_command: false,
        };
        let mut changes = Vec::new();
        for folder in self.new_folders {
            changes.push(change(folder, FileState::Absent, FileState::Folder));
        }
        for (location, before, after) in self.covered {
            let after = match after {
                Node::File { bytes, mode } => {
                    // The new bytes are needed only to merge with a later edit, so undo works
                    // without them.
                    let digest = blobs.put(bytes).unwrap_or_else(|_| Digest::of(&**bytes));
                    with_present_mode(
                        FileState::File {
                            digest,
                            mode: mode.unwrap_or(files::USUAL_MODE),
                        },
                        location,
                    )
                }
                other => other.state(),
            };
            changes.push(change(location.shown().into(), before, after));
        }
        UndoRecord {
            changes,
            uncovered: self.uncovered,
        }
    }
}

/// A change need not name a file's mode, so the disk is asked.
fn with_present_mode(state: FileState, location: &Location) -> FileState {
    match (state, location.real().metadata()) {
        (FileState::File { digest, .. }, Ok(found)) => FileState::File {
            digest,
            mode: files::mode(&found),
        },
        (state, _) => state,
    }
}
