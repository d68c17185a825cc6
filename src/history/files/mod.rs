//! Works out the change set for the files of one worktree. Planning changes none of them.
//!
//! A path that cannot be changed is left out and named, so that it never holds up the undo of the
//! others.

mod areas;
mod change_set;
mod found;
mod left_out;
mod moves;
mod obstacles;
mod path_plan;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use areas::{PartlyLeft, Rule};
pub use found::{BulkPaths, Found};
use left_out::LeftOut;
use moves::PlannedMove;
use path_plan::PathPlan;
use tokio_util::sync::CancellationToken;

use super::account::Account;
use super::error::PlanError;
use super::git::GitPlan;
use super::sources::Sources;
use super::wanted::Purpose;
use crate::conversation::{NotCovered, Uncovered, WorktreeId};
use crate::disk::is_open_for_writing;
use crate::files::Node;
use crate::store::{BlobStore, Keeping, Rank};
use crate::tree::{Area, Conflict, FileState, Rebased, UnreadFile, show_relative};
use crate::workspace::Workspace;

/// What each path is to become.
pub struct FilePlan {
    workspace: Arc<Workspace>,
    worktree: WorktreeId,
    purpose: Purpose,
    /// A folder comes before what is in it. These are planned as if the moves had been made.
    paths: BTreeMap<PathBuf, PathPlan>,
    moves: Vec<PlannedMove>,
    left_out: LeftOut,
    partly_left: PartlyLeft,
    /// Some earlier content is lost, so a file that an undo would replace may be all that is left
    /// of it.
    has_lost_content: bool,
}

impl FilePlan {
    pub fn new(
        found: Found,
        mut rebased: BTreeMap<PathBuf, Rebased>,
        purpose: Purpose,
        sources: &Sources<'_>,
        git: &GitPlan,
    ) -> Self {
        let mut plan = Self {
            workspace: found.workspace,
            worktree: found.worktree,
            purpose,
            paths: BTreeMap::new(),
            moves: found.moves,
            left_out: found.left_out,
            partly_left: PartlyLeft::default(),
            has_lost_content: false,
        };
        for (path, (location, present)) in found.nodes {
            let changing = rebased
                .remove(&path)
                .filter(|rebased| rebased.wanted != rebased.present);
            if let Some(rebased) = changing {
                let rule = areas::rule_for(&path, &rebased, git);
                let wanted = sources
                    .node(&rebased.wanted)
                    .filter(|_| rule != Rule::Skipped);
                if let Some(wanted) = plan.unless_left(&path, rebased.area, rule, wanted) {
                    let is_conflict = match rebased.conflict.filter(|_| rule == Rule::Usual) {
                        // A redo would bring the mode back, so an undo does not ask about that alone.
                        Some(Conflict::Mode) => purpose == Purpose::New,
                        conflict => conflict.is_some(),
                    };
                    plan.paths.insert(
                        path,
                        PathPlan {
                            location,
                            present,
                            wanted,
                            rebased,
                            is_conflict,
                        },
                    );
                }
            }
        }
        plan.paths
            .retain(|path, one| !plan.partly_left.leaves(path, one));
        if plan.worktree == WorktreeId::Project {
            plan.leave_out_unwritable();
        }
        plan
    }

    /// Returns what the path is to hold, or else notes why it stays as it is.
    fn unless_left(
        &mut self,
        path: &Path,
        area: Area,
        rule: Rule,
        wanted: Option<Node>,
    ) -> Option<Node> {
        let folder = area.folder(path).map(Path::to_owned);
        match (rule, wanted, area) {
            (Rule::Skipped, ..) => {}
            (Rule::Outdated, _, Area::Built { .. }) => self.partly_left.built_again.extend(folder),
            (Rule::Outdated, ..) => self.left_out.add(path, "it has changed since"),
            (_, Some(wanted), _) => return Some(wanted),
            (_, None, Area::Built { .. } | Area::Git { .. }) => {
                self.partly_left.without_copies.extend(folder)
            }
            (_, None, Area::Source | Area::Outside) => {
                self.has_lost_content = true;
                self.left_out
                    .add(path, "its earlier content is no longer kept");
            }
        }
        None
    }

