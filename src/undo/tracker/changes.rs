//! Compares a workspace after a command with its inventory from before.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::git::{GitIndex, GitObjects};
use super::inventory::{Baseline, Inventory, Item, Source};
use super::scan::TrackContext;
use super::stamp::{FileStamp, clock_tick};
use crate::conversation::{FileState, RecordedChange, UndoRecord};
use crate::files::Node;
use crate::text::cause;

/// Why the change of one path cannot be undone.
#[derive(Debug, thiserror::Error)]
enum NotCovered {
    #[error("it was ignored or elsewhere before")]
    NotTracked,
    #[error("it may hold what {} held, of which there is no copy", .0.display())]
    MayHoldOnlyCopy(PathBuf),
    #[error("{0}")]
    NotCopied(String),
    #[error("git no longer has its earlier content")]
    GoneFromGit,
    #[error("its copy is gone")]
    CopyGone,
    #[error("it is too large, or unreadable")]
    Unreadable,
    #[error("{}", cause(.0))]
    NoRoom(io::Error),
}

/// Records what has changed since the baseline. Returns `None` if the workspace has grown too
/// large.
pub fn since(
    baseline: &Baseline,
    inventory: &Inventory,
    context: &TrackContext,
) -> Option<UndoRecord> {
    let is_unchanged = |item: &Item, stamp: &FileStamp| match item.source {
        Source::Known(FileState::Folder) => stamp.kind.is_dir(),
        Source::Nowhere(_) => item.stamp == *stamp,
        _ => !item.is_stamp_unsure && item.stamp == *stamp,
    };
    // A command may have changed the ignore files, and what counted before it still counts.
    let was_there = |path: &str, kind| {
        inventory
            .get(path)
            .is_some_and(|item| item.stamp.kind == kind)
    };
    let differences = inventory.differences(context, was_there, is_unchanged)?;
    let differing = differences.scan.differing.into_iter().map(|(path, _)| path);
    let mut paths: Vec<String> = differing.chain(differences.gone).collect();
    paths.sort_unstable();

    let mut record = UndoRecord::default();
    if paths.is_empty() {
        return Some(record);
    }
    let comparison = Comparison::new(&paths, baseline, inventory, context);
    for path in &paths {
        match comparison.change_of(path) {
            Ok(change) => record.changes.extend(change),
            Err(why) => record.uncovered.push(format!("{path} ({why})")),
        }
    }
    if let Err(error) = context.blobs.sync(
        record
            .changes
            .iter()
            .filter_map(|change| change.before.digest()),
    ) {
        tracing::warn!(%error, "copies were not synced");
    }
    Some(record)
}

/// What is needed to judge each path that a command has touched.
struct Comparison<'a> {
    baseline: &'a Baseline,
    inventory: &'a Inventory,
    context: &'a TrackContext,
    git_objects: Option<GitObjects>,
    ignored: HashSet<&'a Path>,
    /// The inodes of the touched paths, by which a file that was only moved is known.
    touched_inodes: HashSet<u64>,
    /// A path that is gone, and of which there is no copy. `gzip big.csv` leaves the only copy in a
    /// new file, which undo must not take for its own to delete.
    lost: Option<&'a Path>,
}

impl<'a> Comparison<'a> {
    fn new(
        paths: &'a [String],
        baseline: &'a Baseline,
        inventory: &'a Inventory,
        context: &'a TrackContext,
    ) -> Self {
        let ignored: HashSet<&Path> = baseline.ignored.iter().map(PathBuf::as_path).collect();
        let has_no_copy = |path: &&String| {
            inventory
                .get(path)
                .is_some_and(|item| matches!(item.source, Source::Nowhere(_)))
        };
        let mut without_copy = paths
            .iter()
            .filter(has_no_copy)
            .map(Path::new)
            .chain(ignored.iter().copied());
        let lost = without_copy.find(|path| {
            context
                .workspace
                .root()
                .join(path)
                .symlink_metadata()
                .is_err()
        });
        Self {
            baseline,
            inventory,
            context,
            git_objects: inventory.git().and_then(GitIndex::objects),
            touched_inodes: paths
                .iter()
                .filter_map(|path| Some(inventory.get(path)?.stamp.inode))
                .collect(),
            lost,
            ignored,
        }
    }

    /// Returns `None` if the path's content turns out to be the same.
    fn change_of(&self, path: &str) -> Result<Option<RecordedChange>, NotCovered> {
        let item = self.inventory.get(path);
        if item.is_none() && (self.was_ignored(path) || self.is_older_than_command(path)) {
            return Err(NotCovered::NotTracked);
        }
        // A known path is spared only if a file from before has taken its place, as after `mv .env
        // a`.
        if let Some(lost) = self.lost
            && (item.is_none() || self.is_older_than_command(path))
        {
            return Err(NotCovered::MayHoldOnlyCopy(lost.into()));
        }
        let earlier = match item {
            Some(item) => self.earlier_content(item)?,
            None => Node::Absent,
        };
        let TrackContext {
            workspace,
            blobs,
            max_file_bytes,
            ..
        } = self.context;
        let present = Node::read_below(workspace.root(), path, "it", *max_file_bytes);
        let present = present.map_err(|_| NotCovered::Unreadable)?;
        if earlier == present {
            return Ok(None);
        }
        if let Some(bytes) = earlier.bytes() {
            blobs.put(bytes).map_err(NotCovered::NoRoom)?;
        }
        if let Some(bytes) = present.bytes() {
            // The new bytes are needed only to merge with a later edit, so undo works without them.
            let _ = blobs.put(bytes);
        }
        Ok(Some(RecordedChange {
            path: path.into(),
            before: earlier.state(),
            after: present.state(),
            by_command: true,
        }))
    }

    fn earlier_content(&self, item: &Item) -> Result<Node, NotCovered> {
        match &item.source {
            Source::Nowhere(why) => Err(NotCovered::NotCopied(why.clone())),
            Source::Known(state) => self.context.blobs.node(state).ok_or(NotCovered::CopyGone),
            Source::Git(id) => match self
                .git_objects
                .as_ref()
                .and_then(|objects| objects.read(*id))
            {
                Some(bytes) if bytes.len() as u64 == item.stamp.length => Ok(Node::File {
                    bytes: Arc::new(bytes),
                    mode: Some(item.stamp.mode),
                }),
                _ => Err(NotCovered::GoneFromGit),
            },
        }
    }

    fn was_ignored(&self, path: &str) -> bool {
        Path::new(path)
            .ancestors()
            .any(|part| self.ignored.contains(part))
    }

    /// Whether the file was there all along, ignored or outside, and so was not made by this
    /// command.
    fn is_older_than_command(&self, path: &str) -> bool {
        let Ok(found) = self.context.workspace.root().join(path).symlink_metadata() else {
            return false;
        };
        let is_older = found
            .created()
            .is_ok_and(|made| made + clock_tick(made) < self.baseline.time);
        is_older && !self.touched_inodes.contains(&FileStamp::of(&found).inode)
    }
}
