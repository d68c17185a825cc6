//! Works out the change set that reverses recorded changes. Planning touches nothing in the
//! project.
//!
//! A path that cannot go back is left out and named, so that it never holds up the others.

mod left_out;
mod moves;
mod path_plan;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use left_out::LeftOut;
use moves::MoveBack;
use path_plan::{Contents, PathPlan};
use tokio_util::sync::CancellationToken;

use super::blobs::BlobStore;
use super::prepared::{PreparedUndo, UndoSummary};
use crate::conversation::{RecordedChange, show_relative};
use crate::disk;
use crate::effect::{ChangeSet, FileChange, FileIdentity, Move};
use crate::files::Node;
use crate::text::cause;
use crate::workspace::Workspace;

const MAX_FILE_BYTES: u64 = 500_000_000;

/// Why no change at all can be reversed.
#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error("{0} is not a path in the project")]
    NotInProject(String),
    #[error("copies for a redo cannot be stored: {}", cause(.0))]
    NotSynced(std::io::Error),
    #[error("the user stopped it")]
    Stopped,
}

/// What each path is to become.
pub struct UndoPlan {
    workspace: Arc<Workspace>,
    /// A folder comes before what is in it. These are planned as if the moves had been made.
    paths: BTreeMap<PathBuf, PathPlan>,
    moves: Vec<MoveBack>,
    left_out: LeftOut,
    /// Some earlier content is lost, so a file that the undo would replace may be all that is left
    /// of it.
    has_lost_content: bool,
}

impl UndoPlan {
    pub fn new(
        changes: &[RecordedChange],
        workspace: Arc<Workspace>,
        blobs: &BlobStore,
        stop: &CancellationToken,
    ) -> Result<Self, UndoError> {
        let locate = |path: &Path| {
            workspace
                .locate_entry(path)
                .ok_or_else(|| UndoError::NotInProject(show_relative(path)))
        };
        let mut by_path: BTreeMap<&Path, Vec<&RecordedChange>> = BTreeMap::new();
        for change in changes {
            locate(&change.path)?;
            match &change.moved_from {
                Some(origin) => drop(locate(origin)?),
                None => by_path.entry(&change.path).or_default().push(change),
            }
        }
        let mut left_out = LeftOut::default();
        let moves = moves::plan(changes, workspace.root(), &mut left_out);
        by_path.retain(|path, _| !left_out.covers(path));

        let contents = Contents::new(blobs);
        let mut found = Vec::new();
        for (path, changes) in by_path {
            if stop.is_cancelled() {
                return Err(UndoError::Stopped);
            }
            if moves.iter().any(|back| path.starts_with(&back.from)) {
                found.push((path, Node::Absent, changes));
                continue;
            }
            match Node::read_below(workspace.root(), path, "it", MAX_FILE_BYTES) {
                Ok(present) => {
                    contents.add(&present);
                    found.push((path, present, changes));
                }
                Err(error) => left_out.add(path, error.without_advice()),
            }
        }

        let mut paths = BTreeMap::new();
        let mut has_lost_content = false;
        for (path, present, changes) in found {
            if stop.is_cancelled() {
                return Err(UndoError::Stopped);
            }
            match PathPlan::new(locate(path)?, present, &changes, &contents) {
                Some(plan) if plan.present == plan.wanted => {}
                Some(plan) => drop(paths.insert(path.into(), plan)),
                None => {
                    has_lost_content = true;
                    left_out.add(path, "its earlier content is no longer kept");
                }
            }
        }
        let mut plan = Self {
            workspace,
            paths,
            moves,
            left_out,
            has_lost_content,
        };
        plan.leave_out_unwritable();
        Ok(plan)
    }

    /// The paths at which later work is in the way.
    pub fn conflicts(&self) -> Vec<String> {
        self.paths
            .iter()
            .filter(|(_, plan)| plan.conflict)
            .map(|(path, _)| show_relative(path))
            .collect()
    }

    pub fn skip_conflicts(&mut self) {
        for (path, _) in self.paths.extract_if(.., |_, plan| plan.conflict) {
            self.left_out.add(&path, "it has later edits");
        }
    }

    /// Keeps what is about to be replaced, and makes the change set.
    pub fn prepare(
        mut self,
        blobs: &BlobStore,
        stop: &CancellationToken,
    ) -> Result<PreparedUndo, UndoError> {
        let without_redo = self.keep_for_redo(blobs, stop)?;
        let left = self.leave_used_folders();
        self.leave_out_blocked_moves();
        self.leave_out_what_has_no_folder();

        let mut recorded = Vec::new();
        let mut lines = Vec::new();
        // The record has the order in which the changes are made.
        let clears_the_way = |(path, _): &(&PathBuf, &PathPlan)| {
            self.moves.iter().any(|back| path.starts_with(&back.to))
        };
        let (before_moves, after_moves): (Vec<_>, Vec<_>) =
            self.paths.iter().partition(clears_the_way);
        recorded.extend(
            before_moves
                .into_iter()
                .map(|(path, plan)| plan.recorded(path)),
        );
        for MoveBack { from, to, .. } in &self.moves {
            lines.push(format!(
                "moved     {} to {}",
                show_relative(from),
                show_relative(to)
            ));
            recorded.push(RecordedChange::of_move(from.clone(), to.clone()));
        }
        recorded.extend(
            after_moves
                .into_iter()
                .map(|(path, plan)| plan.recorded(path)),
        );
        let mut command_lines = Vec::new();
        for (path, plan) in &self.paths {
            let remark = if without_redo.contains(path) {
                " (no room to keep what it held)"
            } else {
                ""
            };
            let list = if plan.by_command {
                &mut command_lines
            } else {
                &mut lines
            };
            list.push(plan.describe(path) + remark);
        }
        lines.extend(left.iter().map(|folder| {
            format!(
                "left      {}/, which holds other files",
                show_relative(folder)
            )
        }));
        let left_out = self
            .left_out
            .iter()
            .map(|(path, why)| format!("{} ({why})", show_relative(path)))
            .collect();
        Ok(PreparedUndo {
            changes: self.change_set(),
            summary: UndoSummary {
                recorded,
                lines,
                command_lines,
                left_out,
            },
        })
    }