    /// The files that a program has open for writing. It would go on writing to the one that an undo
    /// has replaced, and that work would be lost. This blocks.
    pub fn files_in_use(&self) -> Vec<PathBuf> {
        let is_in_use = |plan: &PathPlan| {
            matches!(plan.present, Node::File { .. } | Node::Unread { .. })
                && plan.rebased.area.is_kept_by_hand()
                && is_open_for_writing(plan.location.real()) == Some(true)
        };
        let in_use = self.paths.iter().filter(|(_, plan)| is_in_use(plan));
        in_use.map(|(path, _)| path.clone()).collect()
    }

    pub fn leave(&mut self, path: &Path, why: &str) {
        self.paths.remove(path);
        self.left_out.add(path, why);
    }

    /// The unread files that are to come back from the store, and that no other path gives up.
    pub fn returning_files(&self) -> Vec<UnreadFile> {
        let leaving = self
            .paths
            .values()
            .filter_map(|plan| plan.rebased.present.unread());
        let leaving: foldhash::HashSet<_> = leaving.map(|file| &file.key).collect();
        let returning = self
            .paths
            .values()
            .filter_map(|plan| plan.rebased.wanted.unread());
        returning
            .filter(|file| !leaving.contains(&file.key))
            .cloned()
            .collect()
    }

    /// Whether the plan has had to give this path up. The files in a folder that has to stay may
    /// still change.
    pub fn gives_up(&self, path: &Path) -> bool {
        self.left_out.covers(path) && !self.paths.contains_key(path)
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.moves.is_empty()
    }

    /// Whether the path has this state and is to get another, so that the plan keeps its content.
    pub fn replaces(&self, path: &Path, state: &FileState) -> bool {
        self.paths
            .get(path)
            .is_some_and(|plan| plan.rebased.present == *state)
    }

    /// Returns `None` for a path that stays as it is.
    pub fn wanted(&self, path: &Path) -> Option<&Node> {
        Some(&self.paths.get(path)?.wanted)
    }

    /// Drops the paths that another worktree's plan has given up.
    pub fn give_up_with(&mut self, other: &Self) {
        self.paths.retain(|path, _| !other.gives_up(path));
    }

    /// The paths at which later work is in the way.
    pub fn conflicts(&self) -> Vec<String> {
        self.paths
            .iter()
            .filter(|(_, plan)| plan.is_conflict)
            .map(|(path, _)| show_relative(path))
            .collect()
    }

    pub fn skip_conflicts(&mut self) {
        for (path, _) in self.paths.extract_if(.., |_, plan| plan.is_conflict) {
            self.left_out.add(&path, "it has later edits");
        }
    }

    /// Keeps what is about to be replaced, and leaves out what turns out to be blocked. Returns what
    /// the user is to be told.
    pub fn prepare(
        &mut self,
        blobs: &BlobStore,
        stop: &CancellationToken,
    ) -> Result<Account, PlanError> {
        self.drop_what_lies_in_bulks();
        let without_way_back = self.keep_present_contents(blobs, stop)?;
        let mut used_folders = Vec::new();
        if self.worktree == WorktreeId::Project {
            used_folders = self.keep_used_folders();
            self.leave_out_blocked_moves();
            self.leave_out_what_has_no_folder();
        }

        let mut account = Account::default();
        for PlannedMove { from, to, .. } in &self.moves {
            account.lines.push(format!(
                "moved     {} to {}",
                show_relative(from),
                show_relative(to)
            ));
        }
        let listed = self
            .paths
            .iter()
            .filter(|(_, plan)| plan.rebased.area.is_kept_by_hand());
        for (path, plan) in listed {
            let mut line = plan.describe(path);
            if without_way_back.contains(path) {
                line += " (no room to keep what it held)";
            }
            if self.workspace.hides(plan.location.real()) {
                account.hidden_lines.insert(line.clone());
            }
            if plan.rebased.may_be_users {
                account.unsure_lines.push(line);
            } else {
                account.lines.push(line);
            }
        }
        account.lines.extend(areas::describe_folders(&self.paths));
        for folder in used_folders {
            account.lines.push(format!(
                "left      {}/, which holds other files",
                show_relative(&folder)
            ));
        }
        account.left_out = self.left_out.describe();
        account.left_out.extend(self.partly_left.describe());
        Ok(account)
    }

