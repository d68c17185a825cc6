//! Gives a new stage what another one holds, and puts away the stage of an attempt that was not taken.
//!
//! A fork gets the record and the downloaded packages, and makes a view of its own. So it builds on the
//! user's build output, and takes no longer for all that the other stage has built.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::error::StageError;
use super::review::Choices;
use super::state::Stage;
use super::view::downloads_in;
use crate::disk;
use crate::files::Respelling;
use crate::store::BlobStore;

impl Stage {
    /// Gives a stage that is still empty this one's changes, but for those in `left_out`, and the user's
    /// choices among them. Returns the paths that cannot be read.
    pub fn copy_to(
        &self,
        other: &Self,
        left_out: &BTreeSet<PathBuf>,
        blobs: &BlobStore,
    ) -> Result<Vec<PathBuf>, StageError> {
        let mut all = self.staged_paths();
        all.retain(|(path, _)| !left_out.contains(path));
        let readable = all
            .iter()
            .filter_map(|(path, staged)| Some((path.as_path(), staged.as_ref().ok()?)));
        other.set_staged_paths(readable, blobs)?;
        let branch = self.state().book.record.branch.clone();
        other.change(|book, _| {
            book.record.branch = branch;
            book.is_unsaved = true;
            Ok(())
        })?;
        let file = other.folder().choices_file();
        Choices::load(self.folder())
            .store(other.folder())
            .map_err(StageError::at(file))?;
        let top = self.state().book.extent().top.clone();
        for folder in downloads_in(self.folder(), &top) {
            let (from, to) = (self.folder().path(), other.folder().path());
            copy_folder(&folder, from, to).map_err(StageError::at(to.join(&folder)))?;
        }
        all.retain(|(_, staged)| staged.is_err());
        Ok(all.into_iter().map(|(path, _)| path).collect())
    }

    /// Deletes all that can be made again from the record. The stage has to be closed, and its commits
    /// have to be kept elsewhere.
    pub fn keep_only_record(&self) -> Result<(), StageError> {
        self.change(|book, _| {
            for path in Vec::from_iter(book.record.entries.keys().cloned()) {
                book.pin_bulk(&path)?;
            }
            for entry in book.record.entries.values_mut() {
                entry.put_ahead_of_view();
            }
            book.record.own_refs.clear();
            book.record.view = None;
            book.is_unsaved = true;
            Ok(())
        })?;
        self.folder().throw_away_view()
    }
}

fn copy_folder(inside: &Path, from: &Path, to: &Path) -> io::Result<()> {
    let copy = to.join(inside);
    disk::make_private_folder(copy.parent().unwrap_or(to))?;
    disk::copy_tree(&from.join(inside), &copy, &Respelling::default())
}
