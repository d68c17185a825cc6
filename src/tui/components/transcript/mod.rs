//! The conversation on screen, as a list of small blocks.

mod browse;
mod chunks;
mod markdown;
mod pages;
mod paint;

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use chunks::Fence;
use pages::Pages;
use ratatui::text::Line;
use serde::{Deserialize, Serialize};

use crate::conversation::{CallId, Content, Message, Outcome, Prompt, Report, Step, paired};
use crate::text::{excerpt, segments, span};
use crate::tui::render::highlight::Highlighter;
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::{Scroll, Viewport};

/// Longer text goes on in another block, so that a frame's cost has a bound.
const BLOCK_BYTES: usize = 4000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Voice {
    User,
    Reasoning,
    Notice,
    Warning,
    Error,
}

#[derive(Serialize, Deserialize)]
enum CallState {
    /// With its newest output.
    Running(String),
    /// Its preview has failed. Nothing is said until the real attempt has.
    Waiting,
    /// The result is shared with the session, not copied.
    Done(Arc<Message>),
}

#[derive(Serialize, Deserialize)]
struct Code {
    fence: Fence,
    #[serde(skip)]
    colours: OnceCell<Box<Highlighter>>,
}

#[derive(Serialize, Deserialize)]
enum Kind {
    Plain(Voice),
    /// `first` in its answer.
    Answer {
        first: bool,
        code: Option<Code>,
    },
    Call {
        id: CallId,
        name: String,
        state: CallState,
    },
    Attachment {
        label: String,
    },
}

#[derive(Serialize, Deserialize)]
struct Block {
    kind: Kind,
    /// The source of text, or a call's subject.
    text: String,
    /// It was parted from the one before only for its size.
    continues: bool,
    open: bool,
}

impl pages::Item for Block {
    fn lost() -> Self {
        Self::new(Kind::Plain(Voice::Warning), "this cannot be read back; reopen the session to see it", false)
    }
}

impl Block {
    fn new(kind: Kind, text: &str, continues: bool) -> Self {
        Self { kind, text: text.into(), continues, open: false }
    }

    fn report(&self) -> Option<&Report> {
        let Kind::Call { state: CallState::Done(message), .. } = &self.kind else { return None };
        message.outcome().map(|outcome| &outcome.report)
    }

    /// What it opens to.
    fn detail(&self) -> &str {
        self.report().map_or(&self.text, |report| {
            if report.for_screen.patch.is_empty() { &report.for_model.output } else { &report.for_screen.patch }
        })
    }
}

#[derive(Default)]
pub struct TranscriptView {
    blocks: Pages<Block>,
    /// Blocks from here on may belong to an answer that is still streaming.
    settled: usize,
    viewport: Viewport,
    /// Every row and all reasoning is open.
    pub unfolded: bool,
    selected: Option<usize>,
    /// In lower case.
    sought: String,
    /// The block on each row of the last frame.
    shown: Vec<usize>,
}

impl TranscriptView {
    pub fn of(history: &[Arc<Message>]) -> Self {
        let mut transcript = Self::default();
        for group in history.chunk_by(|_, next| next.follows_calls()) {
            let Some(Step::Model(reply, outcomes)) = paired(group).next() else {
                transcript.follow(&group[0]);
                continue;
            };
            for part in &reply.parts {
                match &part.content {
                    Content::Text(text) => transcript.answer(text),
                    Content::Reasoning(text) => transcript.reason(text),
                    Content::Call(call) => transcript.call(call.id.clone(), call.name.clone(), ""),
                }
            }
            let stored = |outcome: &Outcome| {
                group
                    .iter()
                    .find(|message| matches!(&***message, Message::ToolResult(same) if same.call == outcome.call))
            };
            for outcome in outcomes {
                transcript.follow(
                    &stored(&outcome)
                        .cloned()
                        .unwrap_or_else(|| Arc::new(Message::ToolResult(Box::new(outcome.into_owned())))),
                );
            }
            transcript.settled = transcript.blocks.len();
        }
        transcript
    }

    /// A reply adds nothing: it has streamed in already.
    pub fn follow(&mut self, message: &Arc<Message>) {
        match &**message {
            Message::User(prompt) => self.prompt(prompt),
            Message::ToolResult(outcome) => {
                if let Some(block) = self.set_call_state(&outcome.call, CallState::Done(Arc::clone(message))) {
                    block.text = excerpt(&outcome.subject, 300);
                }
            }
            _ => {}
        }
        self.settled = self.blocks.len();
    }