    fn leave_out_unwritable(&mut self) {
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
        let stuck = self
            .moves
            .extract_if(.., |back| !can_change(&back.from) || !can_change(&back.to));
        unwritable.extend(stuck.map(|back| back.from));
        for path in unwritable {
            self.paths.remove(&path);
            self.left_out.add(&path, "a folder is read-only");
        }
    }

    /// Returns the paths that go back although there is no room for their present content. One that
    /// holds work which would then be lost is left out instead.
    fn keep_for_redo(
        &mut self,
        blobs: &BlobStore,
        stop: &CancellationToken,
    ) -> Result<Vec<PathBuf>, UndoError> {
        let mut kept = Vec::new();
        let mut without_redo = Vec::new();
        for (path, plan) in &self.paths {
            if stop.is_cancelled() {
                return Err(UndoError::Stopped);
            }
            let Some(bytes) = plan.present.bytes() else {
                continue;
            };
            let copy = if plan.conflict {
                blobs.put_history(bytes)
            } else {
                blobs.put_for_redo(bytes)
            };
            match copy {
                Ok(digest) => kept.push(digest),
                Err(error) if plan.conflict || self.has_lost_content => {
                    self.left_out
                        .add(path, format!("what it holds could not be kept: {error}"));
                }
                Err(_) => without_redo.push(path.clone()),
            }
            if let (Some(bytes), true) = (plan.wanted.bytes(), plan.merged) {
                blobs.put_base(bytes);
            }
        }
        for (path, _) in self.left_out.iter() {
            self.paths.remove(path);
        }
        blobs.sync(&kept).map_err(UndoError::NotSynced)?;
        Ok(without_redo)
    }

    /// A folder stays if anything else has been put in it. Returns those that stay.
    fn leave_used_folders(&mut self) -> Vec<PathBuf> {
        let going = self
            .paths
            .iter()
            .filter(|(_, plan)| plan.present.is_folder() && !plan.wanted.is_folder());
        let deepest_first: Vec<PathBuf> = going.map(|(path, _)| path.clone()).rev().collect();
        let mut left = Vec::new();
        for folder in deepest_first {
            if !self.empties(&folder) {
                self.paths.remove(&folder);
                left.push(folder);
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
                None => self.moves.iter().any(|back| back.from == path),
            })
    }

    /// What has been moved stays where it is if its old path is not going to be free.
    fn leave_out_blocked_moves(&mut self) {
        let root = self.workspace.root();
        let is_blocked = |back: &mut MoveBack| match self.paths.get(&back.to) {
            Some(plan) => plan.wanted != Node::Absent,
            None => root.join(&back.to).symlink_metadata().is_ok(),
        };
        let blocked: Vec<MoveBack> = self.moves.extract_if(.., is_blocked).collect();
        for MoveBack { from, to, .. } in blocked {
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
    fn leave_out_what_has_no_folder(&mut self) {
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

    fn change_set(&self) -> ChangeSet {
        let mut written_in_place = HashMap::default();
        let mut files = Vec::new();
        for plan in self.paths.values() {
            let mut change = FileChange::new(
                plan.location.clone(),
                plan.present.clone(),
                plan.wanted.clone(),
            );
            if let Some(relinking) = &plan.relinking {
                change.identity = self.identity(plan, relinking.twin_after.as_deref());
            } else if plan.present.bytes().is_some()
                && plan.wanted.bytes().is_some()
                && let Some(file) = disk::hard_link_identity(plan.location.real())
            {
                // One write reaches all the names of a file.
                match written_in_place.get(&file) {
                    None => drop(written_in_place.insert(file, &plan.wanted)),
                    Some(&wanted) if *wanted == plan.wanted => continue,
                    Some(_) => change.identity = FileIdentity::New,
                }
            }
            files.push(change);
        }
        let real = |path: &Path| self.workspace.root().join(path);
        let moves = self.moves.iter().map(|back| Move {
            from: real(&back.from),
            to: real(&back.to),
        });
        ChangeSet::new(files).with_moves(moves.collect())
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
                        .relinking
                        .as_ref()
                        .is_none_or(|other| other.twin_after.is_none())
            }
            None => Node::read_below(root, twin, "", MAX_FILE_BYTES)
                .is_ok_and(|found| found == plan.wanted),
        };
        if holds_the_same {
            FileIdentity::SharedWith(root.join(twin))
        } else {
            FileIdentity::New
        }
    }
}
