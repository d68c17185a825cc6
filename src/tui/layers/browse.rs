//! Implements the two layers that move a selection through the transcript: by arrows, and by a
//! search.

use crossterm::event::KeyCode;

use super::layer::{Layer, Outcome};
use crate::tui::components::field::Field;
use crate::tui::components::transcript::Direction;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
use crate::tui::render::theme::Theme;
use crate::tui::session_view::SessionView;
use crate::tui::window::Window;

/// Selects rows to open and to copy.
pub struct BrowseLayer;

impl Layer for BrowseLayer {
    fn on_key(&mut self, key: KeyPress, view: &mut SessionView, window: &mut Window) -> Outcome {
        match key.event.code {
            _ if let Some(scroll) = key.bound_scroll() => self.scroll(scroll, view),
            code if key.cancels() || code == KeyCode::Char('q') => return close(view, window),
            KeyCode::Up | KeyCode::Char('k') => view.transcript.step(Direction::Backwards),
            KeyCode::Down | KeyCode::Char('j') => view.transcript.step(Direction::Forwards),
            KeyCode::Enter | KeyCode::Char(' ') => view.transcript.toggle_selected(),
            KeyCode::Char('c') => view.copy(view.transcript.selected_source(), window),
            _ => {}
        }
        Outcome::Consumed
    }

    fn hint(&self, _: &Keymap) -> String {
        "↑↓ select · enter open · c copy · esc close".into()
    }
}

/// Searches the transcript for the text in its field.
pub struct SearchLayer(Field);

impl SearchLayer {
    pub fn new(theme: &Theme) -> Self {
        Self(Field::new("Search the transcript…", theme))
    }

    fn search(&self, direction: Direction, if_not_found: &str, view: &mut SessionView) {
        if !view.transcript.search(&self.0.text(), direction) && !self.0.is_empty() {
            view.status.flash = if_not_found.into();
        }
    }
}

impl Layer for SearchLayer {
    fn on_key(&mut self, key: KeyPress, view: &mut SessionView, window: &mut Window) -> Outcome {
        match key.event.code {
            _ if let Some(scroll) = key.bound_scroll() => self.scroll(scroll, view),
            _ if key.cancels() => return close(view, window),
            KeyCode::Enter | KeyCode::Up => {
                self.search(Direction::Backwards, "No more matches.", view)
            }
            KeyCode::Down => self.search(Direction::Forwards, "No more matches.", view),
            _ => {
                self.0.key(key.event);
                self.search(Direction::Backwards, "No match.", view);
            }
        }
        Outcome::Consumed
    }

    fn hint(&self, _: &Keymap) -> String {
        "enter or ↑ older · ↓ newer · esc close".into()
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.0)
    }
}

fn close(view: &mut SessionView, window: &Window) -> Outcome {
    view.transcript.clear_selection();
    // A search may have read every row back into memory.
    view.page_out_rows(window);
    Outcome::Close
}
