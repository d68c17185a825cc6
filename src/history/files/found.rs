//! Reads what a worktree holds at the paths that a plan is about.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use tokio_util::sync::CancellationToken;

use super::left_out::LeftOut;
use super::moves::{self, PlannedMove};
use crate::conversation::WorktreeId;
use crate::files::{FileStamp, FolderAs, Node, is_behind_link};
use crate::history::error::PlanError;
use crate::tree::{Change, Delta, FileState, show_relative};
use crate::workspace::{Location, Workspace};

/// The present state of some paths of one worktree.
pub struct Found {
    pub(super) workspace: Arc<Workspace>,
    pub(super) worktree: WorktreeId,
    pub(super) nodes: BTreeMap<PathBuf, (Location, Node)>,
    pub(super) moves: Vec<PlannedMove>,
    pub(super) left_out: LeftOut,
}

impl Found {
    /// `workspace` is the project's, which names the paths of a stage too.
    pub fn nothing_in(worktree: WorktreeId, workspace: Arc<Workspace>) -> Self {
        Self {
            worktree,
            workspace,
            nodes: BTreeMap::new(),
            moves: Vec::new(),
            left_out: LeftOut::default(),
        }
    }

    /// Reads each path of the project that these changes name.
    pub fn read(
        changes: &Delta,
        workspace: Arc<Workspace>,
        stop: &CancellationToken,
    ) -> Result<Self, PlanError> {
        let mut found = Self::nothing_in(WorktreeId::Project, Arc::clone(&workspace));
        let mut paths = BTreeSet::new();
        let bulks = BulkPaths::of(changes.iter());
        let unread = UnreadPaths::of(changes);
        for change in changes.iter() {
            found.locate(&change.path)?;
            if let Some(from) = &change.moved_from {
                found.locate(from)?;
            } else {
                paths.insert(&change.path);
            }
        }
        found.moves = moves::plan(changes, workspace.root(), &mut found.left_out);
        paths.retain(|path| !found.left_out.covers(path));
        let paths = Vec::from_iter(paths);
        let read = |path: &&PathBuf| {
            let is_moved_away = found
                .moves
                .iter()
                .any(|planned| path.starts_with(&planned.from));
            if is_moved_away || stop.is_cancelled() {
                return Ok(Node::Absent);
            }
            match unread.node_at(workspace.root(), path) {
                Some(node) => Ok(node),
                None => Node::read_any(workspace.root(), path, bulks.folder_as(path)),
            }
        };
        let nodes = crate::in_parallel(&paths, read);
        if stop.is_cancelled() {
            return Err(PlanError::Stopped);
        }
        for (path, node) in paths.into_iter().zip(nodes) {
            found.add(path, node)?;
        }
        Ok(found)
    }

    /// A path that could not be read is left out, for the reason that is given.
    pub fn add(&mut self, path: &Path, node: Result<Node, String>) -> Result<(), PlanError> {
        let location = self.locate(path)?;
        match node {
            Ok(node) => {
                self.nodes.insert(path.into(), (location, node));
            }
            Err(why) => self.left_out.add(path, why),
        }
        Ok(())
    }

    pub fn nodes(&self) -> impl Iterator<Item = (&PathBuf, &Node)> {
        self.nodes.iter().map(|(path, (_, node))| (path, node))
    }

    /// A damaged record could name any path, so each is checked.
    pub fn locate(&self, path: &Path) -> Result<Location, PlanError> {
        let location = self.workspace.locate_entry(path);
        location.ok_or_else(|| PlanError::NotInProject(show_relative(path)))
    }
}

/// The paths at which some change has a bulk, so that a folder there is read as one.
pub struct BulkPaths<'a>(BTreeSet<&'a Path>);

impl<'a> BulkPaths<'a> {
    pub fn of(changes: impl Iterator<Item = &'a Change>) -> Self {
        let with_bulk = changes.filter(|change| change.before.is_bulk() || change.after.is_bulk());
        Self(with_bulk.map(|change| change.path.as_path()).collect())
    }

    pub fn folder_as(&self, path: &Path) -> FolderAs {
        if self.0.contains(path) {
            FolderAs::Bulk
        } else {
            FolderAs::Entry
        }
    }
}

/// The states that changes give each path whose file may have to stay unread.
struct UnreadPaths<'a>(HashMap<&'a Path, Vec<&'a FileState>>);

impl<'a> UnreadPaths<'a> {
    fn of(changes: &'a Delta) -> Self {
        let mut states: HashMap<&Path, Vec<_>> = HashMap::default();
        for change in changes.iter() {
            states
                .entry(&change.path)
                .or_default()
                .extend([&change.before, &change.after]);
        }
        states.retain(|_, states| states.iter().any(|state| state.unread().is_some()));
        Self(states)
    }

    /// Returns `None` for a path that has to be read.
    fn node_at(&self, root: &Path, path: &Path) -> Option<Node> {
        let states = self.0.get(path)?;
        let source = root.join(path);
        let stamp = FileStamp::at(&source)
            .filter(|stamp| stamp.kind.is_file() && !is_behind_link(root, path))?;
        let mut file = stamp.as_unread();
        let mut known = states.iter().filter_map(|state| state.unread());
        match known.find(|known| known.has_same_content(&file)) {
            // It may be a copy that an undo has put here, and the changes know it by its first key.
            Some(known) => file.key = known.key.clone(),
            None if states.iter().any(|state| state.digest().is_some()) => return None,
            None => {}
        }
        Some(Node::Unread { file, source })
    }
}
