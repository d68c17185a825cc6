//! Puts the changes that an operation keeps in a list back among its others.

use super::git::{GitFiles, GitPlan};
use crate::conversation::Operation;
use crate::files::{Node, list_below};
use crate::recording::load_list;
use crate::tree::{Area, Change, FileState};
use crate::worktree::Worktree;

/// Returns the places of the lists that are no longer kept.
pub fn expand(operations: &mut Vec<Operation>, git: &GitPlan, project: &Worktree) -> Vec<String> {
    let mut lost = Vec::new();
    for (index, operation) in operations.iter_mut().enumerate() {
        if let Some(list) = operation.list.take() {
            match load_list(&list, project.blobs()) {
                Some(delta) => operation.project.0.extend(delta.0),
                None => lost.extend(list.places),
            }
        }
        let is_past_users_work = |change: &Change| {
            let files = change
                .area
                .folder(&change.path)
                .map(|folder| git.files_of(folder));
            matches!(files, Some(GitFiles::All { operations, .. }) if index >= operations)
        };
        operation
            .project
            .0
            .retain(|change| !is_past_users_work(change));
    }
    let removals = removals_of_repositories(git, project);
    if !removals.project.is_empty() {
        operations.push(removals);
    }
    lost
}

/// Git adds files that no change names whenever it is used. They must not stay as half a repository.
fn removals_of_repositories(git: &GitPlan, project: &Worktree) -> Operation {
    let workspace = project.workspace();
    let mut removals = Operation::default();
    for folder in git
        .removed_folders()
        .filter_map(|folder| workspace.locate_entry(folder))
    {
        let top = folder.real();
        for (real, stamp) in list_below(top, usize::MAX).unwrap_or_default() {
            let present = match stamp.kind.is_file() {
                true => FileState::Unread(stamp.as_unread()),
                false => Node::read(&real, "", 0)
                    .map(|node| node.state())
                    .unwrap_or_default(),
            };
            removals.project.push(Change {
                area: Area::Git {
                    depth: real.iter().count() - top.iter().count(),
                },
                ..Change::new(workspace.recorded_path(&real), present, FileState::Absent)
            });
        }
    }
    removals
}
