//! Records what git's hooks have made of the applied files, so that the commit's undo takes that back too.

use std::path::PathBuf;

use crate::conversation::{UndoRecord, WorktreeId};
use crate::effect::{ChangeSet, FileChange};
use crate::files::{FolderAs, Node};
use crate::recording::Snapshot;
use crate::worktree::Worktree;

/// Only the paths that hooks have changed in the commit count, since the user may have saved others
/// meanwhile. This blocks.
pub fn record(applied: &[FileChange], by_hooks: &[PathBuf], project: &Worktree) -> UndoRecord {
    let (workspace, blobs) = (project.workspace(), project.blobs());
    let mut edits = Vec::new();
    for FileChange {
        location, after, ..
    } in applied
    {
        if by_hooks.iter().any(|path| path == location.real())
            && let Some((folder, name)) = location.real().parent().zip(location.real().file_name())
            && let Ok(now @ Node::File { .. }) =
                Node::read_any(folder, name.as_ref(), FolderAs::Entry)
            && now.bytes() != after.bytes()
        {
            edits.push(FileChange::new(location.clone(), after.clone(), now));
        }
    }
    let edits = ChangeSet::new(edits);
    let recording = Snapshot::take(&edits, &workspace, WorktreeId::Project, blobs).finish(blobs);
    recording.into_record(WorktreeId::Project, workspace.extent().package(), blobs)
}
