//! Records a change set for undo.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::conversation::{NotCovered, WorktreeId};
use crate::effect::{ChangeSet, EntryChange};
use crate::files::{FileStamp, Node};
use crate::recording::Recording;
use crate::recording::context::RecordContext;
use crate::recording::places::Places;
use crate::store::{BlobStore, Keeping, Rank};
use crate::tree::{Area, Change, FileState};
use crate::workspace::{Location, Next, Workspace};
use crate::{disk, files};

/// What the paths of a change set held before it landed, with their contents safe in the blob
/// store.
#[derive(Default)]
pub struct Snapshot<'a> {
    /// The folders that landing will make on its way, outermost first.
    new_folders: BTreeSet<PathBuf>,
    covered: Vec<Covered<'a>>,
    recording: Recording,
}

/// A change that can be undone.
struct Covered<'a> {
    change: EntryChange<'a>,
    /// A file with several names changes under all of them.
    paths: Vec<PathBuf>,
    before: FileState,
}

impl<'a> Snapshot<'a> {
    /// A path whose content cannot be kept does not stop the change. It is named as one that undo
    /// does not cover.
    pub fn take(
        changes: &'a ChangeSet,
        workspace: &Workspace,
        worktree: WorktreeId,
        blobs: &BlobStore,
    ) -> Self {
        let mut snapshot = Self::default();
        for change in changes.by_path() {
            let location = change.location;
            // A stage's temporary folder and caches go with it, and have no history.
            if workspace.keeps_in_stage(location.real())
                && workspace.way_to(location.real()).is_none()
            {
                snapshot
                    .recording
                    .warn_at_undo(location.shown(), NotCovered::Outside);
                continue;
            }
            let path = workspace.recorded_path(location.real());
            let worktree = if path.is_absolute() {
                WorktreeId::Project
            } else {
                worktree
            };
            if let Some(Err(error)) = change
                .before
                .bytes()
                .map(|bytes| blobs.put_replaced(bytes, worktree))
            {
                snapshot.recording.warn_now(location.shown(), error);
                continue;
            }
            let missing = files::missing_folders(location.real());
            snapshot
                .new_folders
                .extend(missing.map(|folder| workspace.recorded_path(folder)));
            let before = with_present_mode(change.before, location);
            let mut paths = other_names(location, workspace);
            paths.insert(0, path);
            snapshot.covered.push(Covered {
                change,
                paths,
                before,
            });
        }
        if let Err(error) = blobs.sync(
            snapshot
                .covered
                .iter()
                .filter_map(|covered| covered.before.digest()),
        ) {
            for covered in snapshot
                .covered
                .extract_if(.., |covered| covered.before.digest().is_some())
            {
                snapshot
                    .recording
                    .warn_now(covered.change.location.shown(), error.clone());
            }
        }
        snapshot
    }

    /// Leads from build output, which commands leave unread, to the state that a file tool knows it by.
    /// Undo could otherwise not go on from the tool's change to a command's before it.
    pub fn join_with_commands(&mut self, context: &RecordContext) {
        let mut places = Places::new(context);
        for Covered {
            change,
            paths,
            before,
        } in &self.covered
        {
            let real = change.location.real();
            if let Some(stamp) = FileStamp::at(real)
                && let place = places.of(real, false)
                && matches!(place.area, Area::Built { .. })
                && place.leaves_unread(real, &stamp, context.max_file_bytes)
                && let file = stamp.as_unread()
                && context
                    .blobs
                    .unread
                    .keep(&file, real, Keeping::ByCopy, Rank::History)
                    .is_ok()
            {
                self.recording.delta.push(Change {
                    is_same_file: true,
                    ..Change::new(&paths[0], FileState::Unread(file), before.clone())
                });
            }
        }
    }

    /// Completes the record. A change set that leaves any mode open has to have landed by now.
    pub fn finish(mut self, blobs: &BlobStore) -> Recording {
        let changes = &mut self.recording.delta;
        for folder in self.new_folders {
            changes.push(Change::new(
                folder,
                FileState::Absent,
                FileState::Folder { mode: None },
            ));
        }
        for Covered {
            change,
            paths,
            before,
        } in self.covered
        {
            if let Some(bytes) = change.after.bytes() {
                blobs.put_base(bytes);
            }
            let after = with_present_mode(change.after, change.location);
            // Only a write in place reaches the other names.
            let reached = if before.digest().is_some() && after.digest().is_some() {
                paths.len()
            } else {
                1
            };
            for path in paths.into_iter().take(reached) {
                changes.push(Change::new(path, before.clone(), after.clone()));
            }
        }
        self.recording
    }
}

/// The other paths in the workspace that are hard links to this file. Few files have any.
fn other_names(location: &Location, workspace: &Workspace) -> Vec<PathBuf> {
    let Some(file) = disk::hard_link_identity(location.real()) else {
        return Vec::new();
    };
    let (shares, _) = workspace
        .walk(&Default::default())
        .run(Vec::new, |names, entry| {
            if entry.is_ignored {
                return Next::Skip;
            }
            if entry.kind.is_file()
                && entry.path != location.real()
                && disk::hard_link_identity(&entry.path) == Some(file)
            {
                names.extend(workspace.relative(&entry.path).map(PathBuf::from));
            }
            Next::Enter
        });
    shares.concat()
}

/// A change need not name a file's mode, so the disk is asked.
fn with_present_mode(node: &Node, location: &Location) -> FileState {
    let lacks_mode = matches!(node, Node::File { mode: None, .. });
    match (node.state(), location.real().metadata()) {
        (FileState::File { digest, .. }, Ok(found)) if lacks_mode => FileState::File {
            digest,
            mode: files::mode(&found),
        },
        (state, _) => state,
    }
}
