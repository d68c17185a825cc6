//! Holds the list that opens over the composer for a `/` command or an `@` file.

use ratatui::text::{Line, Span};

use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::clip;

const MAX_ROWS: usize = 8;

/// A suggestion is one row of the list.
pub struct Suggestion {
    pub label: String,
    pub help: String,
    /// This takes the place of the word being typed.
    pub text: String,
}

impl Suggestion {
    pub fn file(path: String) -> Self {
        Self {
            text: mention(&path),
            label: path,
            help: String::new(),
        }
    }
}

pub fn mention(path: &str) -> String {
    if path.contains(char::is_whitespace) {
        format!("@\"{path}\" ")
    } else {
        format!("@{path} ")
    }
}

/// This holds the suggestions for the word being typed, and which of them is selected.
#[derive(Default)]
pub struct Completion {
    /// This is the word before the caret, with its `/` or `@`.
    pub word: String,
    suggestions: Vec<Suggestion>,
    selected: usize,
}

impl Completion {
    pub fn offer(&mut self, suggestions: Vec<Suggestion>) {
        self.suggestions = suggestions;
        self.selected = 0;
    }

    pub fn current(&self) -> Option<&Suggestion> {
        self.suggestions.get(self.selected)
    }

    pub fn select_next(&mut self) {
        self.selected = (self.selected + 1) % self.suggestions.len().max(1);
    }

    pub fn select_previous(&mut self) {
        let last = self.suggestions.len().saturating_sub(1);
        self.selected = self.selected.checked_sub(1).unwrap_or(last);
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
        let first = (self.selected + 1).saturating_sub(MAX_ROWS);
        let mut rows = Vec::new();
        for (index, Suggestion { label, help, .. }) in self
            .suggestions
            .iter()
            .enumerate()
            .skip(first)
            .take(MAX_ROWS)
        {
            let (mark, style) = if index == self.selected {
                ("›", theme.accent)
            } else {
                (" ", Default::default())
            };
            let label = Span::styled(format!("{mark} {label:<widest$}"), style);
            rows.push(clip(
                &[label, Span::styled(format!("  {help}"), theme.quiet)],
                width,
            ));
        }
        if self.suggestions.len() > MAX_ROWS {
            let place = format!(
                "  {} of {} · ↑↓ for more, or go on typing",
                self.selected + 1,
                self.suggestions.len()
            );
            rows.push(clip(&[Span::styled(place, theme.quiet)], width));
        }
        rows
    }
}
