//! Implements the two layers that move a selection through the transcript: by arrows, and by a
//! search.

use crossterm::event::KeyCode;
use ratatui::text::Line;

use super::context::{LayerContext, LayerRequest};
use super::layer::{Layer, Outcome, Panel, Placement};
use crate::tui::components::field::Field;
use crate::tui::components::text_view::TextView;
use crate::tui::components::transcript::{Direction, Matches, TranscriptView};
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
use crate::tui::render::viewport::{Items, Scroll, Viewport};
use crate::tui::render::wrap::{Breaks, hidden_lines};

/// Selects rows to open and to copy.
#[derive(Default)]
pub struct BrowseLayer {
    /// The selected row's whole text, while it has the screen to itself.
    whole: Option<(TextView, Viewport)>,
}

impl Layer for BrowseLayer {
    fn on_key(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        let leaves = key.cancels() || key.event.code == KeyCode::Char('q');
        match key.event.code {
            KeyCode::Char('c') if !leaves => {
                context.request(LayerRequest::Copy(context.transcript.selected_source()))
            }
            KeyCode::Char('x') => {
                context.request(LayerRequest::Copy(context.transcript.selected_input()))
            }
            _ if self.whole.is_some() && leaves => self.whole = None,
            _ if self.whole.is_some() => {
                if let Some(scroll) = key.reading_scroll() {
                    self.scroll(scroll, context.transcript);
                }
            }
            _ if let Some(scroll) = key.bound_scroll() => self.scroll(scroll, context.transcript),
            _ if leaves => return close(context),
            KeyCode::Up | KeyCode::Char('k') => context.transcript.step(Direction::Backwards),
            KeyCode::Down | KeyCode::Char('j') => context.transcript.step(Direction::Forwards),
            KeyCode::Enter | KeyCode::Char(' ') => context.transcript.toggle_selected(),
            KeyCode::Char('v') => {
                let text = context.transcript.selected_source();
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

    fn rows(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        let Some((text, viewport)) = &mut self.whole else {
            return Some(Vec::new());
        };
        let shown = viewport.lay_out(text, panel.width, panel.height.saturating_sub(1));
        let mut rows = shown.rows;
        rows.push(hidden_lines(shown.items, text.count(), panel.context.quiet));
        Some(rows)
    }

    fn placement(&self) -> Placement {
        if self.whole.is_some() {
            Placement::FullScreen
        } else {
            Placement::Below
        }
    }

    fn scroll(&mut self, scroll: Scroll, transcript: &mut TranscriptView) {
        match &mut self.whole {
            Some((_, viewport)) => viewport.scroll(scroll),
            None => transcript.scroll(scroll),
        }
    }
}

/// Searches the transcript for the text in its field.
pub struct SearchLayer {
    field: Field,
    matches: Option<Matches>,
}

impl SearchLayer {
    pub fn new() -> Self {
        Self {
            field: Field::new("Search the transcript…"),
            matches: None,
        }
    }

    fn search(&mut self, direction: Option<Direction>, context: &mut LayerContext<'_>) {
        self.matches = context.transcript.search(&self.field.text(), direction);
        if self.matches.is_none() && !self.field.is_empty() {
            context.flash("No match.");
        }
    }
}

impl Layer for SearchLayer {
    fn on_key(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        let direction = match key.event.code {
            _ if let Some(scroll) = key.bound_scroll() => {
                self.scroll(scroll, context.transcript);
                return Outcome::Consumed;
            }
            _ if key.cancels() => return close(context),
            KeyCode::Enter | KeyCode::Up => Some(Direction::Backwards),
            KeyCode::Down => Some(Direction::Forwards),
            _ => {
                self.field.key(key.event);
                None
            }
        };
        self.search(direction, context);
        Outcome::Consumed
    }

    fn on_pasted(&mut self, context: &mut LayerContext<'_>) {
        self.search(None, context);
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

fn close(context: &mut LayerContext<'_>) -> Outcome {
    context.transcript.clear_selection();
    // A search may have read every row back into memory.
    context.request(LayerRequest::PageOutRows);
    Outcome::Close
}
