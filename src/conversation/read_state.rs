use std::collections::HashMap;
use std::sync::Arc;

use super::{Digest, Draft, Message, Report, Seen};

/// What the model knows about files. It follows from the messages alone, so it survives a restart.
#[derive(Clone, Debug, Default)]
pub struct ReadState {
    seen: HashMap<String, Digest>,
    /// Changed files that are being read again in pages: the new text, and how many lines of it are covered.
    rereading: HashMap<String, (Digest, usize)>,
    drafts: HashMap<String, Arc<str>>,
}

impl ReadState {
    /// Only results that the model is sent count, so one whose call was lost teaches nothing.
    pub fn of(messages: &[Arc<Message>]) -> Self {
        let (mut read_state, mut asked) = (Self::default(), Vec::new());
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
            Message::ToolResult(outcome) | Message::Hook(outcome) => self.learn(&outcome.report),
            Message::User(_) => message.seen().into_iter().for_each(|seen| self.see(seen)),
            // Merged against what it last saw, the model's next write would seem to leave the undone part alone.
            Message::Reversal(reversal) => {
                for change in &reversal.changes {
                    self.seen.remove(&change.path);
                }
            }
            _ => {}
        }
    }

    pub fn learn(&mut self, report: &Report) {
        match &report.for_model.draft {
            Some(Draft { path, text: Some(text) }) => _ = self.drafts.insert(path.clone(), Arc::clone(text)),
            Some(Draft { path, text: None }) => _ = self.drafts.remove(path),
            None => {}
        }
        report.for_model.seen.iter().chain(&report.for_model.also_seen).for_each(|seen| self.see(seen));
    }

    fn see(&mut self, Seen { path, text, page, .. }: &Seen) {
        // One page of a changed file says nothing of the others, so the older picture stands until all are read.
        if let Some(page) = page.filter(|_| self.seen.contains_key(path)) {
            let covered =
                self.rereading.remove(path).filter(|(digest, _)| digest == text).map_or(0, |(_, covered)| covered);
            let covered = if page.start <= covered { covered.max(page.end) } else { covered };
            if covered < page.total {
                self.rereading.insert(path.clone(), (text.clone(), covered));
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
