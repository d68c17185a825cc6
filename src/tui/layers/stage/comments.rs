//! Holds the user's comments on a review, and writes them as a prompt.

use crate::text::diff::{Diff, Kind};
use crate::text::{head, without_mentions};

/// This many lines on each side go with the line that a comment is on.
const LINES_AROUND: usize = 2;
const MAX_LINE_BYTES: usize = 300;

/// Where a comment stands. A file with no lines to show has its comment on the whole.
#[derive(Clone, PartialEq, Eq)]
pub struct Spot {
    pub path: String,
    /// Such as "line 12".
    line: String,
    /// The line and its neighbours, as a diff.
    code: String,
}

impl Spot {
    pub fn of_file(path: &str) -> Self {
        Self {
            path: path.into(),
            line: String::new(),
            code: String::new(),
        }
    }

    pub fn of_row(path: &str, diff: &Diff, index: usize) -> Self {
        let row = diff.rows[index];
        let line = match row.kind {
            Kind::Removed => format!(", removed line {}", row.old + 1),
            Kind::Same | Kind::Added => format!(", line {}", row.new + 1),
        };
        let mut code = String::new();
        for at in index.saturating_sub(LINES_AROUND)..diff.rows.len().min(index + LINES_AROUND + 1)
        {
            let near = diff.rows[at];
            let text = head(near.text(&diff.old, &diff.new).trim_end(), MAX_LINE_BYTES);
            let mark = if at == index { "=>" } else { "  " };
            code += &format!("{mark} {}{text}\n", near.kind.sign());
        }
        Self {
            path: path.into(),
            line,
            code,
        }
    }

    pub fn name(&self) -> String {
        format!("{}{}", self.path, self.line)
    }
}

/// The comments, in the order that they were made.
#[derive(Default)]
pub struct Comments(Vec<(Spot, String)>);

impl Comments {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn on_file(&self, path: &str) -> usize {
        self.0.iter().filter(|(spot, _)| spot.path == path).count()
    }

    pub fn at(&self, spot: &Spot) -> &str {
        self.0
            .iter()
            .find(|(own, _)| own == spot)
            .map_or("", |(_, text)| text)
    }

    /// An empty text removes the comment.
    pub fn set(&mut self, spot: Spot, text: &str) {
        self.0.retain(|(own, _)| *own != spot);
        if !text.is_empty() {
            self.0.push((spot, text.into()));
        }
    }

    /// All the comments with their places and code, and then the note.
    pub fn as_prompt(&self, note: &str) -> String {
        self.joined(note, |code| code.into())
    }

    /// The same, for the composer. Only what the user has written can attach files.
    pub fn for_composer(&self, note: &str) -> String {
        self.joined(note, without_mentions)
    }

    fn joined(&self, note: &str, quote: fn(&str) -> String) -> String {
        let mut parts = Vec::new();
        if !self.is_empty() {
            parts.push("Revise the staged changes. My comments:".to_owned());
        }
        for (spot, text) in &self.0 {
            parts.push(quote(&format!("{}:\n{}", spot.name(), spot.code)) + text);
        }
        if !note.is_empty() {
            parts.push(note.into());
        }
        parts.join("\n\n")
    }
}
