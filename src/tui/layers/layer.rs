//! Defines what every layer is.

use std::sync::Arc;

use ratatui::layout::Position;
use ratatui::text::{Line, Span};

use super::context::LayerContext;
use crate::agent::{SideAnswer, StageReview};
use crate::attempts::Table;
use crate::tui::components::composer::Composer;
use crate::tui::components::field::Field;
use crate::tui::components::transcript::TranscriptView;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::Scroll;
use crate::tui::render::wrap::{Breaks, wrap};

/// What a layer has made of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The key goes on to the session's view.
    Passed,
    Consumed,
    /// The layer is done, and is taken off the stack.
    Close,
    /// The layer is done, and the key goes on to the view.
    CloseAndPass,
    /// The running command is stopped, which drops its questions.
    StopTurn,
}

/// Where a layer's rows go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Below,
    /// They go beside the transcript if the screen is wide enough, and below it otherwise.
    Beside,
    /// They go beside the transcript if the screen is wide enough, and in its place otherwise.
    BesideOrFullScreen,
    FullScreen,
}

/// The room that a layer has in one frame, and what it draws with.
pub struct Panel<'a> {
    pub width: usize,
    pub height: usize,
    /// The layer has the whole screen.
    pub hides_transcript: bool,
    /// The top layer's own keys would be taken as an answer now.
    pub is_armed: bool,
    pub keymap: &'a Keymap,
    pub context: &'a RenderContext<'a>,
}

/// What a layer that asks for approval shows when it does not fit.
pub(super) fn too_small(panel: &Panel<'_>) -> Vec<Line<'static>> {
    let warning = Span::styled("Approve: window too small", panel.context.warning);
    wrap(&[warning], panel.width, Breaks::Words)
        .into_iter()
        .take(panel.height)
        .collect()
}

/// One of the keys by which a layer is answered. Any of them could also start a sentence.
#[derive(Clone, Copy)]
pub struct AnswerKey {
    pub pressed: char,
    /// It changes only the screen, so it need not stand alone.
    pub only_looks: bool,
}

/// Something that lies over a session's view. Only the first two methods have to be written.
pub trait Layer {
    fn on_key(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome;

    /// The keys that the status line names.
    fn hint(&self, keymap: &Keymap) -> String;

    /// Returns at most `panel.height` rows, or `None` if what the user is to approve does not fit.
    fn rows(&mut self, _panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        Some(Vec::new())
    }

    fn placement(&self) -> Placement {
        Placement::Below
    }

    /// A field that takes the composer's place.
    fn field(&mut self) -> Option<&mut Field> {
        None
    }

    /// A paste has gone into its field.
    fn on_pasted(&mut self, _context: &mut LayerContext<'_>) {}

    fn scroll(&mut self, scroll: Scroll, transcript: &mut TranscriptView) {
        transcript.scroll(scroll);
    }

    /// The position is counted from the layer's own first row and column, here and for a click.
    fn on_wheel(&mut self, rows: isize, _at: Position, transcript: &mut TranscriptView) {
        self.scroll(Scroll::Rows(rows), transcript);
    }

    fn on_click(&mut self, _at: Position, _context: &mut LayerContext<'_>) {}

    /// Whether the agent waits for this layer. If so, it is dropped when the agent's command ends.
    fn is_question(&self) -> bool {
        false
    }

    /// Whether it is a question that a job may have asked, which then stays until it is withdrawn.
    fn outlives_turn(&self) -> bool {
        false
    }

    /// Whether the work goes on only after the user has decided here.
    fn waits_for_user(&self) -> bool {
        self.is_question()
    }

    /// The layer is being dropped unanswered.
    fn on_dropped(&mut self, _context: &mut LayerContext<'_>) {}

    /// The editor that this layer asked for has ended with this text.
    fn on_edited(&mut self, _text: String, _context: &mut LayerContext<'_>) {}

    fn on_check_state_changed(&mut self, _context: &mut LayerContext<'_>) -> Outcome {
        Outcome::Consumed
    }

    /// A layer that does not wait for this answer gives it back.
    fn on_side_answer(&mut self, answer: SideAnswer) -> Option<SideAnswer> {
        Some(answer)
    }

    fn on_question_changed(&mut self) {}

    fn on_attempts_changed(&mut self, _table: &Arc<Table>) {}

    /// The stage or the project has changed while a review was open. Any other layer passes.
    fn on_review_changed(
        &mut self,
        _review: &StageReview,
        _context: &mut LayerContext<'_>,
    ) -> Outcome {
        Outcome::Passed
    }

    /// A layer that has answer keys returns its part that knows them.
    fn as_guarded(&mut self) -> Option<&mut dyn Guarded> {
        None
    }
}

/// A layer that is answered by single keys. The stack keeps typing from being taken for those.
pub trait Guarded {
    /// Returns `None` for any other key. This is asked first of every key, with the composer as it
    /// was before that.
    fn answer_key(&mut self, key: KeyPress, composer: &Composer) -> Option<AnswerKey>;

    /// The user has meant this key as an answer.
    fn on_answer_key(&mut self, pressed: char, context: &mut LayerContext<'_>) -> Outcome;

    /// One of its keys has come after a pause. More may follow at once, and may turn out to be a word.
    fn on_run_begun(&mut self) {}

    /// They have, so what they have done was not meant.
    fn on_run_was_typing(&mut self, _context: &mut LayerContext<'_>) {}

    /// Whether the key only scrolls or selects, which is not typing.
    fn only_moves(&self, key: KeyPress) -> bool;
}
