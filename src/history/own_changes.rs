//! Sums up what some steps have changed in the project, without what the user did in between.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::compare::still_on_disk;
use crate::conversation::{Stash, UndoRecord, WorktreeId};
use crate::effect::{ChangeSet, FileChange};
use crate::files::{FolderAs, Node};
use crate::stage::with_text;
use crate::text::lines::Lines;
use crate::tree::{Change, Contents, Digest, FileState, Rebased, show_relative};
use crate::workspace::Stashes;
use crate::worktree::Worktree;

/// Why the changes to a path cannot be told.
#[derive(Debug, thiserror::Error)]
pub enum UnknownChange {
    #[error("the changes to {0} rest on an edit of yours in between; commit them with git")]
    Entangled(String),
    #[error("undo has kept no copy of {0}; commit it with git")]
    NotKept(String),
    #[error(
        "a command has popped a stash of yours, so the changes hold your own work; commit them with git"
    )]
    StashPopped,
    #[error(
        "a command has brought in your own work in {0} from a stash; commit the changes with git"
    )]
    StashApplied(String),
    #[error("a part of the changes to {0} cannot be written in its encoding; commit it with git")]
    Unencodable(String),
}

/// Each path goes from its first version to that with all the steps made in it, but for what the user has
/// reverted since. This blocks.
pub fn own_changes(
    record: &UndoRecord,
    project: &Worktree,
) -> Result<Vec<FileChange>, UnknownChange> {
    let own_stashes = stashes_made_in(record)?;
    let (workspace, blobs) = (project.workspace(), project.blobs());
    let users_stashes = workspace
        .repository()
        .and_then(|repository| Stashes::all_but(&own_stashes, repository));
    let changes = record
        .changes()
        .filter(|(place, change)| *place == WorktreeId::Project && change.path.is_relative());
    let stored = |digest: &Digest| blobs.get(digest);
    let mut contents = Contents::over(&stored);
    let mut paths: BTreeMap<&Path, Rebased> = BTreeMap::new();
    for (_, change) in changes {
        if change.moved_from.is_some() {
            return Err(UnknownChange::NotKept(change.shown_path()));
        }
        if let Some(stashes) = &users_stashes
            && brings_in_stash(change, stashes, project)
        {
            return Err(UnknownChange::StashApplied(change.shown_path()));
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
        let node = |state: &FileState| {
            Node::from_state(state, |digest| contents.get(digest))
                .or_else(|| kept_version(path, state, project))
        };
        match (
            workspace.locate_entry(path),
            node(&rebased.present),
            node(&rebased.wanted),
        ) {
            (Some(location), Some(before), Some(after)) => {
                let change = FileChange::new(location, before, after);
                match Node::read_any(workspace.root(), path, FolderAs::Entry) {
                    Ok(present) => files.extend(without_reverted(change, present)?),
                    Err(_) => files.push(change),
                }
            }
            _ => return Err(UnknownChange::NotKept(show_relative(path))),
        }
    }
    Ok(ChangeSet::new(files).files().to_vec())
}

fn kept_version(path: &Path, state: &FileState, project: &Worktree) -> Option<Node> {
    let on_disk = || still_on_disk(path, state, &project.workspace());
    project.blobs().node(state).or_else(on_disk)
}

/// A stash that is applied stays in git's list, so only the files tell of it.
fn brings_in_stash(change: &Change, stashes: &Stashes, project: &Worktree) -> bool {
    let Some(location) = project.workspace().locate_entry(&change.path) else {
        return false;
    };
    if !stashes.has_change_to(location.real()) {
        return false;
    }
    match [&change.before, &change.after].map(|state| kept_version(&change.path, state, project)) {
        [Some(before), Some(after)] => {
            stashes.have_come_in(location.real(), before.bytes(), after.bytes())
        }
        _ => false,
    }
}

/// Fails if a stash has gone that none of the steps has made.
fn stashes_made_in(record: &UndoRecord) -> Result<Vec<&Stash>, UnknownChange> {
    let mut made = Vec::new();
    for change in record
        .operations
        .iter()
        .flat_map(|operation| &operation.git)
    {
        let (before, after) = (&change.before.stashes, &change.after.stashes);
        if before
            .iter()
            .any(|stash| !after.contains(stash) && !made.contains(&stash))
        {
            return Err(UnknownChange::StashPopped);
        }
        made.extend(after.iter().filter(|stash| !before.contains(stash)));
    }
    Ok(made)
}

/// Leaves out each hunk whose lines the file has as they were before it.
fn without_reverted(
    change: FileChange,
    present: Node,
) -> Result<Option<FileChange>, UnknownChange> {
    if present.state() == change.before.state() {
        return Ok(None);
    }
    let is_edited = present != change.after
        && [&change.before, &change.after, &present]
            .iter()
            .all(|node| node.bytes().is_some());
    let since = FileChange::new(change.location.clone(), change.before.clone(), present);
    let (true, Some(own), Some(since)) = (is_edited, change.diff(), since.diff()) else {
        return Ok(Some(change));
    };
    let (hunks, still_changed) = (own.hunks(), since.hunks());
    let are_there = Vec::from_iter(hunks.iter().map(|hunk| {
        still_changed
            .iter()
            .any(|other| other.old.start <= hunk.old.end && hunk.old.start <= other.old.end)
    }));
    if !are_there.contains(&false) {
        return Ok(Some(change));
    }
    let after = with_text(
        &change.after,
        &Arc::new(Lines::new(own.with_only(&hunks, &are_there))),
    )
    .map_err(|_| UnknownChange::Unencodable(change.location.shown().into()))?;
    Ok(Some(FileChange::new(change.location, change.before, after)))
}
