//! Sums up what some steps have changed in the project, without what the user did in between.

use std::collections::BTreeMap;
use std::path::Path;

use crate::conversation::{UndoRecord, WorktreeId};
use crate::effect::{ChangeSet, FileChange};
use crate::files::{FolderAs, Node};
use crate::tree::{Contents, Digest, FileState, Rebased, show_relative};
use crate::worktree::Worktree;

/// Why the changes to a path cannot be told.
#[derive(Debug, thiserror::Error)]
pub enum UnknownChange {
    #[error("the changes to {0} rest on an edit of yours in between; commit them with git")]
    Entangled(String),
    #[error("undo has kept no copy of {0}; commit it with git")]
    NotKept(String),
}

/// Each path goes from its first version to that with all the steps made in it. This blocks.
pub fn own_changes(
    record: &UndoRecord,
    project: &Worktree,
) -> Result<Vec<FileChange>, UnknownChange> {
    let (workspace, blobs) = (project.workspace(), project.blobs());
    let changes = record
        .changes()
        .filter(|(place, change)| *place == WorktreeId::Project && change.path.is_relative());
    let changes = Vec::from_iter(changes.map(|(_, change)| change));
    let stored = |digest: &Digest| blobs.get(digest);
    let mut contents = Contents::over(&stored);
    let mut paths: BTreeMap<&Path, Rebased> = BTreeMap::new();
    for change in changes {
        if change.moved_from.is_some() {
            return Err(UnknownChange::NotKept(change.shown_path()));
        }
        let rebased = paths
            .entry(&change.path)
            .or_insert_with(|| Rebased::new(change.before.clone()));
        rebased.add(change, &mut contents);
    }
    let mut files = Vec::new();
    for (path, rebased) in paths
        .into_iter()
        .filter(|(_, rebased)| rebased.present != rebased.wanted)
    {
        if rebased.conflict.is_some() {
            return Err(UnknownChange::Entangled(show_relative(path)));
        }
        // Of the many files that one command may make, only the first are kept in the store.
        let node = |state: &FileState| {
            let on_disk = || {
                Node::read_any(workspace.root(), path, FolderAs::Entry)
                    .ok()
                    .filter(|node| node.state() == *state)
            };
            Node::from_state(state, |digest| contents.get(digest))
                .or_else(|| blobs.node(state))
                .or_else(on_disk)
        };
        match (
            workspace.locate_entry(path),
            node(&rebased.present),
            node(&rebased.wanted),
        ) {
            (Some(location), Some(before), Some(after)) => {
                files.push(FileChange::new(location, before, after))
            }
            _ => return Err(UnknownChange::NotKept(show_relative(path))),
        }
    }
    Ok(ChangeSet::new(files).files().to_vec())
}
