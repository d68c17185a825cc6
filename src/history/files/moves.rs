//! Works out the moves of things of which there is no copy. Only an undo or a redo has them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::left_out::LeftOut;
use crate::tree::{Delta, FileState, show_relative};

/// A rename that makes one or more moves. Its paths start at the workspace's root.
pub struct PlannedMove {
    pub from: PathBuf,
    pub to: PathBuf,
    /// Before it is moved, the plan changes it where it is now.
    is_changed_first: bool,
}

/// Returns the renames that can be made, and adds the others to `left_out`.
pub fn plan(changes: &Delta, root: &Path, left_out: &mut LeftOut) -> Vec<PlannedMove> {
    let mut moves: Vec<PlannedMove> = Vec::new();
    let mut changed_first: BTreeSet<&Path> = BTreeSet::new();
    for change in changes.iter() {
        let Some(from) = &change.moved_from else {
            changed_first.insert(&change.path);
            continue;
        };
        match moves.iter_mut().find(|earlier| earlier.to == *from) {
            Some(earlier) => earlier.to.clone_from(&change.path),
            None => moves.push(PlannedMove {
                from: from.clone(),
                to: change.path.clone(),
                is_changed_first: has_at_or_below(&changed_first, from),
            }),
        }
    }
    moves.retain(|planned| {
        let is_there = |path: &Path| root.join(path).symlink_metadata().is_ok();
        if planned.from == planned.to || (!is_there(&planned.from) && is_there(&planned.to)) {
            return false;
        }
        let origin = show_relative(&planned.to);
        let why = if !is_there(&planned.from) {
            format!("it came from {origin}, and is gone")
        } else if !is_way_clear(&planned.from, &Delta::default(), root) {
            format!("it came from {origin}, and its folder is no longer one")
        } else if is_there(&planned.to)
            && is_removed_by(changes, &planned.to)
            && !planned.is_changed_first
        {
            // The plan clears the way, and `FilePlan::prepare` checks that it has.
            return true;
        } else if planned.is_changed_first || has_at_or_below(&changed_first, &planned.to) {
            format!("it came from {origin}, and was changed as well")
        } else if is_there(&planned.to) || !is_way_clear(&planned.to, changes, root) {
            format!("it came from {origin}, where something is in the way")
        } else {
            return true;
        };
        left_out.add(&planned.from, why);
        false
    });
    moves
}

fn is_removed_by(changes: &Delta, path: &Path) -> bool {
    let last = changes
        .iter()
        .rfind(|change| change.path == path && change.moved_from.is_none());
    last.is_some_and(|change| change.after == FileState::Absent)
}

fn has_at_or_below(paths: &BTreeSet<&Path>, path: &Path) -> bool {
    paths
        .range(path..)
        .next()
        .is_some_and(|first| first.starts_with(path))
}

/// Whether each folder above the path is one, or is missing and will be made again.
fn is_way_clear(path: &Path, changes: &Delta, root: &Path) -> bool {
    path.ancestors()
        .skip(1)
        .all(|folder| match root.join(folder).symlink_metadata() {
            Ok(found) => found.is_dir(),
            Err(_) => {
                let last = changes.iter().rfind(|change| change.path == folder);
                last.is_none_or(|change| {
                    matches!(change.after, FileState::Folder { .. } | FileState::Absent)
                })
            }
        })
}
