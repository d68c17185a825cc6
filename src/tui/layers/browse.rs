//! Implements the two layers that move a selection through the transcript: by arrows, and by a
//! search.

use crossterm::event::KeyCode;
use ratatui::text::Line;

use super::layer::{Layer, Outcome, Panel, Placement};
use crate::tui::components::field::Field;
use crate::tui::components::text_view::TextView;
use crate::tui::components::transcript::{Direction, Matches};
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
use crate::tui::render::theme::Theme;
use crate::tui::render::viewport::{Items, Scroll, Viewport};
use crate::tui::render::wrap::{Breaks, hidden_lines};
use crate::tui::session_view::SessionView;
use crate::tui::window::Window;

/// Selects rows to open and to copy.
#[derive(Default)]
pub struct BrowseLayer {
    /// The selected row's whole text, while it has the screen to itself.
    whole: Option<(TextView, Viewport)>,
}

impl Layer for BrowseLayer {
    fn on_key(&mut self, key: KeyPress, view: &mut SessionView, window: &mut Window) -> Outcome {
        let leaves = key.cancels() || key.event.code == KeyCode::Char('q');
        match key.event.code {
            KeyCode::Char('c') if !leaves => view.copy(view.transcript.selected_source(), window),
            KeyCode::Char('x') => view.copy(view.transcript.selected_input(), window),
            _ if self.whole.is_some() && leaves => self.whole = None,
            _ if self.whole.is_some() => {
                if let Some(scroll) = key.reading_scroll() {
                    self.scroll(scroll, view);
                }
            }
            _ if let Some(scroll) = key.bound_scroll() => self.scroll(scroll, view),
            _ if leaves => return close(view, window),
            KeyCode::Up | KeyCode::Char('k') => view.transcript.step(Direction::Backwards),
            KeyCode::Down | KeyCode::Char('j') => view.transcript.step(Direction::Forwards),
            KeyCode::Enter | KeyCode::Char(' ') => view.transcript.toggle_selected(),
            KeyCode::Char('v') => {
                let text = view.transcript.selected_source();
                self.whole =
                    text.map(|text| (TextView::new(&text, Breaks::Code), Viewport::at_start()));
            }
            _ => {}
        }
        Outcome::Consumed
    }

    fn hint(&self, _: &Keymap) -> String {
        match self.whole {
            Some(_) => "↑↓ scroll · c copy · esc back".into(),
            None => "↑↓ select · enter open · v view all · c copy · x copy command · esc".into(),
        }
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Vec<Line<'static>> {
        let Some((text, viewport)) = &mut self.whole else {
            return Vec::new();
        };
        let shown = viewport.lay_out(text, panel.width, panel.height.saturating_sub(1));
        let mut rows = shown.rows;
        rows.push(hidden_lines(shown.items, text.count(), panel.context.quiet));
        rows
    }

    fn placement(&self) -> Placement {
        if self.whole.is_some() {
            Placement::FullScreen
        } else {
            Placement::Below
        }
    }

    fn scroll(&mut self, scroll: Scroll, view: &mut SessionView) {
        match &mut self.whole {
            Some((_, viewport)) => viewport.scroll(scroll),
            None => view.transcript.scroll(scroll),
        }
    }
}

/// Searches the transcript for the text in its field.
pub struct SearchLayer {
    field: Field,
    matches: Option<Matches>,
}

impl SearchLayer {
    pub fn new(theme: &Theme) -> Self {
        Self {
            field: Field::new("Search the transcript…", theme),
            matches: None,
        }
    }
}

impl Layer for SearchLayer {
    fn on_key(&mut self, key: KeyPress, view: &mut SessionView, window: &mut Window) -> Outcome {
        let direction = match key.event.code {
            _ if let Some(scroll) = key.bound_scroll() => {
                self.scroll(scroll, view);
                return Outcome::Consumed;
            }
            _ if key.cancels() => return close(view, window),
            KeyCode::Enter | KeyCode::Up => Some(Direction::Backwards),
            KeyCode::Down => Some(Direction::Forwards),
            _ => {
                self.field.key(key.event);
                None
            }
        };
        self.matches = view.transcript.search(&self.field.text(), direction);
        if self.matches.is_none() && !self.field.is_empty() {
            view.status.flash = "No match.".into();
        }
        Outcome::Consumed
    }

    fn hint(&self, _: &Keymap) -> String {
        let place = self
            .matches
            .map(|Matches { number, total }| format!("match {number} of {total} · "))
            .unwrap_or_default();
        format!("{place}enter or ↑ older · ↓ newer · esc close")
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.field)
    }
}

fn close(view: &mut SessionView, window: &Window) -> Outcome {
    view.transcript.clear_selection();
    // A search may have read every row back into memory.
    view.page_out_rows(window);
    Outcome::Close
}
