//! Holds what takes the keys for a while: a question, a review, a plan, a list, a diff, a search, a
//! selection, the help.
//!
//! The top layer has the focus. It is the only one that is drawn, and it gets each key first.

mod browse;
mod changes;
mod help;
mod layer;
mod pick;
mod plan;
mod question;
mod stage;

use std::time::Instant;

pub use browse::{BrowseLayer, SearchLayer};
pub use changes::ChangesLayer;
pub use help::HelpLayer;
pub use layer::{Layer, Outcome, Panel, Placement};
pub use pick::PickLayer;
pub use plan::PlanLayer;
pub use question::QuestionLayer;
pub use stage::StageLayer;

use super::components::field::Field;
use super::input::key_press::KeyPress;
use super::session_view::SessionView;
use super::window::Window;

/// The stack of open layers, with the top one last.
#[derive(Default)]
pub struct Layers(Vec<Box<dyn Layer>>);

impl Layers {
    pub fn push(&mut self, layer: impl Layer + 'static) {
        if let Some(covered) = self.top() {
            covered.on_covered();
        }
        self.0.push(Box::new(layer));
    }

    pub fn insert_at_bottom(&mut self, layer: impl Layer + 'static) {
        self.0.insert(0, Box::new(layer));
    }

    pub fn top(&mut self) -> Option<&mut Box<dyn Layer>> {
        self.0.last_mut()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the agent waits for an answer.
    pub fn has_question(&self) -> bool {
        self.0.iter().any(|layer| layer.is_question())
    }

    pub fn waits_for_user(&self) -> bool {
        self.0.iter().any(|layer| layer.waits_for_user())
    }

    /// Where typing goes, if not to the composer.
    pub fn field(&mut self) -> Option<&mut Field> {
        self.top()?.field()
    }

    pub fn on_key(
        &mut self,
        key: KeyPress,
        view: &mut SessionView,
        window: &mut Window,
    ) -> Outcome {
        let Some(top) = self.top() else {
            return Outcome::Passed;
        };
        let outcome = top.on_key(key, view, window);
        if matches!(outcome, Outcome::Close | Outcome::CloseAndPass) {
            self.0.pop();
        }
        outcome
    }

    /// When the top layer wants to hear that no further key has come.
    pub fn held_key_due(&self) -> Option<Instant> {
        self.0.last()?.guard()?.held_key_due()
    }

    pub fn release_held_key(&mut self, now: Instant, view: &mut SessionView, window: &mut Window) {
        if self
            .top()
            .is_some_and(|top| top.release_held_key(now, view, window) == Outcome::Close)
        {
            self.0.pop();
        }
    }

    /// When the top layer will look different with no input.
    pub fn next_change(&self, now: Instant) -> Option<Instant> {
        self.0.last()?.guard()?.arms_at(now)
    }

    /// Closes the questions that nobody waits for the answer to any more.
    pub fn drop_questions(&mut self, view: &mut SessionView) {
        for mut question in self.0.extract_if(.., |layer| layer.is_question()) {
            question.on_dropped(view);
        }
    }
}
