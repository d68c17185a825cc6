//! Defines the blocks that the transcript is made of.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::chunks::Fence;
use super::pages;
use super::patch::Patch;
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

/// This is what a block knows of its tool call.
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub id: CallId,
    pub name: String,
    pub state: CallState,
    /// The whole command, task or arguments, for a call whose row cannot show all that it did.
    pub input: String,
    /// If it only looked, this many calls that did so too come right before it and share its row.
    pub place_in_run: Option<usize>,
    /// The diff of a change is parsed when it is first drawn.
    #[serde(skip)]
    pub patch: OnceCell<Box<Patch>>,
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
    Call(Call),
    Attachment {
        label: String,
        /// The label says which lines were sent, so they need not be counted.
        is_part: bool,
    },
}

impl Kind {
    pub fn is_notice(&self) -> bool {
        matches!(
            self,
            Self::Plain(Voice::Notice | Voice::Warning | Voice::Error)
        )
    }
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

    pub fn call(&self) -> Option<&Call> {
        match &self.kind {
            Kind::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn report(&self) -> Option<&Report> {
        match &self.call()?.state {
            CallState::Done(message) => Some(&message.outcome()?.report),
            CallState::Running(_) | CallState::Waiting => None,
        }
    }

    /// The path of the file with the whole output, if the block has only a part.
    pub fn saved_output(&self) -> Option<&str> {
        self.report()?.for_screen.saved_output.as_deref()
    }

    /// Counts `sought`, which is in lower case, in all that the block shows when it is open.
    pub fn count_matches(&self, sought: &str) -> usize {
        let count = |text: &str| text.to_lowercase().matches(sought).count();
        match self.call() {
            _ if sought.is_empty() => 0,
            Some(call) if self.report().is_some() => {
                count(&self.text) + count(&call.input) + count(&self.detail())
            }
            Some(call) => count(&self.text) + count(&call.input),
            None => count(&self.text),
        }
    }

    /// Returns what the block shows when it is open.
    pub fn detail(&self) -> Cow<'_, str> {
        match self.report() {
            None => self.text.as_str().into(),
            Some(report) if report.for_screen.patch.is_empty() => report.shown_output(),
            Some(report) => report.for_screen.patch.as_str().into(),
        }
    }
}
