//! Compares the versions of one path: the project's, the view's and the recorded ones.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tokio_util::sync::CancellationToken;

use super::backing::Origin;
use super::error::StageError;
use super::record::Entry;
use super::tree::Tree;
use crate::conversation::NotCovered;
use crate::disk::{self, CommitError, PathChange, ReplaceError};
use crate::effect::FileIdentity;
use crate::files::{FileStamp, Node};
use crate::recording::Recording;
use crate::store::BlobStore;
use crate::store::Pins;
use crate::tree::{Change, FileState};

/// The places that hold the versions of a path.
pub struct Versions {
    pub project: Tree,
    pub view: Tree,
    pub pins: Pins,
    pub journal: PathBuf,
}

impl Versions {
    /// Keeps a content for as long as the record names it.
    pub fn pin(&mut self, node: &Node) -> Result<FileState, StageError> {
        self.pins
            .keep(node)
            .map_err(StageError::at(self.pins.folder()))
    }

    /// The entry of a path that has just been touched, as it was before that.
    pub fn new_entry(&mut self, path: &Path, origin: Origin) -> Entry {
        match (origin, self.project.state(path)) {
            (Origin::Project, Ok(present)) => Entry {
                saved_at: self.saved_at(path),
                ..Entry::new(Some(present.clone()), present)
            },
            (Origin::Unknown, Ok(present)) => Entry::new(None, present),
            (Origin::Nothing, _) | (_, Err(_)) => {
                Entry::new(Some(FileState::Absent), FileState::Absent)
            }
        }
    }

    /// The entry of an ignored file that a file tool has just written. The view may have lacked the
    /// user's saves of it, so the base is what the tool found there.
    pub fn new_written_entry(&mut self, path: &Path, found: &Node) -> Result<Entry, StageError> {
        let base = match (found, self.project.state(path)) {
            (_, Ok(FileState::Absent)) => Node::Absent,
            (Node::File { bytes, mode: None }, Ok(FileState::File { mode, .. })) => Node::File {
                bytes: bytes.clone(),
                mode: Some(mode),
            },
            _ => found.clone(),
        };
        let base = self.pin(&base)?;
        Ok(Entry::new(Some(base.clone()), base))
    }

    /// Takes into the entry what the view holds now. Returns whether the stage has changed it. With
    /// `for_undo`, that change is also added to the recording.
    pub fn observe(
        &mut self,
        path: &Path,
        entry: &mut Entry,
        for_undo: Option<(&mut Recording, &BlobStore)>,
    ) -> Result<bool, StageError> {
        let state = self.view.state(path);
        entry.problem = state.clone().err();
        let Ok(state) = state else { return Ok(false) };
        if state == entry.staged {
            return Ok(false);
        }
        if !entry.is_change() && self.project.state(path).as_ref() == Ok(&state) {
            // An overlay that has no file of its own here shows the user's save by itself.
            entry.base = Some(state.clone());
            entry.staged = state;
            entry.saved_at = self.saved_at(path);
            return Ok(false);
        }

        let Ok(after) = self.view.node(path) else {
            return Ok(false);
        };
        let before = self.content_of(path, &entry.staged);
        if !entry.is_change() {
            entry.base = match &before {
                Some(base) => Some(self.pin(base)?),
                None => None,
            };
        }
        let staged = self.pin(&after)?;
        let earlier = std::mem::replace(&mut entry.staged, staged.clone());
        if let Some((recording, blobs)) = for_undo {
            let change = Change {
                by_command: true,

                ..Change::new(path, earlier, staged)
            };
            match before {
                Some(before) => {
                    recording.add(change, &before, &after, blobs);
                }
                None => recording.warn_now(change.shown_path(), NotCovered::SavedMeanwhile),
            }
        }
        Ok(true)
    }

    /// Merges the user's saves of the path into the view, and makes them the entry's base. On a
    /// conflict the base stays as it is. Returns whether the view was written to.
    pub fn rebase(&mut self, path: &Path, entry: &mut Entry) -> Result<bool, StageError> {
        let Some((users, staged)) = self.versions_to_merge(path, entry) else {
            return Ok(false);
        };
        let base = if entry.is_change() {
            entry.base.as_ref().and_then(|base| self.pins.node(base))
        } else {
            Some(staged.clone())
        };
        let merged = match &base {
            Some(base) => Node::merge(base, &users, &staged),
            None => merge_without_base(&users, &staged),
        };
        let Some(merged) = merged else {
            return Ok(false);
        };
        let Some(in_view) = self.put_in_view(path, &staged, merged) else {
            return Ok(false);
        };

        if in_view != users {
            self.pin(&users)?;
            self.pin(&in_view)?;
        }
        entry.base = Some(users.state());
        entry.staged = in_view.state();
        if let Some(base) = &base {
            self.rebase_reviewed(entry, base, &users)?;
        }
        Ok(in_view != staged)
    }

