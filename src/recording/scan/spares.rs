//! Keeps the spares of unread files: by a clone, a hard link or, if need be, a copy.
//!
//! They lie under the paths of their originals, so that git's objects can be read there too.

use std::io;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::files::{FileStamp, Respelling};
use crate::recording::context::RecordContext;
use crate::tree::UnreadFile;
use crate::workspace::git_folder_of;

/// One session's spares.
pub struct Spares {
    root: PathBuf,
    folder: PathBuf,
}

impl Spares {
    pub fn of(context: &RecordContext) -> Self {
        Self {
            root: context.workspace.root().into(),
            folder: context.logs.folder().join("spares"),
        }
    }

    /// Where the spare of a path of the workspace lies.
    pub fn place_of(&self, path: &Path) -> PathBuf {
        self.folder.join(path)
    }

    /// Takes no room and no time. A link does not help against a write in place, so a clone is tried
    /// first unless the file `never_changes`.
    pub fn share(&self, path: &Path, never_changes: bool) -> io::Result<()> {
        let (original, spare) = (self.root.join(path), self.make_way(path)?);
        if never_changes || disk::clone_new(&original, &spare).is_err() {
            return disk::link(&original, &spare);
        }
        Ok(())
    }

    pub fn copy(&self, path: &Path) -> io::Result<()> {
        disk::copy_new(
            &self.root.join(path),
            &self.make_way(path)?,
            &Respelling::default(),
        )
    }

    /// Returns `None` if the spare is gone, or has been written along with its original.
    pub fn find(&self, path: &Path, file: &UnreadFile) -> Option<PathBuf> {
        let spare = self.place_of(path);
        let found = FileStamp::at(&spare)?.as_unread();
        // Git sets the time of an object, and never writes to it.
        let is_object = git_folder_of(path, None)
            .is_some_and(|folder| path.starts_with(folder.join("objects")));
        (is_object || found.has_same_content(file)).then_some(spare)
    }

    pub fn remove(&self, path: &Path) {
        let _ = disk::remove_tree(&self.place_of(path));
    }

    pub fn remove_all(&self) {
        let _ = disk::remove_tree(&self.folder);
    }

    fn make_way(&self, path: &Path) -> io::Result<PathBuf> {
        let spare = self.place_of(path);
        disk::make_private_folder(&self.folder)?;
        disk::make_way_for(&spare)?;
        Ok(spare)
    }
}
