//! Sums up recorded changes for a review, as `/diff` shows them.

use std::collections::BTreeMap;
use std::path::Path;

use crate::effect::{ChangeSet, FileChange, FileDiff};
use crate::files::{FolderAs, Node};
use crate::store::BlobStore;
use crate::tree::{Change, Contents, Digest, FileState, Rebased, show_relative};
use crate::workspace::Workspace;

/// Compares each path before the first of these changes with itself after them all, but without what
/// the user has saved in between. They all have to be of one worktree.
pub fn compare(changes: &[&Change], workspace: &Workspace, blobs: &BlobStore) -> Vec<FileDiff> {
    let stored = |digest: &Digest| blobs.get(digest);
    let mut contents = Contents::over(&stored);
    let mut paths: BTreeMap<&Path, Rebased> = BTreeMap::new();
    for change in changes {
        if change.is_same_file || !change.area.is_source() {
            continue;
        }
        let rebased = paths
            .entry(&change.path)
            .or_insert_with(|| Rebased::new(change.before.clone()));
        rebased.add(change, &mut contents);
    }
    let has_content =
        |state: &FileState| !matches!(state, FileState::Absent | FileState::Folder { .. });
    let mut kept = Vec::new();
    let mut diffs = Vec::new();
    for (path, rebased) in &paths {
        let (before, after) = (&rebased.present, &rebased.wanted);
        if before == after || !(has_content(before) || has_content(after)) {
            continue;
        }
        if before.unread().is_some() || after.unread().is_some() {
            let label = match (before, after) {
                (FileState::Absent, _) => "new",
                (_, FileState::Absent) => "deleted",
                _ => "changed",
            };
            diffs.push(FileDiff {
                path: show_relative(path),
                label: label.into(),
                diff: None,
            });
            continue;
        }
        match (
            workspace.locate_entry(path),
            blobs.node(before),
            Node::from_state(after, |digest| contents.get(digest))
                .or_else(|| blobs.node(after))
                .or_else(|| still_on_disk(path, after, workspace)),
        ) {
            (Some(location), Some(before), Some(after)) => {
                kept.push(FileChange::new(location, before, after))
            }
            _ => diffs.push(FileDiff {
                path: show_relative(path),
                label: "no longer kept".into(),
                diff: None,
            }),
        }
    }
    for change in changes {
        if let Some(from) = &change.moved_from {
            diffs.push(FileDiff {
                path: change.shown_path(),
                label: format!("moved from {}", show_relative(from)),
                diff: None,
            });
        }
    }
    diffs.extend(ChangeSet::new(kept).diffs());
    diffs.sort_by(|a, b| a.path.cmp(&b.path));
    diffs
}

/// Of the many files that one command may make, only the first are kept in the store.
pub(super) fn still_on_disk(path: &Path, state: &FileState, workspace: &Workspace) -> Option<Node> {
    let node = Node::read_any(workspace.root(), path, FolderAs::Entry).ok()?;
    (node.state() == *state).then_some(node)
}