    /// Makes these paths of the view hold these pinned versions, whatever they hold now.
    pub fn write_to_view(&self, wanted: &[(&Path, &FileState)]) -> Result<(), StageError> {
        let mut nodes = Vec::new();
        for (path, state) in wanted {
            if let (Ok(present), Some(node)) = (self.view.node(path), self.pins.node(state))
                && present != node
            {
                nodes.push((self.view.root().join(path), present, node));
            }
        }
        let mut changes: Vec<PathChange<'_>> = nodes
            .iter()
            .map(|(path, before, after)| PathChange {
                path,
                before,
                after,
                identity: &FileIdentity::Kept,
            })
            .collect();
        loop {
            match disk::commit(&self.journal, &changes, &[], &CancellationToken::new()) {
                Ok(()) => return Ok(()),
                // A folder stays for whatever else has been put into it.
                Err(CommitError {
                    path,
                    cause: ReplaceError::Io(error),
                    ..
                }) if error.kind() == io::ErrorKind::DirectoryNotEmpty
                    && changes.iter().any(|change| change.path == path) =>
                {
                    changes.retain(|change| change.path != path)
                }
                Err(CommitError { path, cause, .. }) => {
                    return Err(StageError::Io(path, io::Error::other(cause)));
                }
            }
        }
    }

    /// When the user last saved a file. A folder's time says nothing of the folder itself.
    fn saved_at(&self, path: &Path) -> Option<SystemTime> {
        let stamp = FileStamp::at(&self.project.root().join(path))?;
        stamp.changed.filter(|_| !stamp.kind.is_dir())
    }

    /// The user's version and the view's, if the user has saved one that the entry does not stand
    /// on.
    fn versions_to_merge(&mut self, path: &Path, entry: &Entry) -> Option<(Node, Node)> {
        if entry.problem.is_some() || entry.base == Some(self.project.state(path).ok()?) {
            return None;
        }
        let users = self.project.node(path).ok()?;
        let staged = self.view.node(path).ok()?;
        // If a job has just changed the file, the next sync has to see that first.
        (staged.state() == entry.staged).then_some((users, staged))
    }

    /// Returns what the view holds afterwards. After a failure the entry is a conflict until the
    /// next try.
    fn put_in_view(&self, path: &Path, staged: &Node, merged: Node) -> Option<Node> {
        let change = PathChange {
            path: &self.view.root().join(path),
            before: staged,
            after: &merged,
            identity: &FileIdentity::Kept,
        };
        if merged == *staged
            || disk::commit(&self.journal, &[change], &[], &CancellationToken::new()).is_ok()
        {
            Some(merged)
        } else if staged.is_folder() && merged == Node::Absent {
            // A folder that the user has deleted stays for the staged files in it.
            Some(staged.clone())
        } else {
            None
        }
    }

    /// The user's own save is no news to them in the next review.
    fn rebase_reviewed(
        &mut self,
        entry: &mut Entry,
        base: &Node,
        users: &Node,
    ) -> Result<(), StageError> {
        if let Some(state) = &entry.reviewed
            && let Some(reviewed) = self.pins.node(state)
            && let Some(merged) = Node::merge(base, users, &reviewed)
        {
            entry.reviewed = Some(self.pin(&merged)?);
        }
        Ok(())
    }

    /// The content of a state that the path had. One that did not differ is in the project, unless
    /// the user has saved over it.
    fn content_of(&self, path: &Path, state: &FileState) -> Option<Node> {
        self.pins.node(state).or_else(|| {
            self.project
                .node(path)
                .ok()
                .filter(|node| node.state() == *state)
        })
    }
}

/// With no base, only two versions that agree can be merged.
fn merge_without_base(users: &Node, staged: &Node) -> Option<Node> {
    (users == staged || (users.is_folder() && staged.is_folder())).then(|| users.clone())
}