    fn prompt(&mut self, Prompt { text, attachments, images, .. }: &Prompt) {
        self.say(Voice::User, text);
        let files = attachments.iter().map(|file| (file.label.clone(), file.text.as_str()));
        for (label, content) in files.chain(images.iter().map(|image| (image.media_type.clone(), ""))) {
            self.blocks
                .push(Block { open: text.starts_with('!'), ..Block::new(Kind::Attachment { label }, content, false) });
        }
    }

    pub fn say(&mut self, voice: Voice, text: &str) {
        self.push(voice, text, false);
    }

    fn push(&mut self, voice: Voice, text: &str, continues: bool) {
        let block = |(index, bytes)| Block::new(Kind::Plain(voice), span(text, bytes), continues || index > 0);
        segments(text, BLOCK_BYTES).enumerate().map(block).for_each(|block| self.blocks.push(block));
    }

    /// The last block, if it is of this answer and `fits`.
    fn reopen(&mut self, fits: impl Fn(&Kind) -> bool) -> Option<Block> {
        let last = self.blocks.range(self.settled..self.blocks.len()).next_back()?;
        fits(&last.kind).then(|| self.blocks.pop())?
    }

    pub fn reason(&mut self, more: &str) {
        match self.reopen(|kind| matches!(kind, Kind::Plain(Voice::Reasoning))) {
            Some(Block { text, continues, .. }) => self.push(Voice::Reasoning, &(text + more), continues),
            None => self.push(Voice::Reasoning, more.trim_start(), false),
        }
    }

    pub fn answer(&mut self, more: &str) {
        let (text, mut first, mut code, continues) = match self.reopen(|kind| matches!(kind, Kind::Answer { .. })) {
            Some(Block { text, kind: Kind::Answer { first, code }, continues, .. }) => {
                (text + more, first, code, continues)
            }
            _ => (more.trim_start().to_owned(), true, None, false),
        };
        let inside = code.as_ref().filter(|_| continues).map(|code| code.fence.clone());
        for chunk in chunks::cut(&text, inside, continues).into_iter().filter(|chunk| !chunk.bytes.is_empty()) {
            // The block that has only grown keeps its colours.
            let kept = code.take().filter(|code| Some(&code.fence) == chunk.fence.as_ref());
            let code = kept.or(chunk.fence.map(|fence| Code { fence, colours: OnceCell::new() }));
            self.blocks.push(Block::new(
                Kind::Answer { first: std::mem::take(&mut first), code },
                span(&text, chunk.bytes),
                chunk.continues,
            ));
        }
    }

    pub fn call(&mut self, id: CallId, name: String, subject: &str) {
        let subject = excerpt(subject, 300);
        match self.find_call(&id, self.settled) {
            Some(known) => known.text = subject,
            None => self.blocks.push(Block::new(
                Kind::Call { id, name, state: CallState::Running(String::new()) },
                &subject,
                false,
            )),
        }
    }

    pub fn show_tail(&mut self, call: &CallId, lines: String) {
        self.set_call_state(call, CallState::Running(lines));
    }

    pub fn hold(&mut self, call: &CallId) {
        self.set_call_state(call, CallState::Waiting);
    }

    fn find_call(&mut self, call: &CallId, from: usize) -> Option<&mut Block> {
        let is_it = |&index: &usize| matches!(&self.blocks[index].kind, Kind::Call { id, .. } if id == call);
        (from..self.blocks.len()).rfind(is_it).map(|index| &mut self.blocks[index])
    }

    fn set_call_state(&mut self, call: &CallId, new: CallState) -> Option<&mut Block> {
        let block = self.find_call(call, 0)?;
        if let Kind::Call { state, .. } = &mut block.kind {
            *state = new;
        }
        Some(block)
    }

    /// Takes back the answer that was streaming.
    pub fn discard(&mut self) {
        let mut streamed: Vec<_> = (self.settled..self.blocks.len()).filter_map(|_| self.blocks.pop()).collect();
        streamed.retain(|block| matches!(block.kind, Kind::Plain(Voice::Notice | Voice::Warning | Voice::Error)));
        streamed.into_iter().rev().for_each(|block| self.blocks.push(block));
    }

    /// Moves what is far out of view from memory to a nameless file in `folder`.
    pub fn shed(&mut self, folder: &Path) {
        let in_view = self.shown.first().zip(self.shown.last()).map_or(0..0, |(&first, &last)| first..last + 1);
        self.blocks.shed(folder, in_view);
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.len() == 0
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
        let mut viewport = std::mem::take(&mut self.viewport);
        let view = viewport.lay_out(&paint::Painter { transcript: self, spinner, context }, width, height);
        (self.viewport, self.shown) = (viewport, view.owners);
        view.rows
    }
}
