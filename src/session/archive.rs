//! Holds the early messages of an open session, which are left on disk until something needs them.

use std::path::Path;
use std::sync::Arc;

use super::error::SessionError;
use super::record::{self, Name, Unreadable};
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

impl FullHistory {
    /// Reads the newest of these messages and its ancestors. They come with a warning for each file that
    /// had to be skipped.
    pub(super) fn read(folder: &Path, names: &[Name]) -> Result<(Self, Vec<String>), SessionError> {
        let mut history = Self::default();
        let mut warnings = Vec::new();
        for name in record::newest_branch(names) {
            let path = folder.join(name.to_string());
            match record::read(&path) {
                Ok(message) => {
                    history.numbers.push(name.number);
                    history.messages.push(Arc::new(message));
                }
                Err(Unreadable::Newer(version)) => {
                    let id = folder.file_name().unwrap_or_default().display();
                    return Err(SessionError::Newer(id.to_string(), version));
                }
                Err(Unreadable::Damaged(why)) => warnings.push(format!(
                    "a damaged message was skipped and left as it is: {} ({why})",
                    path.display()
                )),
            }
        }
        Ok((history, warnings))
    }

    /// The number of each message in its session, which is the same on every branch that has it.
    pub fn numbers(&self) -> &[u64] {
        &self.numbers
    }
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
        let (mut history, _) = FullHistory::read(folder, &names).unwrap_or_default();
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
