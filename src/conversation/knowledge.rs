use std::collections::HashMap;

use super::{Digest, Message};

/// What the model knows about files. It follows from the messages alone, so it survives a restart.
#[derive(Clone, Debug, Default)]
pub struct Knowledge {
    seen: HashMap<String, Digest>,
}

impl Knowledge {
    pub fn learn(&mut self, message: &Message) {
        let Message::ToolResult(outcome) = message else { return };
        if let Some(seen) = &outcome.report.seen {
            self.seen.insert(seen.path.clone(), seen.text.clone());
        }
    }

    pub fn seen(&self, path: &str) -> Option<&Digest> {
        self.seen.get(path)
    }
}
