//! Reads the files of an open view, and tells where each has come from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::disk;
use crate::files::{FileStamp, Fingerprint, FolderAs, Node, Respelling, bytes_on_disk};
use crate::process::Container;
use crate::stage::book::Book;
use crate::stage::error::StageError;
use crate::stage::index::{Given, Index, Origin};
use crate::workspace::Class;

/// The trees that a view is made of. All paths start at their tops.
pub struct ViewFiles {
    /// The view itself.
    pub(super) root: PathBuf,
    /// The upper layer of an overlay, or all of a copy.
    pub(super) own: PathBuf,
    pub(super) snapshot: PathBuf,
    /// The real folder that is staged.
    pub(super) top: PathBuf,
    /// Commands find the real folder here, to borrow git's objects from it.
    pub(super) project_for_commands: PathBuf,
    pub(super) for_view: Respelling,
    pub(super) for_project: Respelling,
    pub(super) container: Option<Arc<Container>>,
    pub(super) index: Index,
    pub(super) index_file: PathBuf,
    pub(super) is_index_unsaved: bool,
    /// The real git folders whose objects the view borrows, as commands find them.
    pub(super) borrowed: Vec<PathBuf>,
    /// It has just been made, so there is nothing to merge yet.
    pub(super) is_fresh: bool,
}

impl ViewFiles {
    pub fn has_ended(&self) -> bool {
        self.container
            .as_ref()
            .is_some_and(|container| !container.is_alive())
    }

    pub fn take_is_fresh(&mut self) -> bool {
        std::mem::take(&mut self.is_fresh)
    }

    pub fn borrowed_folders(&self) -> Vec<PathBuf> {
        self.borrowed.clone()
    }

    /// The room that the project's own files take in the view.
    pub fn given_bytes(&self) -> u64 {
        self.index.paths.values().map(|given| given.bytes).sum()
    }

    /// Copies each bulk that only the view has, so that undo can go back to it.
    pub fn pin_bulks(&self, book: &mut Book) -> Result<(), StageError> {
        let mut paths = Vec::new();
        for (path, entry) in book.record.entries_with_work() {
            // A bulk that was written just before the last look has no fingerprint, and has to be read.
            let is_in_view = || {
                entry
                    .in_view
                    .matches(self.fingerprint(path, FolderAs::Bulk))
                    || self
                        .read(path, FolderAs::Bulk)
                        .is_ok_and(|node| node.state() == entry.staged)
            };
            if entry.staged.is_bulk() && book.pins.node(&entry.staged).is_none() && is_in_view() {
                paths.push(path.clone());
            }
        }
        paths.iter().try_for_each(|path| book.pin_bulk(path))
    }

    pub fn save_index(&mut self) -> Result<(), StageError> {
        if self.is_index_unsaved {
            self.index.store(&self.index_file)?;
            self.is_index_unsaved = false;
        }
        Ok(())
    }

    pub(super) fn is_overlay(&self) -> bool {
        self.own != self.root
    }

    pub(super) fn given(&self, path: &Path) -> Option<&Given> {
        self.index.paths.get(path)
    }

    /// Whether the view got this path, or a folder above it, as something other than a source.
    pub fn was_ignored(&self, path: &Path) -> bool {
        let nearest = path.ancestors().find_map(|part| self.given(part));
        nearest.is_some_and(|given| given.class != Class::Source)
    }

    pub(super) fn set_given(&mut self, path: &Path, given: Given) {
        self.index.paths.insert(path.into(), given);
        self.is_index_unsaved = true;
    }

    pub(super) fn forget_given(&mut self, path: &Path) {
        self.is_index_unsaved |= self.index.paths.remove(path).is_some();
    }

    /// Notes that the view's own file is a copy of the project's, which has this fingerprint.
    pub(super) fn note_copied(&mut self, path: &Path, class: Class, in_project: Fingerprint) {
        if let Ok(found) = self.own.join(path).symlink_metadata() {
            let given = Given {
                in_view: Fingerprint::of_copy(&FileStamp::of(&found)),
                bytes: bytes_on_disk(&found),
                ..Given::new(Origin::Copied, class, in_project)
            };
            self.set_given(path, given);
        }
    }

    /// Whether the view's own file, which has this stamp, is as it was given.
    pub(super) fn is_untouched(&self, path: &Path, stamp: &FileStamp) -> bool {
        self.given(path)
            .is_some_and(|given| given.in_view.matches(Fingerprint::of_copy(stamp)))
    }

    pub(super) fn is_in_snapshot(&self, path: &Path) -> bool {
        self.given(path).is_some_and(Given::is_in_snapshot)
    }

    /// After a crash, a file that had not reached the disk would count as emptied by the stage.
    pub(super) fn sync(&self) -> Result<(), StageError> {
        disk::sync_file_systems(std::slice::from_ref(&self.own)).map_err(StageError::at(&self.own))
    }

    /// Whether all that an overlay can have at this path is the project's own.
    pub(super) fn shows_through(&self, path: &Path) -> bool {
        self.is_overlay()
            && !self.is_in_snapshot(path)
            && self.own.join(path).symlink_metadata().is_err()
    }

    /// What the stage has at a path, spelled for the project. What the user has made since the last
    /// merge may show in an overlay, and is not the stage's. An error is a few words.
    pub(super) fn read(&self, path: &Path, folder: FolderAs) -> Result<Node, String> {
        if self.shows_through(path) {
            return Ok(Node::Absent);
        }
        // A bulk lies wholly in the view's own files, where an apply can copy it with no mount.
        let root = if folder == FolderAs::Bulk {
            &self.own
        } else {
            &self.root
        };
        // A socket or a pipe is no content of a project, and nor is an overlay's mark of a deletion.
        if FileStamp::at(&root.join(path)).is_some_and(|stamp| !stamp.has_content()) {
            return Ok(Node::Absent);
        }
        let node = Node::read_respelled(root, path, folder, &self.for_project)?;
        if node.is_folder()
            && let Err(error) = root.join(path).read_dir()
        {
            return Err(format!(
                "it cannot be listed: {}",
                crate::text::cause(&error)
            ));
        }
        Ok(node)
    }

    pub(super) fn fingerprint(&self, path: &Path, folder: FolderAs) -> Fingerprint {
        match folder {
            FolderAs::Bulk => Fingerprint::of_bulk(&self.own, path),
            FolderAs::Entry if self.shows_through(path) => Fingerprint::ABSENT,
            FolderAs::Entry => Fingerprint::below(&self.root, path),
        }
    }
}
