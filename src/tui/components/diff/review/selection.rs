//! Keeps track of the user's choices among the hunks of a diff.

use crate::text::diff::{Counts, Hunk};

/// A selection says which hunks are taken, and which one the keys act on. At first all are taken.
pub struct Selection {
    pub hunks: Vec<Hunk>,
    pub taken: Vec<bool>,
    pub current: usize,
}

impl Selection {
    pub fn new(hunks: Vec<Hunk>) -> Self {
        Self {
            taken: vec![true; hunks.len()],
            hunks,
            current: 0,
        }
    }

    pub fn has_several(&self) -> bool {
        self.hunks.len() > 1
    }

    pub fn next(&mut self) {
        self.current = (self.current + 1).min(self.hunks.len().saturating_sub(1));
    }

    pub fn previous(&mut self) {
        self.current = self.current.saturating_sub(1);
    }

    pub fn toggle(&mut self) {
        if let Some(taken) = self.taken.get_mut(self.current) {
            *taken = !*taken;
        }
    }

    pub fn taken_hunks(&self) -> impl Iterator<Item = &Hunk> {
        self.hunks
            .iter()
            .zip(&self.taken)
            .filter(|(_, taken)| **taken)
            .map(|(hunk, _)| hunk)
    }

    pub fn counts(&self) -> Counts {
        Counts {
            added: self.taken_hunks().map(|hunk| hunk.new.len()).sum(),
            removed: self.taken_hunks().map(|hunk| hunk.old.len()).sum(),
        }
    }

    pub fn hunk_of(&self, row: usize) -> Option<usize> {
        let index = self.hunks.partition_point(|hunk| hunk.rows.end <= row);
        if self.hunks.get(index)?.rows.contains(&row) {
            Some(index)
        } else {
            None
        }
    }
}
