//! Turns messages, and answers that are still streaming, into blocks.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use super::block::{Block, Call, CallState, Code, Kind, Voice};
use super::chunks;
use super::pages::Pages;
use crate::conversation::{CallId, Content, Message, Prompt, Status, Step, ToolCall, paired};
use crate::text::{excerpt, segments, span};
use crate::tools::EXECUTE_COMMAND;

/// Longer text goes on in another block, so that a frame's cost has a bound.
const BLOCK_BYTES: usize = 4000;
/// A run of these calls is folded into one row.
const ONLY_LOOK: [&str; 3] = ["read_file", "list_files", "search_files"];
/// A longer run goes on in another row, so that a frame's cost has a bound.
const MAX_RUN: usize = 30;

/// This holds what the transcript says, apart from how the user looks at it.
#[derive(Default)]
pub struct TranscriptContent {
    pub blocks: Pages<Block>,
    /// Blocks from here on may belong to an answer that is still streaming.
    settled: usize,
}

impl TranscriptContent {
    pub fn replay_all(&mut self, history: &[Arc<Message>]) {
        for group in history.chunk_by(|_, next| next.follows_calls()) {
            self.replay(group);
        }
    }

    /// Adds one stored message together with the results of its calls.
    fn replay(&mut self, group: &[Arc<Message>]) {
        let Some(Step::Model(reply, outcomes)) = paired(group).next() else {
            // While the session was live, this came as a notice.
            match &*group[0] {
                Message::ActionFinished(finished) => self.say(Voice::Notice, &finished.for_user),
                Message::TurnFailed(why) => self.say(Voice::Error, why),
                Message::TurnStopped => self.say(Voice::Notice, "Stopped."),
                _ => {}
            }
            self.follow(&group[0]);
            return;
        };
        for part in &reply.parts {
            match &part.content {
                Content::Text(text) => self.answer(text),
                Content::Reasoning(text) => self.reason(text),
                Content::Call(call) => self.call(call.id.clone(), call.name.clone(), ""),
            }
        }
        self.follow(&group[0]);
        for outcome in outcomes {
            match group.iter().find(|message| {
                message
                    .outcome()
                    .is_some_and(|stored| stored.call == outcome.call)
            }) {
                Some(stored) => self.follow(stored),
                None => self.follow(&Arc::new(Message::ToolResult(Box::new(
                    outcome.into_owned(),
                )))),
            }
        }
        self.settled = self.blocks.len();
    }

    /// Returns whether the block is the last one, and may still grow.
    pub fn is_streaming(&self, index: usize) -> bool {
        index >= self.settled && index + 1 == self.blocks.len()
    }

    /// A reply adds no block: it has streamed in already.
    pub fn follow(&mut self, message: &Arc<Message>) {
        match &**message {
            Message::User(prompt) => self.prompt(prompt),
            Message::Assistant(reply) => {
                for call in reply.calls() {
                    if let Some(index) = self.find_call(&call.id, self.settled)
                        && let Kind::Call(shown) = &mut self.blocks[index].kind
                    {
                        shown.input = input_of(call);
                    }
                }
            }
            Message::ToolResult(outcome) => {
                if let Some(index) =
                    self.set_call_state(&outcome.call, CallState::Done(Arc::clone(message)))
                {
                    self.blocks[index].text = excerpt(&outcome.subject, 300);
                    if outcome.report.status == Status::Ok
                        && ONLY_LOOK.contains(&outcome.name.as_str())
                    {
                        self.join_run(index);
                    }
                }
            }
            Message::CheckSentBack(failure) => self.say(Voice::Warning, failure),
            Message::TurnSummary(summary) => self.say(Voice::Notice, summary),
            _ => {}
        }
        self.settled = self.blocks.len();
    }

    fn join_run(&mut self, index: usize) {
        let before = index
            .checked_sub(1)
            .and_then(|before| self.blocks[before].call()?.place_in_run);
        if let Kind::Call(call) = &mut self.blocks[index].kind {
            call.place_in_run = Some(before.map_or(0, |place| (place + 1) % MAX_RUN));
        }
    }

    /// The run of calls that only looked which this block is in, if it is in one with others.
    pub fn run_around(&self, index: usize) -> Option<Range<usize>> {
        let place_of = |index: usize| self.blocks.get(index)?.call()?.place_in_run;
        let start = index.checked_sub(place_of(index)?)?;
        let length = (1..MAX_RUN)
            .find(|&place| place_of(start + place) != Some(place))
            .unwrap_or(MAX_RUN);
        (length > 1).then_some(start..start + length)
    }

    fn prompt(
        &mut self,
        Prompt {
            text,
            is_shell,
            attachments,
            images,
            ..
        }: &Prompt,
    ) {
        self.say(Voice::User, text);
        for file in attachments {
            let is_part = file.seen.as_ref().is_some_and(|seen| seen.page.is_some());
            let block = Block::new(
                Kind::Attachment {
                    label: file.label.clone(),
                    is_part,
                },
                &file.text,
            );
            self.blocks.push(Block {
                open: *is_shell,
                ..block
            });
        }
        for image in images {
            self.blocks.push(Block::new(
                Kind::Attachment {
                    label: image.media_type.clone(),
                    is_part: false,
                },
                "",
            ));
        }
    }

