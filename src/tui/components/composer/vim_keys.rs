//! Passes the composer's keys to vim's modes, and their result back to the field.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;

use crate::text::vim::{Buffer, Vim, VimMode};
use crate::tui::components::field::Field;

#[derive(Default)]
pub struct VimKeys(Vim);

impl VimKeys {
    pub fn is_inserting(&self) -> bool {
        self.0.mode() == VimMode::Insert
    }

    /// Whether Esc would leave a mode or drop half a command.
    pub fn takes_escape(&self) -> bool {
        self.0.mode() != VimMode::Normal || !self.0.pending_keys().is_empty()
    }

    /// The mode, with the keys of a command that is not whole yet.
    pub fn label(&self) -> String {
        let mode = match self.0.mode() {
            VimMode::Insert => "INSERT",
            VimMode::Normal => "NORMAL",
            VimMode::Visual {
                is_lines: false, ..
            } => "VISUAL",
            VimMode::Visual { is_lines: true, .. } => "VISUAL LINE",
        };
        format!("{mode} {}", crate::text::tail(self.0.pending_keys(), 10))
            .trim_end()
            .into()
    }

    pub fn start_over(&mut self) {
        self.0.start_over();
    }

    pub fn escape(&mut self, field: &mut Field) {
        self.edit(field, |vim, buffer| vim.escape(buffer));
    }

    /// Returns false if the key is not for vim. It then has its usual meaning.
    pub fn on_key(&mut self, key: KeyEvent, field: &mut Field) -> bool {
        let pressed = match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            // A terminal sends this for an Esc that another key follows at once.
            (KeyCode::Char(character), KeyModifiers::ALT) => {
                self.escape(field);
                character
            }
            _ if self.is_inserting() => return false,
            (KeyCode::Char('r'), KeyModifiers::CONTROL) => {
                self.edit(field, Vim::redo);
                return true;
            }
            (KeyCode::Char(character), KeyModifiers::NONE) => character,
            (KeyCode::Left | KeyCode::Backspace, KeyModifiers::NONE) if !field.is_empty() => 'h',
            (KeyCode::Right, KeyModifiers::NONE) if !field.is_empty() => 'l',
            _ => return false,
        };
        self.type_key(pressed, field);
        true
    }

    /// In normal mode, `k` on the first line and `j` on the last go through the history, as the arrows do.
    pub fn arrow_meant_by(&self, key: KeyEvent, field: &Field) -> Option<KeyCode> {
        let (is_at_top, is_at_bottom) = field.is_at_edges();
        match key.code {
            _ if self.takes_escape() || !key.modifiers.is_empty() => None,
            KeyCode::Char('k') if is_at_top => Some(KeyCode::Up),
            KeyCode::Char('j') if is_at_bottom => Some(KeyCode::Down),
            _ => None,
        }
    }

    pub fn type_key(&mut self, key: char, field: &mut Field) {
        // An empty prompt has nothing to search or filter, so these begin what they begin in insert mode.
        if field.is_empty() && !self.takes_escape() && matches!(key, '/' | '!' | '@') {
            self.type_key('i', field);
        }
        if self.is_inserting() {
            field.insert(&key.to_string());
        } else {
            self.edit(field, |vim, buffer| vim.press(key, buffer));
        }
    }

    pub fn show_selection(&self, field: &mut Field, style: Style) {
        let is_visual = matches!(self.0.mode(), VimMode::Visual { .. });
        let selection = is_visual.then(|| self.0.selection(&field.buffer()));
        field.highlight(selection.flatten(), style);
    }

    fn edit(&mut self, field: &mut Field, change: impl FnOnce(&mut Vim, &mut Buffer)) {
        let mut buffer = field.buffer();
        change(&mut self.0, &mut buffer);
        field.set_buffer(&buffer);
    }
}
