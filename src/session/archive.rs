//! The early messages of an open session, which are left on disk until something needs them.

use std::path::Path;
use std::sync::Arc;

use super::record;
use crate::conversation::{ArchiveSummary, Message};
use crate::text::count;

/// A session's messages from the first on.
pub struct Recalled {
    pub messages: Vec<Arc<Message>>,
    pub(super) numbers: Vec<u64>,
    pub warning: Option<String>,
}

#[derive(Debug, Default)]
pub struct Archive {
    /// The number of the last. The files' names lead from it to all the others.
    last: u64,
    count: usize,
    pub summary: ArchiveSummary,
}

impl Archive {
    /// `messages` must be stored, and follow those that are here.
    pub fn add(&mut self, numbers: &[u64], messages: &[Arc<Message>]) {
        self.last = numbers.last().copied().unwrap_or(self.last);
        self.count += messages.len();
        self.summary.follow(messages);
    }

    /// Those that are still readable.
    pub fn read(&self, folder: &Path) -> Recalled {
        let mut names = (self.count > 0).then(|| record::names(folder, |_| {}).ok()).flatten().unwrap_or_default();
        names.retain(|name| name.number <= self.last);
        let read = |name: record::Name| Some((name.number, record::read(&folder.join(name.to_string())).ok()?.into()));
        let (numbers, messages): (Vec<_>, _) = record::newest_branch(&names).into_iter().filter_map(read).unzip();
        let warning = self.count.checked_sub(numbers.len()).filter(|&lost| lost > 0).map(|lost| {
            let (lost, folder) = (count(lost, "earlier message"), folder.display());
            format!("this goes on without {lost} that can no longer be read from {folder}")
        });
        Recalled { messages, numbers, warning }
    }
}
