//! Records a change set for undo.

use std::collections::BTreeSet;
use std::path::Path;

use super::blobs::{BlobError, BlobStore};
use super::recording::Recording;
use crate::conversation::{FileState, RecordedChange};
use crate::effect::{ChangeSet, EntryChange};
use crate::files;
use crate::workspace::{Location, Workspace};

/// What the paths of a change set held before it landed, with their contents safe in the blob
/// store.
#[derive(Default)]
pub struct Snapshot<'a> {
    /// The folders that landing will make on its way, outermost first.
    new_folders: BTreeSet<&'a Path>,
    covered: Vec<Covered<'a>>,
    recording: Recording,
}

/// A change that can be undone.
struct Covered<'a> {
    change: EntryChange<'a>,
    path: &'a Path,
    before: FileState,
}

impl<'a> Snapshot<'a> {
    /// A path whose content cannot be kept does not stop the change. It is named as one that undo
    /// does not cover.
    pub fn take(changes: &'a ChangeSet, workspace: &Workspace, blobs: &BlobStore) -> Self {
        let mut snapshot = Self::default();
        for change in changes.by_path() {
            let location = change.location;
            let Some(path) = workspace.relative(location.real()) else {
                snapshot
                    .recording
                    .mention(location.shown(), "outside the project");
                continue;
            };
            if let Some(Err(error)) = change.before.bytes().map(|bytes| blobs.put_history(bytes)) {
                snapshot.recording.alarm(location.shown(), error);
                continue;
            }
            let missing = files::missing_folders(location.real());
            snapshot
                .new_folders
                .extend(missing.filter_map(|folder| workspace.relative(folder)));
            let before = with_present_mode(change.before.state(), location);
            snapshot.covered.push(Covered {
                change,
                path,
                before,
            });
        }
        if let Err(error) = blobs.sync(
            snapshot
                .covered
                .iter()
                .filter_map(|covered| covered.before.digest()),
        ) {
            let error = BlobError::from(error);
            for covered in snapshot
                .covered
                .extract_if(.., |covered| covered.before.digest().is_some())
            {
                snapshot
                    .recording
                    .alarm(covered.change.location.shown(), &error);
            }
        }
        snapshot
    }

    /// Completes the record, once the change set has landed.
    pub fn finish(mut self, blobs: &BlobStore) -> Recording {
        let changes = &mut self.recording.record.changes;
        for folder in self.new_folders {
            changes.push(RecordedChange::new(
                folder,
                FileState::Absent,
                FileState::Folder { mode: None },
            ));
        }
        for Covered {
            change,
            path,
            before,
        } in self.covered
        {
            if let Some(bytes) = change.after.bytes() {
                blobs.put_base(bytes);
            }
            let after = with_present_mode(change.after.state(), change.location);
            changes.push(RecordedChange::new(path, before, after));
        }
        self.recording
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
