use std::collections::HashMap;
use std::sync::Arc;

use super::{Digest, Message, Report, Seen, Step, paired};

/// What the model knows about files. It follows from the messages alone, so it survives a restart.
#[derive(Clone, Debug, Default)]
pub struct Knowledge {
    seen: HashMap<String, Digest>,
    /// Changed files that are being read again in pages: the new text, and how many lines of it are covered.
    rereading: HashMap<String, (Digest, usize)>,
}

impl Knowledge {
    /// Only results that the model is sent count, so one whose call was lost teaches nothing.
    pub fn of(messages: &[Arc<Message>]) -> Self {
        let mut knowledge = Self::default();
        for step in paired(messages) {
            let Step::Model(_, outcomes) = step else { continue };
            outcomes.iter().for_each(|outcome| knowledge.learn(&outcome.report));
        }
        knowledge
    }

    pub fn learn(&mut self, report: &Report) {
        let Some(Seen { path, text, page }) = &report.seen else { return };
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

    pub fn seen(&self, path: &str) -> Option<&Digest> {
        self.seen.get(path)
    }
}
