//! Implements the field of a review. It takes the composer's place, so that the composer's text is left
//! alone.

use super::comments::Spot;
use super::state::ReviewState;
use crate::tui::components::field::Field;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::{Action, Keymap};
use crate::tui::layers::{LayerContext, Outcome};

/// Something that is being typed in a review.
pub struct Typing {
    what: What,
    pub field: Field,
}

enum What {
    Comment(Spot),
    Note,
    Search,
}

/// What has come of a key.
pub enum Typed {
    GoesOn(Outcome),
    Ended,
    /// The agent is to be sent this prompt.
    Revision(String),
}

impl Typing {
    pub fn of_comment(state: &ReviewState) -> Option<Self> {
        let spot = state.files.spot()?;
        let mut field = Field::new(&format!("Comment on {}…", spot.name()));
        field.insert(&state.comments.at(&spot));
        Some(Self {
            what: What::Comment(spot),
            field,
        })
    }

    pub fn of_note(state: &ReviewState) -> Self {
        let placeholder = if state.comments.is_empty() {
            "Say what to change…"
        } else {
            "Add a note, or just send…"
        };
        Self {
            what: What::Note,
            field: Field::new(placeholder),
        }
    }

    pub fn of_search() -> Self {
        Self {
            what: What::Search,
            field: Field::new("Search the changes…"),
        }
    }

    /// The text that is searched for, in lower case.
    pub fn sought(&self) -> Option<String> {
        matches!(self.what, What::Search).then(|| self.field.text().to_lowercase())
    }

    pub fn hint(&self, keymap: &Keymap) -> String {
        let does = match self.what {
            What::Comment(_) => "keep",
            What::Note => "send",
            What::Search => "next match",
        };
        format!("{} {does} · esc back", keymap.name(Action::Send))
    }

    pub fn on_key(
        &mut self,
        key: KeyPress,
        state: &mut ReviewState,
        context: &mut LayerContext<'_>,
    ) -> Typed {
        let text = self.field.text();
        match (&self.what, key.action) {
            _ if key.cancels() => return Typed::Ended,
            (What::Comment(spot), Some(Action::Send)) => {
                state.comments.set(spot.clone(), text.trim());
                return Typed::Ended;
            }
            (What::Note, Some(Action::Send))
                if state.comments.is_empty() && text.trim().is_empty() => {}
            (What::Note, Some(Action::Send)) => {
                return Typed::Revision(state.comments.as_prompt(text.trim()));
            }
            (What::Search, Some(Action::Send | Action::Search)) => {
                if !state.files.search(&text.to_lowercase()) {
                    context.flash("No match.");
                }
            }
            (_, Some(Action::NewLine | Action::Undo | Action::Redo | Action::Suspend)) => {
                return Typed::GoesOn(Outcome::Passed);
            }
            _ => self.field.key(key.event),
        }
        Typed::GoesOn(Outcome::Consumed)
    }
}
