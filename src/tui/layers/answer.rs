//! Shows the model's answer whole, for a review that hides the transcript.

use crossterm::event::KeyCode;
use ratatui::text::Line;

use super::context::LayerContext;
use super::layer::{Layer, Outcome, Panel, Placement};
use crate::tui::components::transcript::{TranscriptView, markdown_rows};
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
use crate::tui::render::viewport::{Scroll, Viewport};

/// One answer, as rendered Markdown.
pub struct AnswerLayer {
    text: String,
    rendered: Rendered,
    viewport: Viewport,
}

/// The rows at one width, which are kept because a long answer takes a while.
#[derive(Default)]
struct Rendered {
    width: usize,
    rows: Vec<Line<'static>>,
}

impl AnswerLayer {
    pub fn new(text: String) -> Self {
        Self {
            text,
            rendered: Rendered::default(),
            viewport: Viewport::at_start(),
        }
    }
}

impl Layer for AnswerLayer {
    fn on_key(&mut self, key: KeyPress, _: &mut LayerContext<'_>) -> Outcome {
        if key.cancels() || matches!(key.event.code, KeyCode::Char('q' | 'm')) {
            return Outcome::Close;
        }
        if let Some(scroll) = key.reading_scroll() {
            self.viewport.scroll(scroll);
        }
        Outcome::Consumed
    }

    fn hint(&self, _: &Keymap) -> String {
        "↑↓ scroll · esc back".into()
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        let width = panel.width;
        if self.rendered.width != width {
            self.rendered = Rendered {
                width,
                rows: markdown_rows(&self.text, width, panel.context),
            };
        }
        Some(
            self.viewport
                .window_on(&self.rendered.rows, panel.height, panel.context.quiet),
        )
    }

    fn placement(&self) -> Placement {
        Placement::FullScreen
    }

    fn scroll(&mut self, scroll: Scroll, _: &mut TranscriptView) {
        self.viewport.scroll(scroll);
    }
}
