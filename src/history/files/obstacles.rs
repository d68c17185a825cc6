//! Leaves out of a plan what the disk would refuse, since one such path would fail all the others.

use std::path::{Path, PathBuf};

use super::FilePlan;
use super::moves::PlannedMove;
use crate::disk;
use crate::files::Node;
use crate::tree::show_relative;

impl FilePlan {
    pub(super) fn leave_out_unwritable(&mut self) {
        let root = self.workspace.root();
        // A folder that is itself to change is made writable for the time being.
        let can_change = |path: &Path| {
            let folder = path
                .ancestors()
                .skip(1)
                .find(|folder| root.join(folder).is_dir())
                .unwrap_or(Path::new(""));
            self.paths.contains_key(folder) || disk::may_write_in(&root.join(folder))
        };
        let mut unwritable: Vec<PathBuf> = self
            .paths
            .keys()
            .filter(|path| !can_change(path))
            .cloned()
            .collect();
        let stuck = self.moves.extract_if(.., |planned| {
            !can_change(&planned.from) || !can_change(&planned.to)
        });
        unwritable.extend(stuck.map(|planned| planned.from));
        for path in unwritable {
            self.paths.remove(&path);
            self.left_out.add(&path, "a folder is read-only");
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
        for (path, _) in self.left_out.iter() {
            self.paths.remove(path);
        }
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
