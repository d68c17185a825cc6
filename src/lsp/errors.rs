//! Tells the errors that a change introduces from those that were there before.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::text::diff::Diff;
use crate::text::excerpt;

/// The protocol's severity of an error. Warnings and hints have higher numbers.
const ERROR: u64 = 1;

/// A change to one file, as a server is asked about it.
#[derive(Clone)]
pub struct Edit {
    /// The absolute path by which the server knows the file.
    pub path: PathBuf,
    pub shown: String,
    pub diff: Arc<Diff>,
}

/// One error that a server has found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeError {
    pub path: String,
    /// This is counted from 0.
    pub line: usize,
    pub message: String,
}

impl std::fmt::Display for CodeError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{}:{}: {}",
            self.path,
            self.line.saturating_add(1),
            self.message
        )
    }
}

impl Edit {
    /// Picks the errors from a server's list of diagnostics.
    pub(super) fn errors_in(&self, diagnostics: &Value) -> Vec<CodeError> {
        let mut errors = Vec::new();
        for diagnostic in diagnostics.as_array().into_iter().flatten() {
            if diagnostic["severity"].as_u64().unwrap_or(ERROR) == ERROR {
                let words: Vec<&str> = diagnostic["message"]
                    .as_str()
                    .unwrap_or_default()
                    .split_whitespace()
                    .collect();
                errors.push(CodeError {
                    path: self.shown.clone(),
                    line: diagnostic["range"]["start"]["line"].as_u64().unwrap_or(0) as usize,
                    message: excerpt(&words.join(" "), 300),
                });
            }
        }
        errors.sort_by_key(|error| error.line);
        errors
    }

    /// Each old error cancels one new error with the same message. Lines move, so it prefers the
    /// one whose line has the same text.
    pub(super) fn introduced(&self, old: &[CodeError], mut new: Vec<CodeError>) -> Vec<CodeError> {
        let text_of = |lines: &crate::text::lines::Lines, error: &CodeError| {
            (error.line < lines.count()).then(|| lines.line(error.line).trim().to_owned())
        };
        let mut unmatched = Vec::new();
        for known in old {
            let text = text_of(&self.diff.old, known);
            match new.iter().position(|error| {
                error.message == known.message && text_of(&self.diff.new, error) == text
            }) {
                Some(at) => drop(new.remove(at)),
                None => unmatched.push(known),
            }
        }
        for known in unmatched {
            if let Some(at) = new.iter().position(|error| error.message == known.message) {
                new.remove(at);
            }
        }
        new
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::lines::Lines;

    /// Each line that has a `?` is an error, with the word after that as its message.
    fn errors(text: &str) -> Vec<CodeError> {
        let lines = text.lines().enumerate();
        lines
            .filter_map(|(line, text)| {
                Some(CodeError {
                    path: "f".into(),
                    line,
                    message: text.split_once('?')?.1.into(),
                })
            })
            .collect()
    }

    #[test]
    fn only_errors_that_the_old_text_lacks_are_introduced() {
        for (old, new, lines) in [
            ("", "a?x", vec![0]),
            ("a?x", "\n\na?x", vec![]),
            ("a?x", "b?x", vec![]),
            ("a?x", "b?x\na?x", vec![0]),
            ("a?x", "a?y", vec![0]),
            ("a?x\nb?x", "c?x\na?x\nd?x", vec![2]),
        ] {
            let diff = Arc::new(Diff::new(
                Arc::new(Lines::new(old.into())),
                Arc::new(Lines::new(new.into())),
            ));
            let edit = Edit {
                path: "f".into(),
                shown: "f".into(),
                diff,
            };
            let introduced = edit.introduced(&errors(old), errors(new));
            assert_eq!(
                introduced
                    .iter()
                    .map(|error| error.line)
                    .collect::<Vec<_>>(),
                lines,
                "{old:?} to {new:?}"
            );
        }
    }
}
