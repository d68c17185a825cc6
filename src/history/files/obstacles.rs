//! Leaves out of a plan what the disk would refuse, since one such path would fail all the others.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::FilePlan;
use super::moves::PlannedMove;
use crate::disk;
use crate::files::Node;
use crate::tree::{FileState, show_relative};

impl FilePlan {
    pub(super) fn leave_out_unwritable(&mut self) {
        let root = self.workspace.root();
        let is_open = |folder: &Path| {
            let existing = self.existing_folder(folder).unwrap_or(Path::new(""));
            self.paths.contains_key(existing) || disk::may_write_in(&root.join(existing))
        };
        let can_move = |path: &Path| path.parent().is_some_and(is_open);
        // A folder of the user's own is made writable for the time being, except for a move.
        let mut closed = self.folders_of_paths();
        closed.retain(|folder| {
            !is_open(folder)
                && !self
                    .existing_folder(folder)
                    .is_some_and(|existing| disk::is_owned(&root.join(existing)))
        });
        let in_closed = self
            .paths
            .keys()
            .filter(|path| path.parent().is_some_and(|folder| closed.contains(folder)));
        let mut unwritable: Vec<PathBuf> = in_closed.cloned().collect();
        let is_stuck = |planned: &&PlannedMove| !can_move(&planned.from) || !can_move(&planned.to);
        unwritable.extend(
            self.moves
                .iter()
                .filter(is_stuck)
                .map(|planned| planned.from.clone()),
        );
        self.moves
            .retain(|planned| !unwritable.contains(&planned.from));
        for path in unwritable {
            self.paths.remove(&path);
            self.left_out.add(&path, "a folder is read-only");
        }
    }

    pub(super) fn folders_of_paths(&self) -> BTreeSet<&Path> {
        self.paths.keys().filter_map(|path| path.parent()).collect()
    }

    /// The folder itself if it is there, and else the nearest one above it.
    pub(super) fn existing_folder<'a>(&self, folder: &'a Path) -> Option<&'a Path> {
        folder
            .ancestors()
            .find(|folder| self.workspace.root().join(folder).is_dir())
    }

    /// In a stage, nothing can be put below a staged file, and a folder with staged files in it stays.
    /// `staged` has what each changed path of the stage holds now.
    pub fn leave_out_what_the_stage_blocks(&mut self, mut staged: BTreeMap<PathBuf, FileState>) {
        for (path, plan) in &self.paths {
            staged.insert(path.clone(), plan.rebased.wanted.clone());
        }
        staged.retain(|_, state| *state != FileState::Absent);
        let mut kept_folders = Vec::new();
        for (path, plan) in &self.paths {
            let is_no_folder = |folder: &&Path| {
                staged
                    .get(*folder)
                    .is_some_and(|state| !state.is_folder() && !state.is_bulk())
            };
            let mut later =
                staged.range::<Path, _>((Bound::Excluded(path.as_path()), Bound::Unbounded));
            let holds_files = later
                .next()
                .is_some_and(|(inside, _)| inside.starts_with(path));
            if plan.wanted != Node::Absent
                && let Some(folder) = path.ancestors().skip(1).find(is_no_folder)
            {
                if !self.paths.contains_key(folder) {
                    self.left_out.add(
                        path,
                        format!("{} is no longer a folder", show_relative(folder)),
                    );
                }
            } else if plan.present.is_folder() && !plan.wanted.is_folder() && holds_files {
                kept_folders.push(path.clone());
            }
        }
        for folder in kept_folders {
            if self
                .paths
                .remove(&folder)
                .is_some_and(|plan| plan.wanted != Node::Absent)
            {
                self.left_out
                    .add(&folder, "it is a folder that holds other files");
            }
        }
        self.drop_left_out();
    }

    pub(super) fn drop_left_out(&mut self) {
        for (path, _) in self.left_out.iter() {
            self.paths.remove(path);
        }
    }

    /// A folder stays if anything else has been put in it. Returns those that were only to be removed.
    pub(super) fn keep_used_folders(&mut self) -> Vec<PathBuf> {
        let going = self
            .paths
            .iter()
            .filter(|(_, plan)| plan.present.is_folder() && !plan.wanted.is_folder());
        let deepest_first: Vec<PathBuf> = going.map(|(path, _)| path.clone()).rev().collect();
        let mut left = Vec::new();
        for folder in deepest_first {
            if self.empties(&folder) {
                continue;
            }
            match self.paths.remove(&folder) {
                Some(plan) if plan.wanted != Node::Absent => self
                    .left_out
                    .add(&folder, "it is a folder that holds other files"),
                Some(plan) if !plan.rebased.area.is_source() => {}
                _ => left.push(folder),
            }
        }
        left
    }

    fn empties(&self, folder: &Path) -> bool {
        let Ok(entries) = self.workspace.root().join(folder).read_dir() else {
            return false;
        };
        entries
            .flatten()
            .map(|entry| folder.join(entry.file_name()))
            .all(|path| match self.paths.get(&path) {
                Some(plan) => plan.wanted == Node::Absent,
                None => self.moves.iter().any(|planned| planned.from == path),
            })
    }

    /// What has been moved stays where it is if its old path is not going to be free.
    pub(super) fn leave_out_blocked_moves(&mut self) {
        let root = self.workspace.root();
        let is_blocked = |planned: &mut PlannedMove| match self.paths.get(&planned.to) {
            Some(plan) => plan.wanted != Node::Absent,
            None => root.join(&planned.to).symlink_metadata().is_ok(),
        };
        let blocked: Vec<PlannedMove> = self.moves.extract_if(.., is_blocked).collect();
        for PlannedMove { from, to, .. } in blocked {
            // The folders above it cannot go either, and nothing can take its place.
            self.paths
                .retain(|path, _| !from.starts_with(path) && !path.starts_with(&from));
            self.left_out.add(
                &from,
                format!(
                    "it came from {}, where something is in the way",
                    show_relative(&to)
                ),
            );
        }
    }

    /// Nothing can be put where a file or a link will stand in the place of a folder.
    pub(super) fn leave_out_what_has_no_folder(&mut self) {
        let is_in_the_way = |folder: &&Path| match self.paths.get(*folder) {
            Some(plan) => matches!(plan.wanted, Node::File { .. } | Node::Link(_)),
            None => self
                .workspace
                .root()
                .join(folder)
                .symlink_metadata()
                .is_ok_and(|found| !found.is_dir()),
        };
        for (path, _) in self
            .paths
            .iter()
            .filter(|(_, plan)| plan.wanted != Node::Absent)
        {
            // The outermost is named, since all below a link would look like a folder's content.
            if let Some(folder) = path.ancestors().skip(1).filter(is_in_the_way).last()
                && !self.will_be_folder_above(folder)
            {
                self.left_out.add(
                    path,
                    format!("{} is no longer a folder", show_relative(folder)),
                );
            }
        }
        self.drop_left_out();
    }

    /// Whether a link above this path gives way to a folder, so that what is seen through it now
    /// does not count.
    fn will_be_folder_above(&self, path: &Path) -> bool {
        let mut above = path
            .ancestors()
            .skip(1)
            .filter_map(|folder| self.paths.get(folder));
        !self.paths.contains_key(path) && above.any(|plan| !plan.present.is_folder())
    }
}
