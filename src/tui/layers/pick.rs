//! Implements a list to choose from.

use ratatui::text::Line;

use super::context::{LayerContext, LayerRequest};
use super::layer::{Layer, Outcome, Panel};
use crate::agent::{Answer, BUILT_IN_PREFIX, Item, Pick, Question};
use crate::text::excerpt;
use crate::tui::components::field::Field;
use crate::tui::components::picker::Picker;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;

/// A picker, and what becomes of its choice.
pub struct PickLayer {
    picker: Picker,
    purpose: Purpose,
}

enum Purpose {
    /// The choice answers the agent's question, which is taken then.
    Question(Option<Box<Question>>),
    /// It is the argument of this slash command.
    Command(&'static str),
    Composer,
}

impl PickLayer {
    fn new(pick: Pick, purpose: Purpose) -> Self {
        Self {
            picker: Picker::new(pick),
            purpose,
        }
    }

    pub fn for_question(pick: Pick, question: Question) -> Self {
        Self::new(pick, Purpose::Question(Some(question.into())))
    }

    pub fn for_command(pick: Pick, command: &'static str) -> Self {
        Self::new(pick, Purpose::Command(command))
    }

    pub fn of_prompt_history(prompts: &[String]) -> Self {
        let item = |prompt: &String| Item {
            label: excerpt(prompt, 300),
            ..Item::new(prompt, "")
        };
        Self::new(
            Pick::closed("Earlier prompts", prompts.iter().map(item).collect()),
            Purpose::Composer,
        )
    }
}

impl Layer for PickLayer {
    fn on_key(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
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
        match (&mut self.purpose, answer) {
            (Purpose::Question(question), answer) => {
                if let Some(question) = question.take() {
                    context.request(LayerRequest::Answer(question, answer));
                }
            }
            (Purpose::Command(name), Answer::Words(value)) => context.request(
                LayerRequest::Submit(format!("/{BUILT_IN_PREFIX}{name} {value}")),
            ),
            (Purpose::Composer, Answer::Words(text)) => context.composer.set(&text),
            _ => {}
        }
        Outcome::Close
    }

    fn hint(&self, _: &Keymap) -> String {
        "↑↓ choose · enter · esc cancel".into()
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        Some(self.picker.rows(panel.width, panel.height, panel.context))
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.picker.query)
    }

    fn is_question(&self) -> bool {
        matches!(self.purpose, Purpose::Question(_))
    }
}
