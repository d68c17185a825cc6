//! Works out how to take back the moves of things of which there is no copy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::left_out::LeftOut;
use crate::conversation::{FileState, RecordedChange, show_relative};

/// A rename that takes back one or more moves. Its paths start at the workspace's root.
pub struct MoveBack {
    pub from: PathBuf,
    pub to: PathBuf,
    /// Later changes were made to it where it is now, and the plan takes those back there.
    is_changed_since: bool,
}

/// Returns the renames that can be made, and adds the others to `left_out`.
pub fn plan(changes: &[RecordedChange], root: &Path, left_out: &mut LeftOut) -> Vec<MoveBack> {
    let mut moves: Vec<MoveBack> = Vec::new();
    let mut changed_later: BTreeSet<&Path> = BTreeSet::new();
    for change in changes.iter().rev() {
        let Some(origin) = &change.moved_from else {
            changed_later.insert(&change.path);
            continue;
        };
        let is_changed_since = has_at_or_below(&changed_later, &change.path);
        match moves.iter_mut().find(|later| later.to == change.path) {
            Some(later) => later.to.clone_from(origin),
            None => moves.push(MoveBack {
                from: change.path.clone(),
                to: origin.clone(),
                is_changed_since,
            }),
        }
    }
    moves.retain(|back| {
        let is_there = |path: &Path| root.join(path).symlink_metadata().is_ok();
        if back.from == back.to || (!is_there(&back.from) && is_there(&back.to)) {
            return false;
        }
        let origin = show_relative(&back.to);
        let why = if !is_there(&back.from) {
            format!("it came from {origin}, and is gone")
        } else if !is_way_clear(&back.from, &[], root) {
            format!("it came from {origin}, and its folder is no longer one")
        } else if is_there(&back.to) && is_made_by(changes, &back.to) && !back.is_changed_since {
            // The plan clears the way, and `UndoPlan::prepare` checks that it has.
            return true;
        } else if back.is_changed_since || has_at_or_below(&changed_later, &back.to) {
            format!("it came from {origin}, and was changed as well")
        } else if is_there(&back.to) || !is_way_clear(&back.to, changes, root) {
            format!("it came from {origin}, where something is in the way")
        } else {
            return true;
        };
        left_out.add(&back.from, why);
        false
    });
    moves
}

fn is_made_by(changes: &[RecordedChange], path: &Path) -> bool {
    let first = changes
        .iter()
        .find(|change| change.path == path && change.moved_from.is_none());
    first.is_some_and(|change| change.before == FileState::Absent)
}

fn has_at_or_below(paths: &BTreeSet<&Path>, path: &Path) -> bool {
    paths
        .range(path..)
        .next()
        .is_some_and(|first| first.starts_with(path))
}

/// Whether each folder above the path is one, or is missing and will be made again.
fn is_way_clear(path: &Path, changes: &[RecordedChange], root: &Path) -> bool {
    path.ancestors()
        .skip(1)
        .all(|folder| match root.join(folder).symlink_metadata() {
            Ok(found) => found.is_dir(),
            Err(_) => {
                let first = changes.iter().find(|change| change.path == folder);
                first.is_none_or(|change| {
                    matches!(change.before, FileState::Folder { .. } | FileState::Absent)
                })
            }
        })
}
