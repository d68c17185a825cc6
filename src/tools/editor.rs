//! Lets the file tools see the edits that the user has made in an editor and not saved.

use std::path::Path;
use std::sync::Arc;

use crate::text::diff::Diff;
use crate::text::file::TextFile;
use crate::text::lines::Lines;

/// The editor that the user works in. Its methods block.
pub trait Editor: Send + Sync + std::fmt::Debug {
    /// Returns the file's text with its unsaved edits, unless it has none or they conflict with it.
    fn with_unsaved_edits(&self, path: &Path, on_disk: &Arc<Lines>) -> Option<Arc<Lines>>;

    /// The edits that [`Self::with_unsaved_edits`] has just given are now on disk.
    fn note_saved(&self, path: &Path);

    /// Brings a change on disk into the file's buffer, if the editor would not load it by itself.
    fn show_change(&self, path: &Path, on_disk: &Arc<Lines>);
}

/// Returns the file as it would be if the user saved it now, unless that would change nothing.
pub fn as_if_saved(file: &TextFile, path: &Path, editor: &dyn Editor) -> Option<TextFile> {
    let text = editor.with_unsaved_edits(path, file.view())?;
    TextFile::decode(
        file.encode(&Diff::new(Arc::clone(file.view()), text))
            .ok()?,
    )
}
