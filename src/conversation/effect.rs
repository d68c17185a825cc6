//! Side effects as data: what is shown for approval is the value that is applied.

use std::path::PathBuf;
use std::sync::Arc;

use super::Seen;
use crate::text::diff::Diff;
use crate::text::file::TextFile;
use crate::text::lines::Lines;

#[derive(Clone, Debug)]
pub enum Effect {
    Write(Arc<FileChange>),
    /// Lets a reading tool look at one place outside the project.
    ReadOutside(Location),
}

/// A path with every link in it followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub real: PathBuf,
    /// Relative to the project if it is inside, and absolute otherwise.
    pub shown: String,
    pub inside: bool,
    /// Writing here could run code later, or change what the model may do.
    pub protected: bool,
}

#[derive(Debug)]
pub struct FileChange {
    pub location: Location,
    /// `None` when the file does not exist.
    pub before: Option<Arc<TextFile>>,
    pub after: Vec<u8>,
    pub diff: Arc<Diff>,
    /// Reasons to ask even where edits are allowed.
    pub cautions: Vec<Caution>,
    /// What the model knows of the file once this is applied.
    pub seen: Option<Seen>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Caution {
    #[error("it is outside the project")]
    Outside,
    #[error("the path is protected")]
    Protected,
    #[error("it replaces a file that the model has not read")]
    Unread,
    #[error("it empties the file")]
    Emptied,
}

/// More of a file change that is still streaming. It can be shown, and nothing else.
#[derive(Clone, Debug)]
pub struct Preview {
    pub path: String,
    pub old: Arc<Lines>,
    /// How many bytes of the new text so far still stand. `text` follows them.
    pub keep: usize,
    pub text: String,
}
