//! Lets the user answer a question by picking from a list.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::text::{Line, Span};

use crate::agent::{Answer, Item, Pick};
use crate::tui::components::field::Field;
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::{Breaks, clip, spread, wrap};

const MAX_ROWS: usize = 14;

/// A picker is a list that is narrowed by typing. It takes the composer's place.
pub struct Picker {
    pick: Pick,
    pub query: Field,
    /// This is the query that `matches` is for.
    matched: Option<String>,
    matches: Vec<usize>,
    selected: usize,
}

impl Picker {
    pub fn new(pick: Pick) -> Self {
        let mut query = Field::new(if pick.items.is_empty() {
            "Type or paste it…"
        } else {
            "Type to narrow…"
        });
        if pick.secret {
            query.mask();
        }
        Self {
            pick,
            query,
            matched: None,
            matches: Vec::new(),
            selected: 0,
        }
    }

    fn refresh(&mut self) {
        let query = self.query.text();
        if self.matched.as_ref() == Some(&query) {
            return;
        }
        let pattern = Pattern::parse(&query, CaseMatching::Ignore, Normalization::Smart);
        let mut matcher = Matcher::default();
        let mut buffer = Vec::new();
        let mut scored = Vec::new();
        for (index, item) in self.pick.items.iter().enumerate() {
            if let Some(score) =
                pattern.score(Utf32Str::new(&item.label, &mut buffer), &mut matcher)
            {
                scored.push((std::cmp::Reverse(score), index));
            }
        }
        scored.sort_unstable();
        self.matches = scored.into_iter().map(|(_, index)| index).collect();
        let is_in_use = |&index: &usize| {
            query.is_empty() && Some(&self.pick.items[index].value) == self.pick.in_use.as_ref()
        };
        self.selected = self.matches.iter().position(is_in_use).unwrap_or(0);
        self.matched = Some(query);
    }

    fn current(&self) -> Option<&Item> {
        self.matches
            .get(self.selected)
            .map(|&index| &self.pick.items[index])
    }

    /// Returns the answer, if the key gave one.
    pub fn key(&mut self, key: KeyEvent) -> Option<Answer> {
        self.refresh();
        let last = self.matches.len().saturating_sub(1);
        match (key.code, key.modifiers) {
            (KeyCode::Char(key), KeyModifiers::CONTROL)
                if self.pick.actions.iter().any(|action| action.0 == key) =>
            {
                return Some(Answer::Act(
                    key,
                    self.current()
                        .map(|item| item.value.clone())
                        .unwrap_or_default(),
                ));
            }
            (KeyCode::Up, _) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => {
                self.selected = self.selected.checked_sub(1).unwrap_or(last)
            }
            (KeyCode::Down, _) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => {
                self.selected = (self.selected + 1) % (last + 1)
            }
            (KeyCode::PageUp, _) => self.selected = self.selected.saturating_sub(MAX_ROWS),
            (KeyCode::PageDown, _) => self.selected = (self.selected + MAX_ROWS).min(last),
            (KeyCode::Enter, _) => return self.chosen().map(Answer::Words),
            _ => self.query.key(key),
        }
        None
    }

    /// Returns the selected item's value or, if nothing matches and any answer is allowed, the
    /// typed text.
    fn chosen(&self) -> Option<String> {
        if let Some(item) = self.current() {
            return Some(item.value.clone());
        }
        let typed = self.query.text().trim().to_owned();
        if self.pick.open && !typed.is_empty() {
            Some(typed)
        } else {
            None
        }
    }

    pub fn rows(&mut self, width: usize, height: usize, theme: &Theme) -> Vec<Line<'static>> {
        self.refresh();
        let mut hints: String = self
            .pick
            .actions
            .iter()
            .map(|(key, label)| format!("ctrl+{key} {label} · "))
            .collect();
        if !self.pick.items.is_empty() {
            hints += &format!("{} of {}", self.matches.len(), self.pick.items.len());
        }
        let mut rows = vec![spread(
            &[Span::styled(&self.pick.title, theme.strong)],
            &[Span::styled(hints, theme.quiet)],
            width,
        )];
        let mut preview = match self.current() {
            Some(item) if !item.preview.is_empty() => wrap(
                &[Span::styled(format!("\n{}", item.preview), theme.quiet)],
                width,
                Breaks::Words,
            ),
            _ => Vec::new(),
        };
        preview.truncate(height / 3);
        let room = height.saturating_sub(1 + preview.len()).min(MAX_ROWS);
        let first = (self.selected + 1).saturating_sub(room);
        for (place, &index) in self.matches.iter().enumerate().skip(first).take(room) {
            let item = &self.pick.items[index];
            let (mark, style) = if place == self.selected {
                ("›", theme.accent)
            } else {
                (" ", Default::default())
            };
            let label = Span::styled(format!("{mark} {}", item.label), style);
            rows.push(spread(
                &[label],
                &clip(&[Span::styled(&item.detail, theme.quiet)], width / 2).spans,
                width,
            ));
        }
        rows.extend(preview);
        rows
    }
}
