//! Opens a text in the user's own editor.

use std::io;
use std::path::Path;
use std::process::ExitStatus;

use crate::config::variable;
use crate::files::{self, ReadError};
use crate::text::cause;
use crate::{disk, process};

/// Why no text came back from the editor.
#[derive(Debug, thiserror::Error)]
pub enum EditorError {
    #[error("{0} cannot be run: {cause}. Set VISUAL or EDITOR", cause = cause(.1))]
    NotRun(String, io::Error),
    #[error("{0} ended with {1}, so nothing was taken from it. VISUAL or EDITOR names your editor")]
    Failed(String, ExitStatus),
    #[error("the editor removed its file")]
    Removed,
    #[error(transparent)]
    Read(#[from] ReadError),
}

/// Opens a copy of `text`, outside the project, under a name that tells the editor its language.
pub fn edit(text: &str, name: &str) -> Result<String, EditorError> {
    let default = if cfg!(windows) { "notepad" } else { "vi" };
    let editor = variable("VISUAL")
        .or_else(|| variable("EDITOR"))
        .unwrap_or_else(|| default.into());
    let not_run = |error| EditorError::NotRun(editor.clone(), error);
    let folder = disk::scratch_folder().map_err(not_run)?;
    let path = folder
        .path()
        .join(Path::new(name).file_name().unwrap_or("text".as_ref()));
    disk::store(&path, text.as_bytes()).map_err(not_run)?;
    let status = process::run_in_terminal(&editor, &path).map_err(not_run)?;
    if !status.success() {
        return Err(EditorError::Failed(editor, status));
    }
    let file = files::read_text(&path, name, u64::MAX)?.ok_or(EditorError::Removed)?;
    // Text that came with CRLF goes back with it, and text that did not loses what the editor
    // added.
    Ok(if text.contains("\r\n") {
        String::from_utf8_lossy(file.bytes()).into()
    } else {
        file.view().text().into()
    })
}
