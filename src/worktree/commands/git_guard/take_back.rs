//! Takes back a sandboxed command's change to something that git would run.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use foldhash::HashSet;
use tokio_util::sync::CancellationToken;

use super::runnables::{InWorkingTree, Runnable, Runnables};
use crate::effect::{ChangeSet, FileChange};
use crate::files::{FileStamp, Node};
use crate::lock;
use crate::recording::Recording;
use crate::tree::{Digest, FileState};
use crate::workspace::{GitObjects, Repository, added_program};
use crate::worktree::Worktree;

/// Knows the user's own versions of hooks and settings, which a checkout, a stash or a move may bring
/// back.
#[derive(Clone)]
pub struct UsersVersions {
    /// What git had before this moment is the user's.
    pub(super) began: SystemTime,
    /// Commands have replaced or moved these.
    replaced: Arc<Mutex<HashSet<Digest>>>,
}

impl UsersVersions {
    pub fn from_now() -> Self {
        Self {
            began: SystemTime::now(),
            replaced: Arc::default(),
        }
    }

    /// Takes every other version out of the project and of the recording, and returns the warning for
    /// that. This blocks.
    pub fn take_back_others(
        &self,
        recording: &mut Recording,
        worktree: &Worktree,
    ) -> Option<String> {
        let files = self.ways_back(recording, worktree);
        if files.is_empty() {
            return None;
        }
        let workspace = worktree.workspace();
        let paths = Vec::from_iter(
            files
                .iter()
                .map(|file| workspace.recorded_path(file.location.real())),
        );
        let changes = ChangeSet::new(files);
        let names = changes.paths().join(", ");
        if worktree.write(&changes, &CancellationToken::new()).is_err() {
            return Some(format!(
                "a command changed {names}, which git runs outside the sandbox; check that you want that"
            ));
        }
        recording
            .delta
            .0
            .retain(|change| !paths.contains(&change.path));
        Some(format!(
            "a command's change to {names} was taken back, since git would run it outside the sandbox"
        ))
    }

    fn ways_back(&self, recording: &Recording, worktree: &Worktree) -> Vec<FileChange> {
        if recording.delta.is_empty() {
            return Vec::new();
        }
        let workspace = worktree.workspace();
        let repository = Repository::find(workspace.root());
        let in_working_tree = repository
            .as_ref()
            .map(InWorkingTree::of)
            .unwrap_or_default();
        let mut runnables = Runnables::new(&workspace, self.began);
        let mut suspects = Vec::new();
        for change in recording.delta.iter() {
            let real = workspace.real_path(&change.path);
            if let Some(runnable) = runnables
                .in_git_folder(&real)
                .or_else(|| in_working_tree.find(&real))
            {
                lock(&self.replaced).extend(change.before.digest().cloned());
                suspects.push((change, runnable, real));
            }
        }
        suspects.retain(|(change, ..)| {
            !matches!(change.after, FileState::Absent | FileState::Folder { .. })
        });

        let mut files = Vec::new();
        for (change, runnable, real) in suspects {
            if let Some(old) = worktree.blobs().node(&change.before)
                && let Some(new) = as_left(&real, &change.after)
                && !new
                    .bytes()
                    .is_some_and(|new| self.is_harmless(runnable, &old, new, repository.as_ref()))
                && let Some(location) = workspace.locate_entry(&change.path)
            {
                files.push(FileChange::new(location, new, old));
            }
        }
        files
    }

    fn is_harmless(
        &self,
        runnable: Runnable,
        old: &Node,
        new: &[u8],
        repository: Option<&Repository>,
    ) -> bool {
        let adds_nothing = || added_program(old.bytes().unwrap_or_default(), new).is_none();
        (runnable == Runnable::Settings && adds_nothing())
            || lock(&self.replaced).contains(&Digest::of(new))
            || repository.is_some_and(|repository| self.was_in_git(new, repository) == Some(true))
    }

    fn was_in_git(&self, bytes: &[u8], repository: &Repository) -> Option<bool> {
        let (hash, folder) = (
            repository.config().hash(),
            repository.common_folder().join("objects"),
        );
        let id = gix_object::compute_hash(hash, gix_object::Kind::Blob, bytes)
            .ok()?
            .to_string();
        let (start, rest) = id.split_at_checked(2)?;
        let loose = FileStamp::at(&folder.join(start).join(rest));
        let is_new = loose.is_some_and(|loose| loose.created.or(loose.modified) > Some(self.began));
        Some(!is_new && GitObjects::at(&folder, hash)?.has(&id))
    }
}

/// What is at the path, unless the user has changed it since the command did.
fn as_left(real: &Path, left: &FileState) -> Option<Node> {
    let node = Node::read(real, "", u64::MAX).ok()?;
    (left.unread().is_some() || node.state() == *left).then_some(node)
}
