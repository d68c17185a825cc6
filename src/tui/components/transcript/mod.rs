//! Shows the conversation on screen, as a list of small blocks.

mod block;
mod call_rows;
mod chunks;
mod content;
mod links;
mod markdown;
mod pages;
mod paint;
mod patch;
mod selection;
mod source;
mod table;

use std::path::Path;
use std::sync::Arc;

use block::CallState;
pub use block::Voice;
pub use call_rows::verb;
use content::TranscriptContent;
use links::LinkFinder;
pub use markdown::rows as markdown_rows;
pub use paint::Activity;
use ratatui::text::Line;
use selection::Selection;
pub use selection::{Direction, Matches};
pub use source::last_code_block;

use crate::conversation::{CallId, Message};
use crate::tools::EXECUTE_COMMAND;
use crate::tui::render::hyperlink::Link;
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::{Items, Scroll, Viewport};

/// In fewer rows than this, a question's call and the words before it are all that is shown.
const CRAMPED_HEIGHT: usize = 10;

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
    /// The next frame scrolls to the selected match. Only then are the rows known.
    seeks_match: bool,
    /// The search has opened this block, and closes it when it moves on.
    opened_by_search: Option<usize>,
    links: LinkFinder,
}

impl TranscriptView {
    pub fn of(history: &[Arc<Message>]) -> Self {
        let mut view = Self::default();
        view.replay(history);
        view
    }

    pub fn replay(&mut self, history: &[Arc<Message>]) {
        self.content.replay_all(history);
    }

    pub fn follow(&mut self, message: &Arc<Message>) {
        self.links.forget_files();
        self.content.follow(message);
    }

    pub fn say(&mut self, voice: Voice, text: &str) {
        self.links.forget_files();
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

    /// Goes to the last match of a new text, or else to the next one in this direction.
    pub fn search(&mut self, text: &str, direction: Option<Direction>) -> Option<Matches> {
        let blocks = &mut self.content.blocks;
        if let Some(opened) = self
            .opened_by_search
            .take()
            .filter(|opened| *opened < blocks.len())
        {
            blocks[opened].open = false;
        }
        let matches = self.selection.search(blocks, text, direction)?;
        let found = self.selection.block?;
        if !blocks[found].open {
            blocks[found].open = true;
            self.opened_by_search = Some(found);
        }
        self.seeks_match = true;
        Some(matches)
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
        self.opened_by_search = None;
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

    /// The command, the task or the arguments of the selected call.
    pub fn selected_input(&self) -> Option<String> {
        let call = self.content.blocks.get(self.selection.block?)?.call()?;
        Some(call.input.clone()).filter(|input| !input.is_empty())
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

    /// Whether the last frame has shown a command that has not ended.
    pub fn is_running_command(&self) -> bool {
        let mut calls = self
            .shown
            .iter()
            .filter_map(|&index| self.content.blocks.get(index)?.call());
        calls
            .any(|call| call.name == EXECUTE_COMMAND && matches!(call.state, CallState::Running(_)))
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

    /// Every row from the first on, with the blocks open that are open on the screen.
    pub fn all_rows<'a>(
        &'a self,
        width: usize,
        context: &'a RenderContext<'a>,
    ) -> impl Iterator<Item = Line<'static>> {
        let painter = paint::Painter {
            content: &self.content,
            selection: &self.selection,
            unfolded: self.unfolded,
            activity: Activity {
                spinner: '…',
                asking: None,
            },
            is_cramped: false,
            context,
        };
        (0..painter.count()).flat_map(move |block| painter.rows(block, width))
    }

    /// Finds the links in the rows of the last frame.
    pub fn links(&mut self, rows: &[Line<'_>], project: &Path) -> Vec<Link> {
        let (blocks, shown) = (&self.content.blocks, &self.shown);
        let is_unbroken = |row: usize, word: &str| {
            let block = shown.get(row).and_then(|&block| blocks.get(block));
            block.is_some_and(|block| block.text.contains(word) || block.detail().contains(word))
        };
        self.links
            .find(rows, is_unbroken, !self.viewport.follows(), project)
    }

    pub fn rows(
        &mut self,
        width: usize,
        height: usize,
        activity: Activity<'_>,
        context: &RenderContext<'_>,
    ) -> Vec<Line<'static>> {
        let painter = paint::Painter {
            content: &self.content,
            selection: &self.selection,
            unfolded: self.unfolded,
            activity,
            is_cramped: activity.asking.is_some()
                && height < CRAMPED_HEIGHT
                && self.viewport.follows()
                && self.selection.block.is_none(),
            context,
        };
        if std::mem::take(&mut self.seeks_match)
            && let Some(block) = self
                .selection
                .block
                .filter(|block| *block < painter.count())
        {
            let row = row_of_match(&painter.rows(block, width), &self.selection);
            self.viewport.scroll(Scroll::To(block));
            self.viewport
                .scroll(Scroll::Rows(row as isize - height as isize / 2));
        }
        let view = self.viewport.lay_out(&painter, width, height);
        self.shown = view.owners;
        view.rows
    }
}

/// A match that a line break has parted is not seen, so this may fall back on an earlier one.
fn row_of_match(rows: &[Line<'_>], selection: &Selection) -> usize {
    let mut seen = 0;
    let mut found = 0;
    for (index, row) in rows.iter().enumerate() {
        let matches = row
            .to_string()
            .to_lowercase()
            .matches(&selection.sought)
            .count();
        if matches > 0 && seen <= selection.matches_before {
            found = index;
        }
        seen += matches;
    }
    found
}
