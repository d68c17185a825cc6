//! A list that is narrowed by typing. It takes the composer's place.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::text::{Line, Span};

use crate::agent::{Answer, Item, Pick};
use crate::tui::components::field::Field;
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::{Breaks, clip, spread, wrap};

const MAX_ROWS: usize = 14;

pub struct Picker {
    pick: Pick,
    pub query: Field,
    /// The query that `matches` is for.
    matched: Option<String>,
    matches: Vec<usize>,
    selected: usize,
}

impl Picker {
    pub fn new(pick: Pick, theme: &Theme) -> Self {
        let mut query = Field::new(if pick.items.is_empty() { "Type or paste it…" } else { "Type to narrow…" }, theme);
        if pick.secret {
            query.mask();
        }
        Self { pick, query, matched: None, matches: Vec::new(), selected: 0 }
    }

    fn refresh(&mut self) {
        let query = self.query.text();
        if self.matched.as_ref() == Some(&query) {
            return;
        }
        let (pattern, mut matcher, mut buffer) =
            (Pattern::parse(&query, CaseMatching::Ignore, Normalization::Smart), Matcher::default(), Vec::new());
        let score = |(index, item): (usize, &Item)| {
            Some((std::cmp::Reverse(pattern.score(Utf32Str::new(&item.label, &mut buffer), &mut matcher)?), index))
        };
        let mut scored: Vec<_> = self.pick.items.iter().enumerate().filter_map(score).collect();
        scored.sort_unstable();
        (self.matches, self.selected, self.matched) =
            (scored.into_iter().map(|(_, index)| index).collect(), 0, Some(query));
    }

    fn current(&self) -> Option<&Item> {
        self.matches.get(self.selected).map(|&index| &self.pick.items[index])
    }

    /// The answer, if the key gave one.
    pub fn key(&mut self, key: KeyEvent) -> Option<Answer> {
        self.refresh();
        let last = self.matches.len().saturating_sub(1);
        match (key.code, key.modifiers) {
            (KeyCode::Char(key), KeyModifiers::CONTROL) if self.pick.actions.iter().any(|action| action.0 == key) => {
                return Some(Answer::Act(key, self.current().map(|item| item.value.clone()).unwrap_or_default()));
            }
            (KeyCode::Up, _) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => {
                self.selected = self.selected.checked_sub(1).unwrap_or(last)
            }
            (KeyCode::Down, _) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => {
                self.selected = (self.selected + 1) % (last + 1)
            }
            (KeyCode::PageUp, _) => self.selected = self.selected.saturating_sub(MAX_ROWS),
            (KeyCode::PageDown, _) => self.selected = (self.selected + MAX_ROWS).min(last),
            (KeyCode::Enter, _) => {
                let typed =
                    Some(self.query.text().trim().to_owned()).filter(|typed| self.pick.open && !typed.is_empty());
                return self.current().map(|item| item.value.clone()).or(typed).map(Answer::Words);
            }
            _ => self.query.key(key),
        }
        None
    }

    pub fn rows(&mut self, width: usize, height: usize, theme: &Theme) -> Vec<Line<'static>> {
        self.refresh();
        let place = if self.pick.items.is_empty() {
            String::new()
        } else {
            format!("{} of {}", self.matches.len(), self.pick.items.len())
        };
        let place =
            self.pick.actions.iter().map(|(key, label)| format!("ctrl+{key} {label} · ")).collect::<String>() + &place;
        let mut rows =
            vec![spread(&[Span::styled(&self.pick.title, theme.strong)], &[Span::styled(place, theme.quiet)], width)];
        let mut preview = self.current().filter(|item| !item.preview.is_empty()).map_or(Vec::new(), |item| {
            wrap(&[Span::styled(format!("\n{}", item.preview), theme.quiet)], width, Breaks::Words)
        });
        preview.truncate(height / 3);
        let room = height.saturating_sub(1 + preview.len()).min(MAX_ROWS);
        for (place, &index) in self.matches.iter().enumerate().skip((self.selected + 1).saturating_sub(room)).take(room)
        {
            let (item, chosen) = (&self.pick.items[index], place == self.selected);
            let label = Span::styled(
                format!("{} {}", if chosen { "›" } else { " " }, item.label),
                if chosen { theme.accent } else { Default::default() },
            );
            rows.push(spread(&[label], &clip(&[Span::styled(&item.detail, theme.quiet)], width / 2).spans, width));
        }
        rows.extend(preview);
        rows
    }
}
