//! Reads and applies the patch format that OpenAI's models are trained on.
//!
//! ```text
//! *** Begin Patch
//! *** Update File: old.py
//! *** Move to: new.py
//! @@ def total():
//!  a line that stays
//! -a line that goes
//! +a line that comes
//! *** Add File: notes.md
//! +its first line
//! *** Delete File: unused.py
//! *** End Patch
//! ```
//!
//! A chunk has no line numbers. It is found by its lines, below the chunk before it.

mod parse;
mod place;

pub use parse::{Parser, in_folder, parse};
pub use place::splices;

use super::diff::Kind;

/// What a patch does to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilePatch {
    pub path: String,
    pub action: Action,
}

/// The three things that a patch can do to a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Add(String),
    Delete,
    Update {
        move_to: Option<String>,
        chunks: Vec<Chunk>,
    },
}

/// One run of lines that a patch changes, with those around it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chunk {
    /// These lines stand somewhere above it, in this order, such as a class and then its method.
    pub headings: Vec<String>,
    /// No line has its newline.
    pub lines: Vec<(Kind, String)>,
    pub is_at_end: bool,
    /// An empty line with no mark follows it. That is one of the file's lines if the file has one
    /// there, and otherwise only spacing.
    pub ends_in_bare_line: bool,
}

impl Chunk {
    pub fn old_text(&self) -> String {
        self.text_without(Kind::Added)
    }

    pub fn new_text(&self) -> String {
        self.text_without(Kind::Removed)
    }

    fn old_lines(&self) -> Vec<&str> {
        let old = self.lines.iter().filter(|(kind, _)| *kind != Kind::Added);
        old.map(|(_, line)| line.as_str()).collect()
    }

    fn text_without(&self, left_out: Kind) -> String {
        let lines = self.lines.iter().filter(|(kind, _)| *kind != left_out);
        lines.flat_map(|(_, line)| [line, "\n"]).collect()
    }
}
