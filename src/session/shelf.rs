//! The early messages of an open session, which are left on disk until something needs them.

use std::path::Path;
use std::sync::Arc;

use super::record;
use crate::conversation::{Gist, Message};

#[derive(Debug, Default)]
pub struct Shelf {
    /// The number of the last. The files' names lead from it to all the others.
    last: u64,
    count: usize,
    pub gist: Gist,
}

impl Shelf {
    /// `messages` must be stored, and follow those that are here.
    pub fn add(&mut self, numbers: &[u64], messages: &[Arc<Message>]) {
        self.last = numbers.last().copied().unwrap_or(self.last);
        self.count += messages.len();
        self.gist.follow(messages);
    }

    /// Their numbers and themselves, or `None` unless all are still readable.
    pub fn read(&self, folder: &Path) -> Option<(Vec<u64>, Vec<Arc<Message>>)> {
        if self.count == 0 {
            return Some(Default::default());
        }
        let mut names = record::names(folder, |_| {}).ok()?;
        names.retain(|name| name.number <= self.last);
        let read = |name: record::Name| Some((name.number, record::read(&folder.join(name.to_string())).ok()?.into()));
        let (numbers, messages): (Vec<_>, _) = record::newest_branch(&names).into_iter().filter_map(read).unzip();
        (numbers.len() >= self.count).then_some((numbers, messages))
    }
}
