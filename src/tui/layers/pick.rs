//! Implements a list to choose from.

use ratatui::text::Line;

use super::layer::{Layer, Outcome, Panel};
use crate::agent::{Answer, Item, Pick, Question};
use crate::text::excerpt;
use crate::tui::components::field::Field;
use crate::tui::components::picker::Picker;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
use crate::tui::render::theme::Theme;
use crate::tui::session_view::SessionView;
use crate::tui::window::Window;

/// A picker whose choice answers the agent's question, or with no question goes to the composer.
pub struct PickLayer {
    picker: Picker,
    question: Option<Question>,
}

impl PickLayer {
    pub fn new(pick: Pick, question: Option<Question>, theme: &Theme) -> Self {
        Self {
            picker: Picker::new(pick, theme),
            question,
        }
    }

    pub fn of_prompt_history(window: &Window) -> Self {
        let item = |prompt: &String| Item {
            label: excerpt(prompt, 300),
            ..Item::new(prompt, "")
        };
        Self::new(
            Pick::closed(
                "Earlier prompts",
                window.prompt_history().iter().map(item).collect(),
            ),
            None,
            &window.theme,
        )
    }
}

impl Layer for PickLayer {
    fn on_key(&mut self, key: KeyPress, view: &mut SessionView, _: &mut Window) -> Outcome {
        if key.cancels() {
            return if self.is_question() {
                Outcome::StopTurn
            } else {
                Outcome::Close
            };
        }
        let Some(answer) = self.picker.key(key.event) else {
            return Outcome::Consumed;
        };
        match (self.question.take(), answer) {
            (Some(question), answer) => question.answer(answer),
            (None, Answer::Words(text)) => view.composer.set(&text),
            (None, _) => {}
        }
        Outcome::Close
    }

    fn hint(&self, _: &Keymap) -> String {
        "↑↓ choose · enter · esc cancel".into()
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Vec<Line<'static>> {
        self.picker.rows(panel.width, panel.height, panel.context)
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.picker.query)
    }

    fn is_question(&self) -> bool {
        self.question.is_some()
    }
}
