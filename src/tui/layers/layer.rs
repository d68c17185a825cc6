//! Defines what every layer is.

use std::time::Instant;

use ratatui::text::{Line, Span};

use crate::tui::components::field::Field;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
use crate::tui::input::typing_guard::TypingGuard;
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::Scroll;
use crate::tui::render::wrap::{Breaks, wrap};
use crate::tui::session_view::SessionView;
use crate::tui::window::Window;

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
    pub now: Instant,
    pub window: &'a Window,
    pub context: &'a RenderContext<'a>,
}

/// What a layer that asks for approval shows when it does not fit.
pub fn too_small(panel: &Panel<'_>) -> Vec<Line<'static>> {
    let warning = Span::styled("Approve: window too small", panel.context.warning);
    wrap(&[warning], panel.width, Breaks::Words)
        .into_iter()
        .take(panel.height)
        .collect()
}

/// Something that lies over a session's view. Only the first two methods have to be written.
pub trait Layer {
    fn on_key(&mut self, key: KeyPress, view: &mut SessionView, window: &mut Window) -> Outcome;

    /// The keys that the status line names.
    fn hint(&self, keymap: &Keymap) -> String;

    /// Returns at most `panel.height` rows.
    fn rows(&mut self, _panel: &Panel<'_>) -> Vec<Line<'static>> {
        Vec::new()
    }

    fn placement(&self) -> Placement {
        Placement::Below
    }

    /// A field that takes the composer's place.
    fn field(&mut self) -> Option<&mut Field> {
        None
    }

    fn scroll(&mut self, scroll: Scroll, view: &mut SessionView) {
        view.transcript.scroll(scroll);
    }

    /// Whether the agent waits for this layer. If so, it is dropped when the agent's command ends.
    fn is_question(&self) -> bool {
        false
    }

    /// Whether the work goes on only after the user has decided here.
    fn waits_for_user(&self) -> bool {
        self.is_question()
    }

    /// The layer is being dropped unanswered.
    fn on_dropped(&mut self, _view: &mut SessionView) {}

    /// Another layer has come over this one.
    fn on_covered(&mut self) {}

    /// Text is about to be pasted.
    fn on_typing(&mut self, _now: Instant, _view: &mut SessionView) {}

    /// The editor that this layer asked for has ended with this text.
    fn on_edited(&mut self, _text: String, _view: &mut SessionView) {}

    /// What keeps typing from being taken for an answer, if the layer asks anything.
    fn guard(&self) -> Option<&TypingGuard> {
        None
    }

    fn release_held_key(
        &mut self,
        _now: Instant,
        _view: &mut SessionView,
        _window: &mut Window,
    ) -> Outcome {
        Outcome::Passed
    }
}
