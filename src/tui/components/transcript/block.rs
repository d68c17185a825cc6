//! Defines the blocks that the transcript is made of.

use std::cell::OnceCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::chunks::Fence;
use super::pages;
use crate::conversation::{CallId, Message, Report};
use crate::tui::render::highlight::Highlighter;

/// A voice says whose words a plain block holds, which decides its mark and its style.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Voice {
    User,
    Reasoning,
    Notice,
    Warning,
    Error,
}

/// This says how far a tool call has come.
#[derive(Serialize, Deserialize)]
pub enum CallState {
    /// The call is running, and this is its newest output.
    Running(String),
    /// Its preview has failed. Nothing is said until the real attempt has.
    Waiting,
    /// The result is shared with the session, not copied.
    Done(Arc<Message>),
}

/// This marks a block of an answer as code, and keeps its colours once they are worked out.
#[derive(Serialize, Deserialize)]
pub struct Code {
    pub fence: Fence,
    #[serde(skip)]
    pub colours: OnceCell<Box<Highlighter>>,
}

/// This says what a block shows.
#[derive(Serialize, Deserialize)]
pub enum Kind {
    Plain(Voice),
    Answer {
        /// The block is the first of its answer.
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

/// A block is a part of the transcript that is small enough to be laid out in every frame.
#[derive(Serialize, Deserialize)]
pub struct Block {
    pub kind: Kind,
    /// This is the source of the block's text, or a call's subject.
    pub text: String,
    /// It was parted from the one before only for its size.
    pub continues: bool,
    pub open: bool,
}

impl pages::Item for Block {
    fn lost() -> Self {
        Self::new(
            Kind::Plain(Voice::Warning),
            "this cannot be read back; reopen the session to see it",
        )
    }
}

impl Block {
    pub fn new(kind: Kind, text: &str) -> Self {
        Self {
            kind,
            text: text.into(),
            continues: false,
            open: false,
        }
    }

    pub fn report(&self) -> Option<&Report> {
        let Kind::Call {
            state: CallState::Done(message),
            ..
        } = &self.kind
        else {
            return None;
        };
        message.outcome().map(|outcome| &outcome.report)
    }

    /// Returns what the block shows when it is open.
    pub fn detail(&self) -> &str {
        match self.report() {
            None => &self.text,
            Some(report) if report.for_screen.patch.is_empty() => &report.for_model.output,
            Some(report) => &report.for_screen.patch,
        }
    }
}
