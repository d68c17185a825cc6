//! Holds the early messages of an open session, which are left on disk until something needs them.

use std::path::Path;
use std::sync::Arc;

use super::record;
use crate::conversation::Message;
use crate::text::count;

/// A session's messages from the first on.
#[derive(Default)]
pub struct FullHistory {
    pub messages: Vec<Arc<Message>>,
    /// The number of each message's file.
    pub(super) numbers: Vec<u64>,
    /// This says how many messages are missing, if some could not be read back.
    pub warning: Option<String>,
}

/// Which of a session's messages are on disk alone.
#[derive(Clone, Copy, Default)]
pub struct Archive {
    /// The number of the last of them. The files' names lead from it to all the others.
    last: u64,
    count: usize,
}

impl Archive {
    /// The messages with these numbers must be stored, and must follow those that are here.
    pub fn add(&mut self, numbers: &[u64]) {
        self.last = numbers.last().copied().unwrap_or(self.last);
        self.count += numbers.len();
    }

    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    /// Reads those that are still readable.
    pub fn read(self, folder: &Path) -> FullHistory {
        let mut names = record::names(folder, |_| {}).unwrap_or_default();
        names.retain(|name| name.number <= self.last);
        let mut history = FullHistory::default();
        for name in record::newest_branch(&names) {
            if let Ok(message) = record::read(&folder.join(name.to_string())) {
                history.numbers.push(name.number);
                history.messages.push(Arc::new(message));
            }
        }
        if history.messages.len() < self.count {
            let lost = count(self.count - history.messages.len(), "earlier message");
            history.warning = Some(format!(
                "this goes on without {lost} that can no longer be read from {}",
                folder.display()
            ));
        }
        history
    }
}