    pub fn say(&mut self, voice: Voice, text: &str) {
        self.push(voice, text, false);
    }

    fn push(&mut self, voice: Voice, text: &str, continues: bool) {
        for (index, bytes) in segments(text, BLOCK_BYTES).enumerate() {
            let block = Block::new(Kind::Plain(voice), span(text, bytes));
            self.blocks.push(Block {
                continues: continues || index > 0,
                ..block
            });
        }
    }

    /// Takes out the last block, if it is of this answer and `fits`.
    fn reopen(&mut self, fits: impl Fn(&Kind) -> bool) -> Option<Block> {
        let last = self
            .blocks
            .range(self.settled..self.blocks.len())
            .next_back()?;
        if fits(&last.kind) {
            self.blocks.pop()
        } else {
            None
        }
    }

    pub fn reason(&mut self, more: &str) {
        match self.reopen(|kind| matches!(kind, Kind::Plain(Voice::Reasoning))) {
            Some(Block {
                text, continues, ..
            }) => self.push(Voice::Reasoning, &(text + more), continues),
            None => self.push(Voice::Reasoning, more.trim_start(), false),
        }
    }

    /// A notice that came while the answer streams stays below it, so that it does not split it.
    pub fn answer(&mut self, more: &str) {
        let mut notices = Vec::new();
        if self
            .blocks
            .range(self.settled..self.blocks.len())
            .any(|block| matches!(block.kind, Kind::Answer { .. }))
        {
            while let Some(notice) = self.reopen(Kind::is_notice) {
                notices.push(notice);
            }
        }
        self.extend_answer(more);

        while let Some(notice) = notices.pop() {
            self.blocks.push(notice);
        }
    }

    fn extend_answer(&mut self, more: &str) {
        let (text, mut first, mut code, continues) =
            match self.reopen(|kind| matches!(kind, Kind::Answer { .. })) {
                Some(Block {
                    text,
                    kind: Kind::Answer { first, code },
                    continues,
                    ..
                }) => (text + more, first, code, continues),
                _ => (more.trim_start().to_owned(), true, None, false),
            };
        let inside = if continues {
            code.as_ref().map(|code| code.fence.clone())
        } else {
            None
        };
        for chunk in chunks::cut(&text, inside, continues)
            .into_iter()
            .filter(|chunk| !chunk.bytes.is_empty())
        {
            // The block that has only grown keeps its colours.
            let kept = code
                .take()
                .filter(|code| Some(&code.fence) == chunk.fence.as_ref());
            let code = kept.or(chunk.fence.map(|fence| Code {
                fence,
                colours: OnceCell::new(),
            }));
            let block = Block::new(Kind::Answer { first, code }, span(&text, chunk.bytes));
            self.blocks.push(Block {
                continues: chunk.continues,
                ..block
            });
            first = false;
        }
    }

    pub fn call(&mut self, id: CallId, name: String, subject: &str) {
        let subject = excerpt(subject, 300);
        match self.find_call(&id, self.settled) {
            Some(known) => self.blocks[known].text = subject,
            None => {
                let state = CallState::Running(String::new());
                let call = Call {
                    id,
                    name,
                    state,
                    input: String::new(),
                    place_in_run: None,
                    patch: OnceCell::new(),
                };
                self.blocks.push(Block::new(Kind::Call(call), &subject));
            }
        }
    }

    fn find_call(&self, id: &CallId, from: usize) -> Option<usize> {
        (from..self.blocks.len())
            .rfind(|&index| self.blocks[index].call().is_some_and(|call| call.id == *id))
    }

    /// Returns the index of the call's block.
    pub fn set_call_state(&mut self, id: &CallId, state: CallState) -> Option<usize> {
        let index = self.find_call(id, 0)?;
        if let Kind::Call(call) = &mut self.blocks[index].kind {
            call.state = state;
        }
        Some(index)
    }

    /// Takes back the answer that was streaming. Notices, warnings and errors that came with it
    /// stay.
    pub fn discard(&mut self) {
        let mut kept = Vec::new();
        while self.blocks.len() > self.settled
            && let Some(block) = self.blocks.pop()
        {
            if block.kind.is_notice() {
                kept.push(block);
            }
        }
        for block in kept.into_iter().rev() {
            self.blocks.push(block);
        }
    }
}

/// A file tool's row and its diff say all that there is to say, so it has no input to show.
fn input_of(call: &ToolCall) -> String {
    let field = match call.name.as_str() {
        EXECUTE_COMMAND => "command",
        "delegate" => "task",
        name if name.starts_with("mcp__") => return call.arguments.get().into(),
        _ => return String::new(),
    };
    let arguments: serde_json::Value =
        serde_json::from_str(call.arguments.get()).unwrap_or_default();
    arguments[field].as_str().unwrap_or_default().into()
}
