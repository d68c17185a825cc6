//! Keeps track of what the model has seen of each file.

use std::collections::HashMap;
use std::sync::Arc;

use super::digest::Digest;
use super::message::Message;
use super::report::{Draft, Report, Seen};

/// This follows a changed file that is being read again in pages.
#[derive(Clone, Debug)]
struct Rereading {
    text: Digest,
    /// The pages so far cover this many lines, from the first one on.
    covered: usize,
}

/// This is what the model knows about files. It follows from the messages alone, so it survives a
/// restart.
#[derive(Clone, Debug, Default)]
pub struct ReadState {
    seen: HashMap<String, Digest>,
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
            Message::ToolResult(outcome) | Message::Aside(outcome) => self.learn(&outcome.report),
            Message::User(_) => {
                for seen in message.seen() {
                    self.see(seen);
                }
            }
            // Merged against what it last saw, the model's next write would seem to leave the
            // undone part alone.
            Message::Reversal(reversal) => {
                for change in &reversal.changes {
                    self.seen.remove(&change.shown_path());
                }
            }
            _ => {}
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
        for seen in report
            .for_model
            .seen
            .iter()
            .chain(&report.for_model.also_seen)
        {
            self.see(seen);
        }
    }

    fn see(
        &mut self,
        Seen {
            path, text, page, ..
        }: &Seen,
    ) {
        // One page of a changed file says nothing of the others, so the older picture stands until
        // all are read.
        if let Some(page) = page
            && self.seen.contains_key(path)
        {
            let mut covered = match self.rereading.remove(path) {
                Some(earlier) if earlier.text == *text => earlier.covered,
                _ => 0,
            };
            if page.start <= covered {
                covered = covered.max(page.end);
            }
            if covered < page.total {
                self.rereading.insert(
                    path.clone(),
                    Rereading {
                        text: text.clone(),
                        covered,
                    },
                );
                return;
            }
        }
        self.seen.insert(path.clone(), text.clone());
    }

    pub fn draft(&self, path: &str) -> Option<&Arc<str>> {
        self.drafts.get(path)
    }

    pub fn seen(&self, path: &str) -> Option<&Digest> {
        self.seen.get(path)
    }
}
