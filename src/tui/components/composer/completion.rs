//! The list that opens over the composer for a `/` command or an `@` file.

use ratatui::text::{Line, Span};

use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::clip;

const MAX_ROWS: usize = 8;

pub struct Suggestion {
    pub label: String,
    pub help: String,
    /// What takes the place of the word being typed.
    pub text: String,
}

impl Suggestion {
    pub fn file(path: String) -> Self {
        Self { text: mention(&path), label: path, help: String::new() }
    }
}

pub fn mention(path: &str) -> String {
    if path.contains(char::is_whitespace) { format!("@\"{path}\" ") } else { format!("@{path} ") }
}

#[derive(Default)]
pub struct Completion {
    /// The word before the caret, with its `/` or `@`.
    pub word: String,
    suggestions: Vec<Suggestion>,
    selected: usize,
}

impl Completion {
    pub fn offer(&mut self, suggestions: Vec<Suggestion>) {
        (self.suggestions, self.selected) = (suggestions, 0);
    }

    pub fn current(&self) -> Option<&Suggestion> {
        self.suggestions.get(self.selected)
    }

    pub fn step(&mut self, backwards: bool) {
        let count = self.suggestions.len().max(1);
        self.selected = (self.selected + if backwards { count - 1 } else { 1 }) % count;
    }

    pub fn rows(&self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let widest = self
            .suggestions
            .iter()
            .filter(|each| !each.help.is_empty())
            .map(|each| each.label.len())
            .max()
            .unwrap_or(0)
            .min(24);
        let row = |(index, Suggestion { label, help, .. }): (usize, &Suggestion)| {
            let (mark, style) = if index == self.selected { ("›", theme.accent) } else { (" ", Default::default()) };
            clip(
                &[
                    Span::styled(format!("{mark} {label:<widest$}"), style),
                    Span::styled(format!("  {help}"), theme.quiet),
                ],
                width,
            )
        };
        self.suggestions
            .iter()
            .enumerate()
            .skip((self.selected + 1).saturating_sub(MAX_ROWS))
            .take(MAX_ROWS)
            .map(row)
            .collect()
    }
}
