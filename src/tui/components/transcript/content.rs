//! Turns messages, and answers that are still streaming, into blocks.

use std::cell::OnceCell;
use std::sync::Arc;

use super::block::{Block, CallState, Code, Kind, Voice};
use super::chunks;
use super::pages::Pages;
use crate::conversation::{CallId, Content, Message, Prompt, Step, paired};
use crate::text::{excerpt, segments, span};

/// Longer text goes on in another block, so that a frame's cost has a bound.
const BLOCK_BYTES: usize = 4000;

/// This holds what the transcript says, apart from how the user looks at it.
#[derive(Default)]
pub struct TranscriptContent {
    pub blocks: Pages<Block>,
    /// Blocks from here on may belong to an answer that is still streaming.
    settled: usize,
}

impl TranscriptContent {
    pub fn of(history: &[Arc<Message>]) -> Self {
        let mut content = Self::default();
        for group in history.chunk_by(|_, next| next.follows_calls()) {
            content.replay(group);
        }
        content
    }

    /// Adds one stored message together with the results of its calls.
    fn replay(&mut self, group: &[Arc<Message>]) {
        let Some(Step::Model(reply, outcomes)) = paired(group).next() else {
            // While the session was live, this came as a notice.
            if let Message::Reversal(reversal) = &*group[0] {
                self.say(Voice::Notice, &reversal.account);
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

    /// A reply adds nothing: it has streamed in already.
    pub fn follow(&mut self, message: &Arc<Message>) {
        match &**message {
            Message::User(prompt) => self.prompt(prompt),
            Message::ToolResult(outcome) => {
                if let Some(block) =
                    self.set_call_state(&outcome.call, CallState::Done(Arc::clone(message)))
                {
                    block.text = excerpt(&outcome.subject, 300);
                }
            }
            _ => {}
        }
        self.settled = self.blocks.len();
    }

    fn prompt(
        &mut self,
        Prompt {
            text,
            attachments,
            images,
            ..
        }: &Prompt,
    ) {
        self.say(Voice::User, text);
        let files = attachments
            .iter()
            .map(|file| (file.label.clone(), file.text.as_str()));
        for (label, content) in
            files.chain(images.iter().map(|image| (image.media_type.clone(), "")))
        {
            let block = Block::new(Kind::Attachment { label }, content);
            self.blocks.push(Block {
                open: text.starts_with('!'),
                ..block
            });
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

    pub fn answer(&mut self, more: &str) {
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
            Some(known) => known.text = subject,
            None => {
                let state = CallState::Running(String::new());
                self.blocks
                    .push(Block::new(Kind::Call { id, name, state }, &subject));
            }
        }
    }

    fn find_call(&mut self, call: &CallId, from: usize) -> Option<&mut Block> {
        let is_it = |&index: &usize| matches!(&self.blocks[index].kind, Kind::Call { id, .. } if id == call);
        (from..self.blocks.len())
            .rfind(is_it)
            .map(|index| &mut self.blocks[index])
    }

    pub fn set_call_state(&mut self, call: &CallId, new: CallState) -> Option<&mut Block> {
        let block = self.find_call(call, 0)?;
        if let Kind::Call { state, .. } = &mut block.kind {
            *state = new;
        }
        Some(block)
    }

    /// Takes back the answer that was streaming. Notices, warnings and errors that came with it
    /// stay.
    pub fn discard(&mut self) {
        let mut kept = Vec::new();
        while self.blocks.len() > self.settled
            && let Some(block) = self.blocks.pop()
        {
            if matches!(
                block.kind,
                Kind::Plain(Voice::Notice | Voice::Warning | Voice::Error)
            ) {
                kept.push(block);
            }
        }
        for block in kept.into_iter().rev() {
            self.blocks.push(block);
        }
    }
}
