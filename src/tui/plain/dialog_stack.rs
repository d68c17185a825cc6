//! Holds the open dialogs, and keeps typing that only happens to meet one from answering it.

use std::time::{Duration, Instant};

use super::console::Line;
use super::dialog::{Desk, Dialog, Outcome};
use crate::agent::Event;

/// A line gives consent only if it was begun this long after its question was printed.
const ARMING: Duration = Duration::from_millis(400);

/// The last dialog gets the next line.
#[derive(Default)]
pub struct Dialogs {
    stack: Vec<Box<dyn Dialog>>,
    /// This is `None` until the last dialog's question has been printed.
    armed_at: Option<Instant>,
}

impl Dialogs {
    pub fn is_empty(&self) -> bool {
        self.stack.is_empty()
    }

    pub fn has_question(&self) -> bool {
        self.stack.iter().any(|dialog| dialog.is_question())
    }

    pub fn open(&mut self, dialog: impl Dialog + 'static, desk: &mut Desk) {
        dialog.show(desk);
        self.stack.push(Box::new(dialog));
        self.ask_again();
    }

    fn ask_again(&mut self) {
        self.armed_at = None;
    }

    /// Says the question if that is due, and returns when it takes an answer.
    pub fn ask(&mut self, desk: &mut Desk) -> Option<Instant> {
        let is_secret = self.stack.last().is_some_and(|dialog| dialog.is_secret());
        // What was typed of a key must not come into view once its question has gone.
        if desk.console.is_secret && !is_secret && !desk.console.line().is_empty() {
            desk.console.take_line();
        }
        desk.console.is_secret = is_secret;
        let dialog = self.stack.last()?;
        if self.armed_at.is_none() && (dialog.is_question() || !desk.is_busy) {
            desk.say(dialog.question());
            desk.console.print_now();
            self.armed_at = Some(Instant::now() + ARMING);
        }
        self.armed_at
    }

    pub fn on_line(&mut self, line: &Line, desk: &mut Desk) -> Outcome {
        let (text, armed_at) = (line.text.trim(), self.armed_at.take());
        let Some(dialog) = self.stack.last_mut() else {
            return Outcome::Passed;
        };
        if text.is_empty() {
            return Outcome::Open;
        }
        let is_deliberate = armed_at.is_some_and(|armed_at| line.first_key >= Some(armed_at));
        if dialog.is_guarded(text) && !is_deliberate {
            desk.say("That was pasted, or begun before the question was last asked, so it is no answer. The up arrow brings it back.");
            return Outcome::Open;
        }
        let outcome = dialog.on_line(text, desk);
        if matches!(outcome, Outcome::Closed | Outcome::Submit(_)) {
            self.stack.pop();
        }
        outcome
    }

    pub fn on_event(&mut self, event: &Event, desk: &mut Desk) {
        let mut has_news = false;
        self.stack.retain_mut(|dialog| {
            let outcome = dialog.on_event(event, desk);
            has_news |= outcome != Outcome::Passed;
            outcome != Outcome::Closed
        });
        if has_news {
            self.ask_again();
        }
    }

    /// Closes the last dialog unless the agent waits for it. Returns whether it did.
    pub fn cancel(&mut self) -> bool {
        self.ask_again();
        self.stack.pop_if(|dialog| !dialog.is_question()).is_some()
    }

    pub fn drop_questions(&mut self) {
        self.stack.retain(|dialog| !dialog.is_question());
        self.ask_again();
    }

    /// A review or a plan is out of date once the user has started something else.
    pub fn keep_only_questions(&mut self) {
        self.stack.retain(|dialog| dialog.is_question());
    }
}