    /// A bulk comes or goes whole, with whatever else has been done inside it.
    fn drop_what_lies_in_bulks(&mut self) {
        let is_bulk =
            |plan: &PathPlan| plan.rebased.present.is_bulk() || plan.rebased.wanted.is_bulk();
        let bulks = self.paths.iter().filter(|(_, plan)| is_bulk(plan));
        let bulks: BTreeSet<PathBuf> = bulks.map(|(path, _)| path.clone()).collect();
        self.paths.retain(|path, _| {
            !path
                .ancestors()
                .skip(1)
                .any(|folder| bulks.contains(folder))
        });
    }

    /// A new operation fails without room for its way back. An undo goes ahead, and this returns
    /// the paths that it cannot redo. It leaves out only a path whose work would be lost.
    fn keep_present_contents(
        &mut self,
        blobs: &BlobStore,
        stop: &CancellationToken,
    ) -> Result<Vec<PathBuf>, PlanError> {
        let is_new = self.purpose == Purpose::New;
        let mut kept = Vec::new();
        let mut has_bulks = false;
        let mut without_way_back = Vec::new();
        let keys = self
            .paths
            .values()
            .filter_map(|plan| plan.rebased.wanted.unread());
        let moving: foldhash::HashSet<_> = keys.map(|file| file.key.clone()).collect();
        for (path, plan) in &mut self.paths {
            if stop.is_cancelled() {
                return Err(PlanError::Stopped);
            }
            has_bulks |= plan.rebased.present.is_bulk();
            let copy = match &plan.present {
                Node::File { bytes, .. }
                    if is_new || plan.is_conflict || self.worktree != WorktreeId::Project =>
                {
                    blobs.put_replaced(bytes, self.worktree).map(Some)
                }
                Node::File { bytes, .. } => blobs.put_for_redo(bytes).map(Some),
                // A file that only goes to another path can be fetched from there again.
                Node::Unread { file, .. } if moving.contains(&file.key) => Ok(None),
                Node::Unread { .. } => keep_unread(plan, blobs).map(|()| None),
                Node::Bulk(bulk) => blobs.put_bulk(bulk).map(|()| None),
                Node::Absent | Node::Folder { .. } | Node::Link(_) => Ok(None),
            };
            match copy {
                Ok(digest) => kept.extend(digest),
                Err(why) if is_new => {
                    let path = show_relative(path);
                    return Err(PlanError::NoWayBack(Uncovered::Path { path, why }));
                }
                Err(why)
                    if plan.is_conflict
                        || (self.has_lost_content && plan.rebased.area.is_source()) =>
                {
                    self.left_out
                        .add(path, format!("what it holds could not be kept: {why}"));
                }
                Err(_) => without_way_back.push(path.clone()),
            }
            if let Some(bytes) = plan.wanted.bytes()
                && (is_new || plan.rebased.is_merged)
            {
                blobs.put_base(bytes);
            }
        }
        self.drop_left_out();
        blobs.sync(&kept).map_err(PlanError::NotSynced)?;
        if has_bulks {
            blobs.sync_bulks().map_err(PlanError::NotSynced)?;
        }
        Ok(without_way_back)
    }
}

/// The plan then names the copy, from which a landing that fails half way can be taken back.
fn keep_unread(plan: &mut PathPlan, blobs: &BlobStore) -> Result<(), NotCovered> {
    let Node::Unread { file, source } = &plan.present else {
        return Ok(());
    };
    let (keeping, rank) = match plan.rebased.area {
        Area::Built { .. } => (Keeping::ForRedo, Rank::LikelyBuilt),
        _ if plan.is_conflict => (Keeping::ByLink, Rank::History),
        _ => (Keeping::ForRedo, Rank::History),
    };
    blobs.unread.keep(file, source, keeping, rank)?;
    plan.present = blobs.unread.get(file).ok_or(NotCovered::CopyGone)?;
    Ok(())
}
