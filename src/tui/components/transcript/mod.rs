//! Shows the conversation on screen, as a list of small blocks.

mod block;
mod chunks;
mod content;
mod markdown;
mod pages;
mod paint;
mod selection;
mod source;
mod table;

use std::path::Path;
use std::sync::Arc;

use block::CallState;
pub use block::Voice;
use content::TranscriptContent;
use ratatui::text::Line;
pub use selection::Direction;
use selection::Selection;

use crate::conversation::{CallId, Message};
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::{Scroll, Viewport};

/// The view joins the transcript's content with what the user has scrolled to, selected and opened.
#[derive(Default)]
pub struct TranscriptView {
    content: TranscriptContent,
    viewport: Viewport,
    /// Every row and all reasoning is open.
    pub unfolded: bool,
    selection: Selection,
    /// This has the block on each row of the last frame.
    shown: Vec<usize>,
}

impl TranscriptView {
    pub fn of(history: &[Arc<Message>]) -> Self {
        Self {
            content: TranscriptContent::of(history),
            ..Self::default()
        }
    }

    pub fn follow(&mut self, message: &Arc<Message>) {
        self.content.follow(message);
    }

    pub fn say(&mut self, voice: Voice, text: &str) {
        self.content.say(voice, text);
    }

    pub fn reason(&mut self, more: &str) {
        self.content.reason(more);
    }

    pub fn answer(&mut self, more: &str) {
        self.content.answer(more);
    }

    pub fn call(&mut self, id: CallId, name: String, subject: &str) {
        self.content.call(id, name, subject);
    }

    pub fn show_tail(&mut self, call: &CallId, lines: String) {
        self.content.set_call_state(call, CallState::Running(lines));
    }

    pub fn hold(&mut self, call: &CallId) {
        self.content.set_call_state(call, CallState::Waiting);
    }

    /// Takes back the answer that was streaming.
    pub fn discard(&mut self) {
        self.content.discard();
    }

    pub fn step(&mut self, direction: Direction) {
        if let Some(found) = self.selection.step(&self.content.blocks, direction) {
            self.reveal(found);
        }
    }

    /// Goes to the next block with this text, and returns whether there is one.
    pub fn search(&mut self, text: &str, direction: Direction) -> bool {
        let Some(found) = self
            .selection
            .search(&mut self.content.blocks, text, direction)
        else {
            return false;
        };
        self.reveal(found);
        true
    }

    /// Scrolls to a block unless it is wholly in view.
    fn reveal(&mut self, index: usize) {
        let is_in_view =
            matches!(self.shown[..], [first, .., last] if first < index && index < last);
        if !is_in_view {
            self.viewport.scroll(Scroll::To(index));
        }
    }

    pub fn clear_selection(&mut self) {
        self.selection = Selection::default();
    }

    pub fn toggle_selected(&mut self) {
        if let Some(index) = self.selection.block {
            self.toggle(index);
        }
    }

    pub fn click(&mut self, row: usize) {
        if let Some(index) = self.shown.get(row).copied() {
            self.toggle(index);
        }
    }

    fn toggle(&mut self, index: usize) {
        let blocks = &mut self.content.blocks;
        let open = blocks.get(index).is_some_and(|block| !block.open);
        for part in source::parts_around(blocks, index) {
            blocks[part].open = open;
        }
        // What opens must grow downwards, and not push its own row out of view.
        if let Some(&first) = self.shown.first() {
            self.viewport.hold(first);
        }
    }

    pub fn selected_source(&self) -> Option<String> {
        source::of_block(&self.content.blocks, self.selection.block?)
    }

    pub fn newest_answer(&self) -> Option<String> {
        source::newest_answer(&self.content.blocks)
    }

    pub fn newest_code(&self) -> Option<String> {
        source::newest_code(&self.content.blocks)
    }

    /// Moves what is far out of view from memory to a nameless file in `folder`.
    pub fn page_out(&mut self, folder: &Path) {
        let in_view = match (self.shown.first(), self.shown.last()) {
            (Some(&first), Some(&last)) => first..last + 1,
            _ => 0..0,
        };
        self.content.blocks.page_out(folder, in_view);
    }

    pub fn is_empty(&self) -> bool {
        self.content.blocks.len() == 0
    }

    pub fn follows(&self) -> bool {
        self.viewport.follows()
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        self.viewport.scroll(scroll);
    }

    pub fn rows(
        &mut self,
        width: usize,
        height: usize,
        spinner: char,
        context: &RenderContext<'_>,
    ) -> Vec<Line<'static>> {
        let painter = paint::Painter {
            content: &self.content,
            selection: &self.selection,
            unfolded: self.unfolded,
            spinner,
            context,
        };
        let view = self.viewport.lay_out(&painter, width, height);
        self.shown = view.owners;
        view.rows
    }
}
