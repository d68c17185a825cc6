//! What takes the keys for a while: a list, a diff, a search, a selection, the help.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::app::App;
use crate::agent::{Answer, Question};
use crate::tui::components::diff::Viewer;
use crate::tui::components::field::Field;
use crate::tui::components::picker::Picker;

pub enum Overlay {
    /// With no question, the choice goes to the composer.
    Pick(Box<Picker>, Option<Box<Question>>),
    Changes(Box<Viewer>),
    Search(Box<Field>),
    Browse,
    Keys,
}

impl Overlay {
    pub fn field(&mut self) -> Option<&mut Field> {
        match self {
            Self::Pick(picker, _) => Some(&mut picker.query),
            Self::Search(field) => Some(field),
            _ => None,
        }
    }

    pub fn hint(&self) -> &'static str {
        match self {
            Self::Pick(..) => "↑↓ choose · enter · esc cancel",
            Self::Changes(_) => "↑↓ scroll",
            Self::Search(_) => "enter or ↑ older · ↓ newer · esc close",
            Self::Browse => "↑↓ select · enter open · c copy · esc close",
            Self::Keys => "any key closes",
        }
    }
}

impl App {
    pub(super) fn on_overlay_key(&mut self, key: KeyEvent) {
        let leaves =
            matches!((key.code, key.modifiers), (KeyCode::Esc, _) | (KeyCode::Char('c'), KeyModifiers::CONTROL));
        let Some(overlay) = &mut self.overlay else { return };
        match (overlay, key.code) {
            (Overlay::Pick(_, Some(_)), _) if leaves => self.stop(),
            (Overlay::Keys, _) | (Overlay::Changes(_) | Overlay::Browse, KeyCode::Char('q')) => self.close_overlay(),
            _ if leaves => self.close_overlay(),
            (Overlay::Pick(picker, _), _) => {
                if let Some(answer) = picker.key(key) {
                    self.picked(answer);
                }
            }
            (Overlay::Changes(viewer), code) => viewer.press(code),
            (Overlay::Search(field), code) => {
                let moves = matches!(code, KeyCode::Enter | KeyCode::Up | KeyCode::Down);
                if !moves {
                    field.key(key);
                }
                if !self.transcript.search(&field.text(), code != KeyCode::Down) && !field.is_empty() {
                    self.status.flash = if moves { "No more matches." } else { "No match." }.into();
                }
            }
            (Overlay::Browse, KeyCode::Up | KeyCode::Char('k')) => self.transcript.step(true),
            (Overlay::Browse, KeyCode::Down | KeyCode::Char('j')) => self.transcript.step(false),
            (Overlay::Browse, KeyCode::Enter | KeyCode::Char(' ')) => self.transcript.toggle_selected(),
            (Overlay::Browse, KeyCode::Char('c')) => self.copy(self.transcript.selected_source()),
            (Overlay::Browse, _) => {}
        }
    }

    fn close_overlay(&mut self) {
        self.overlay = None;
        self.transcript.leave();
        // A search may have read every row back.
        self.shed();
        crate::process::return_free_memory();
    }

    fn picked(&mut self, answer: Answer) {
        match (self.overlay.take(), answer) {
            (Some(Overlay::Pick(_, Some(question))), answer) => question.answer(answer),
            (_, Answer::Words(text)) => self.composer.set(&text),
            _ => {}
        }
    }

    pub(super) fn copy(&mut self, text: Option<String>) {
        self.status.flash = text.map_or("There is nothing to copy.", |text| self.clipboard.copy(&text)).into();
    }
}
