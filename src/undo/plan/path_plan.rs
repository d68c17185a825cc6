//! Works out what one path is to become when its recorded changes are taken back.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use crate::conversation::{Digest, FileState, RecordedChange, Relinking, show_relative};
use crate::files::Node;
use crate::text::merge::merge_bytes;
use crate::undo::blobs::BlobStore;
use crate::workspace::Location;

/// Where a plan gets contents from. One whose copy is gone may still be in a file, as after a
/// rename.
pub struct Contents<'a> {
    blobs: &'a BlobStore,
    at_hand: RefCell<HashMap<Digest, Arc<Vec<u8>>>>,
}

impl<'a> Contents<'a> {
    pub fn new(blobs: &'a BlobStore) -> Self {
        Self {
            blobs,
            at_hand: RefCell::default(),
        }
    }

    /// Returns the node's state, by which its content can then be had.
    pub fn add(&self, node: &Node) -> FileState {
        let state = node.state();
        if let (Some(digest), Node::File { bytes, .. }) = (state.digest(), node) {
            self.at_hand
                .borrow_mut()
                .insert(digest.clone(), Arc::clone(bytes));
        }
        state
    }

    fn get(&self, digest: &Digest) -> Option<Arc<Vec<u8>>> {
        let at_hand = self.at_hand.borrow().get(digest).cloned();
        at_hand.or_else(|| self.blobs.get(digest).map(Arc::new))
    }
}

/// The plan for one path.
pub struct PathPlan {
    pub location: Location,
    pub present: Node,
    pub wanted: Node,
    pub by_command: bool,
    /// `wanted` keeps someone's later work.
    pub merged: bool,
    /// `wanted` would erase someone's later work.
    pub conflict: bool,
    /// This is seen from the undo, so the twin after is the one that the path is to get back.
    pub relinking: Option<Relinking>,
}

impl PathPlan {
    /// Goes back through the path's changes one by one, so that an edit made between two of them
    /// survives as well. Returns `None` if the content that it ends at is no longer kept.
    pub fn new(
        location: Location,
        present: Node,
        changes: &[&RecordedChange],
        contents: &Contents<'_>,
    ) -> Option<Self> {
        let mut merged = false;
        let mut conflict = false;
        let mut wanted = present.state();
        for RecordedChange { before, after, .. } in changes.iter().copied().rev() {
            if wanted == *before {
                continue;
            }
            if wanted.is_folder() && before.is_folder() {
                // A mode that someone has set since stays.
                if wanted == *after && *before != (FileState::Folder { mode: None }) {
                    wanted = before.clone();
                }
            } else if wanted == *after {
                wanted = before.clone();
            } else if let Some(result) = merge_back(&wanted, after, before, contents) {
                merged = true;
                wanted = result;
            } else {
                conflict |= !wanted.has_same_content(after);
                wanted = before.clone();
            }
        }
        let relinkings: Vec<&Relinking> = changes
            .iter()
            .filter_map(|change| change.relinking.as_ref())
            .collect();
        let relinking = relinkings
            .first()
            .zip(relinkings.last())
            .map(|(oldest, newest)| Relinking {
                twin_before: newest.twin_after.clone(),
                twin_after: oldest.twin_before.clone(),
            });
        Some(Self {
            location,
            present,
            wanted: Node::from_state(&wanted, |digest| contents.get(digest))?,
            by_command: changes.iter().any(|change| change.by_command),
            merged,
            conflict,
            relinking,
        })
    }

    pub fn recorded(&self, path: &Path) -> RecordedChange {
        RecordedChange {
            by_command: self.by_command,
            relinking: self.relinking.clone(),
            ..RecordedChange::new(path, self.present.state(), self.wanted.state())
        }
    }

    pub fn describe(&self, path: &Path) -> String {
        let verb = match (&self.present, &self.wanted) {
            (_, Node::Absent) => "removed",
            (Node::Absent, _) => "recreated",
            _ => "restored",
        };
        let mut line = format!("{verb:<9} {}", show_relative(path));
        if self.present.is_folder() || self.wanted.is_folder() {
            line += "/";
        }

        if self.conflict {
            line += " (later edits replaced)";
        } else if self.merged {
            line += " (later edits kept)";
        }
        line
    }
}

/// Makes in `present` the change from `after` back to `earlier`. Returns `None` on a conflict.
fn merge_back(
    present: &FileState,
    after: &FileState,
    earlier: &FileState,
    contents: &Contents<'_>,
) -> Option<FileState> {
    let (
        FileState::File {
            digest: present,
            mode: present_mode,
        },
        FileState::File {
            digest: base,
            mode: base_mode,
        },
        FileState::File {
            digest: earlier,
            mode: earlier_mode,
        },
    ) = (present, after, earlier)
    else {
        return None;
    };
    let mode = if present_mode == base_mode {
        *earlier_mode
    } else {
        *present_mode
    };
    if base == present || earlier == present {
        return Some(FileState::File {
            digest: earlier.clone(),
            mode,
        });
    }
    if base == earlier {
        return Some(FileState::File {
            digest: present.clone(),
            mode,
        });
    }
    let bytes = merge_bytes(
        &contents.get(base)?,
        &contents.get(present)?,
        &contents.get(earlier)?,
    )?;
    Some(contents.add(&Node::File {
        bytes: Arc::new(bytes),
        mode: Some(mode),
    }))
}
