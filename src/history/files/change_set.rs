//! Turns a plan into what is written, and into what is stored of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::FilePlan;
use super::path_plan::PathPlan;
use crate::conversation::WorktreeId;
use crate::disk;
use crate::effect::{ChangeSet, FileChange, FileIdentity, Move};
use crate::files::{FolderAs, Node, missing_folders};
use crate::history::wanted::Purpose;
use crate::tree::{Change, Delta, FileState};

impl FilePlan {
    /// The changes as they are stored, in the order in which they are made.
    pub fn delta(&self) -> Delta {
        let changes = self
            .paths
            .iter()
            .map(|(path, plan)| plan.rebased.as_change(path));
        let clears_the_way = |change: &Change| {
            self.moves
                .iter()
                .any(|planned| change.path.starts_with(&planned.to))
        };
        let (before_moves, after_moves): (Vec<_>, Vec<_>) = changes.partition(clears_the_way);
        let moves = self
            .moves
            .iter()
            .map(|planned| Change::of_move(planned.from.clone(), planned.to.clone()));
        Delta(
            [
                self.folders_on_the_way(),
                before_moves,
                moves.collect(),
                after_moves,
            ]
            .concat(),
        )
    }

    /// A write makes the folders that its file lacks, so the way back has to remove them.
    fn folders_on_the_way(&self) -> Vec<Change> {
        let written = self
            .paths
            .values()
            .filter(|plan| plan.wanted != Node::Absent && self.worktree == WorktreeId::Project);
        let folders: BTreeSet<PathBuf> = written
            .flat_map(|plan| missing_folders(plan.location.real()))
            .map(|folder| self.workspace.recorded_path(folder))
            .filter(|folder| !self.paths.contains_key(folder))
            .filter(|folder| {
                !self
                    .moves
                    .iter()
                    .any(|planned| folder.starts_with(&planned.to))
            })
            .collect();
        let made =
            |folder| Change::new(folder, FileState::Absent, FileState::Folder { mode: None });
        folders.into_iter().map(made).collect()
    }

    pub fn change_set(&self) -> ChangeSet {
        let mut written_in_place = HashMap::default();
        let mut files = Vec::new();
        for plan in self.paths.values() {
            let mut change = FileChange::new(
                plan.location.clone(),
                plan.present.clone(),
                plan.wanted.clone(),
            );
            if let Some(relinking) = &plan.rebased.relinking {
                change.identity = self.identity(plan, relinking.twin_after.as_deref());
            } else if plan.present.bytes().is_some()
                && plan.wanted.bytes().is_some()
                && let Some(file) = disk::hard_link_identity(plan.location.real())
            {
                // One write reaches all the names of a file. An apply changes only those that it has shown.
                match written_in_place.get(&file) {
                    _ if self.purpose == Purpose::New => change.identity = FileIdentity::New,
                    None => {
                        written_in_place.insert(file, &plan.wanted);
                    }
                    Some(&wanted) if *wanted == plan.wanted => continue,
                    Some(_) => change.identity = FileIdentity::New,
                }
            }
            files.push(change);
        }
        files.extend(self.read_only_folders());
        let real = |path: &Path| self.workspace.root().join(path);
        let moves = self.moves.iter().map(|planned| Move {
            from: real(&planned.from),
            to: real(&planned.to),
        });
        ChangeSet::new(files).with_moves(moves.collect())
    }

    /// Each of these changes does nothing, and has the transaction open its folder for the time being.
    fn read_only_folders(&self) -> Vec<FileChange> {
        let above = self
            .folders_of_paths()
            .into_iter()
            .filter_map(|folder| self.existing_folder(folder));
        let folders: BTreeSet<&Path> = above
            .filter(|folder| !self.paths.contains_key(*folder))
            .collect();
        let as_change = |folder: &Path| {
            let location = self.workspace.locate_entry(folder)?;
            let node = Node::read(location.real(), "", 0).ok()?;
            let is_closed = node.is_folder() && !disk::may_write_in(location.real());
            is_closed.then(|| FileChange::new(location, node.clone(), node))
        };
        folders.into_iter().filter_map(as_change).collect()
    }

    /// A path is linked to its twin again only if that will hold the same.
    fn identity(&self, plan: &PathPlan, twin: Option<&Path>) -> FileIdentity {
        let Some(twin) = twin.filter(|twin| self.workspace.locate_entry(twin).is_some()) else {
            return FileIdentity::New;
        };
        let root = self.workspace.root();
        let holds_the_same = match self.paths.get(twin) {
            Some(other) => {
                other.wanted == plan.wanted
                    && other
                        .rebased
                        .relinking
                        .as_ref()
                        .is_none_or(|other| other.twin_after.is_none())
            }
            None => {
                Node::read_any(root, twin, FolderAs::Entry).is_ok_and(|found| found == plan.wanted)
            }
        };
        if holds_the_same {
            FileIdentity::SharedWith(root.join(twin))
        } else {
            FileIdentity::New
        }
    }
}
