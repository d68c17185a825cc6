//! Keeps track of what the model has seen of each file.

use std::collections::HashMap;
use std::sync::Arc;

use super::action::{ActionKind, FinishedAction};
use super::message::Message;
use super::report::{Draft, Page, Report, Seen};
use super::undo_record::UndoRecord;
use crate::text::line_set::LineSet;
use crate::tree::Digest;

/// The text that the model believes a file to have.
#[derive(Clone, Debug)]
pub struct KnownText {
    pub digest: Digest,
    /// The lines of it that the model has never been shown.
    pub unshown: LineSet,
}

/// This follows a changed file that is being read again in pages.
#[derive(Clone, Debug)]
struct Rereading {
    text: KnownText,
    /// The pages so far cover this many lines, from the first one on.
    covered: usize,
}

/// This is what the model knows about files. It follows from the messages alone, so it survives a
/// restart.
#[derive(Clone, Debug, Default)]
pub struct ReadState {
    seen: HashMap<String, KnownText>,
    rereading: HashMap<String, Rereading>,
    drafts: HashMap<String, Arc<str>>,
}

impl ReadState {
    /// Only results that the model is sent count, so one whose call was lost teaches nothing.
    pub fn of(messages: &[Arc<Message>]) -> Self {
        let mut read_state = Self::default();
        let mut asked = Vec::new();
        for message in messages {
            match &**message {
                Message::Assistant(reply) => asked = reply.calls().map(|call| &call.id).collect(),
                Message::ToolResult(outcome) if !asked.contains(&&outcome.call) => {}
                message => read_state.follow(message),
            }
        }
        read_state
    }

    pub fn follow(&mut self, message: &Message) {
        match message {
            Message::ToolResult(outcome) => self.learn(&outcome.report),
            Message::ActionFinished(FinishedAction { action, .. })
                if action.is_reversal() || action.kind == ActionKind::Discard =>
            {
                self.forget(&action.record)
            }
            _ => {
                for seen in message.seen() {
                    self.see(seen);
                }
            }
        }
    }

    /// Forgets the files whose changes were taken back. If the model wrote such a change again, a
    /// merge against what it last saw would otherwise find nothing new in that.
    fn forget(&mut self, record: &UndoRecord) {
        for (_, change) in record.changes() {
            self.seen.remove(&change.shown_path());
        }
    }

    pub fn learn(&mut self, report: &Report) {
        match &report.for_model.draft {
            Some(Draft {
                path,
                text: Some(text),
            }) => {
                self.drafts.insert(path.clone(), Arc::clone(text));
            }
            Some(Draft { path, text: None }) => {
                self.drafts.remove(path);
            }
            None => {}
        }
        for seen in report.for_model.all_seen() {
            self.see(seen);
        }
    }

    fn see(&mut self, seen: &Seen) {
        match seen.page {
            Some(page) => self.see_page(&seen.path, &seen.text, page),
            None => {
                let text = KnownText {
                    digest: seen.text.clone(),
                    unshown: seen.unshown.clone(),
                };
                self.seen.insert(seen.path.clone(), text);
            }
        }
    }

    fn see_page(&mut self, path: &str, digest: &Digest, page: Page) {
        let shown = if page.is_cut {
            0..0
        } else {
            page.start..page.end
        };
        if let Some(known) = self
            .seen
            .get_mut(path)
            .filter(|known| known.digest == *digest)
        {
            known.unshown.remove(shown);
            return;
        }

        let mut rereading = match self.rereading.remove(path) {
            Some(earlier) if earlier.text.digest == *digest => earlier,
            _ => Rereading {
                text: KnownText {
                    digest: digest.clone(),
                    unshown: LineSet::all(page.total),
                },
                covered: 0,
            },
        };
        rereading.text.unshown.remove(shown);
        if page.start <= rereading.covered {
            rereading.covered = rereading.covered.max(page.end);
        }

        // One page of a changed file says nothing of the others, so the older picture stands until
        // all are read.
        if self.seen.contains_key(path) && rereading.covered < page.total {
            self.rereading.insert(path.into(), rereading);
        } else {
            self.seen.insert(path.into(), rereading.text);
        }
    }

    pub fn draft(&self, path: &str) -> Option<&Arc<str>> {
        self.drafts.get(path)
    }

    pub fn has_drafts(&self) -> bool {
        !self.drafts.is_empty()
    }

    pub fn seen(&self, path: &str) -> Option<&KnownText> {
        self.seen.get(path)
    }
}
