//! Computes a diff whose new side is still arriving.
//!
//! This is patience diff, run online. A finished line that occurs once in the old text is an
//! *anchor*. The longest ascending chain of anchors pins the two texts together, and only the gaps
//! between anchors are compared. A new line nearly always extends the chain, so the work follows
//! the delta and not the file.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::diff::{self, Counts, Kind, Row, Side};
use super::lines::Lines;

/// One anchor alone may not skip more old lines than this: it is more likely a coincidence than a
/// deletion.
const LONE_JUMP: usize = 24;
const REFRESH_DEADLINE: Duration = Duration::from_millis(8);

/// An anchor pairs a new line with the only old line that is equal to it.
#[derive(Clone, Copy)]
struct Anchor {
    old: usize,
    new: usize,
    /// This is the anchor before it in its chain.
    previous: Option<usize>,
    /// This many anchors come before it in its chain.
    depth: usize,
}

/// This is an anchor of the chain that the rows follow.
struct DrawnAnchor {
    id: usize,
    /// This is the number of rows up to and with the anchor's own.
    rows: usize,
}

/// A live diff keeps its rows up to date as the new text grows.
pub struct LiveDiff {
    old: Arc<Lines>,
    new: Lines,
    hasher: RandomState,
    /// This finds an old line by its hash. It has `None` for a line that occurs more than once.
    unique: HashMap<u64, Option<u32>>,
    anchors: Vec<Anchor>,
    /// For each chain length, this has the anchor that ends such a chain earliest in the old text.
    chain_ends: Vec<usize>,
    /// This is the chain that `rows` follows.
    drawn: Vec<DrawnAnchor>,
    rows: Vec<Row>,
    indexed: usize,
}

impl LiveDiff {
    pub fn new(old: Arc<Lines>) -> Self {
        let hasher = RandomState::new();
        let mut unique = HashMap::new();
        for index in 0..old.count() {
            unique
                .entry(hasher.hash_one(old.line(index)))
                .and_modify(|at| *at = None)
                .or_insert(Some(index as u32));
        }

        Self {
            old,
            new: Lines::default(),
            hasher,
            unique,
            anchors: Vec::new(),
            chain_ends: Vec::new(),
            drawn: Vec::new(),
            rows: Vec::new(),
            indexed: 0,
        }
    }

    pub fn push(&mut self, delta: &str) {
        self.new.push(delta);
        while self.indexed < self.new.finished() {
            self.index_line(self.indexed);
            self.indexed += 1;
        }
        self.follow_chain();
        self.guess_tail();
    }

    pub fn sides(&self) -> (&Lines, &Lines) {
        (&self.old, &self.new)
    }

    /// Returns the rows for the finished lines.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn counts(&self) -> Counts {
        let (old, new) = self.reached();
        Counts::of(self.rows.len(), old, new)
    }

    /// Counts the old lines that nothing can be said about yet.
    pub fn not_reached(&self) -> usize {
        self.old.count() - self.reached().0
    }

    /// Counts the old lines and the new lines that the rows cover.
    fn reached(&self) -> (usize, usize) {
        let Some(row) = self.rows.last() else {
            return (0, 0);
        };
        let old = row.old as usize + usize::from(row.kind != Kind::Added);
        let new = row.new as usize + usize::from(row.kind != Kind::Removed);
        (old, new)
    }

    fn index_line(&mut self, new: usize) {
        let line = self.new.line(new);
        let Some(&Some(old)) = self.unique.get(&self.hasher.hash_one(line)) else {
            return;
        };
        let old = old as usize;
        let depth = self
            .chain_ends
            .partition_point(|&end| self.anchors[end].old < old);
        if self.old.line(old) != line
            || self
                .chain_ends
                .get(depth)
                .is_some_and(|&end| self.anchors[end].old == old)
        {
            return;
        }
        let previous = depth.checked_sub(1).map(|before| self.chain_ends[before]);
        match self.chain_ends.get_mut(depth) {
            Some(end) => *end = self.anchors.len(),
            None => self.chain_ends.push(self.anchors.len()),
        }
        self.anchors.push(Anchor {
            old,
            new,
            previous,
            depth,
        });
    }

    fn trusted_end(&self) -> Option<usize> {
        let end = *self.chain_ends.last()?;
        let anchor = self.anchors[end];
        let (old, new) = anchor
            .previous
            .map_or((0, 0), |at| (self.anchors[at].old, self.anchors[at].new));
        if anchor.old - old > anchor.new - new + LONE_JUMP {
            anchor.previous
        } else {
            Some(end)
        }
    }

    fn is_drawn(&self, id: usize) -> bool {
        self.drawn
            .get(self.anchors[id].depth)
            .is_some_and(|drawn| drawn.id == id)
    }

    /// Redraws from the point where the best chain leaves the one that was drawn.
    fn follow_chain(&mut self) {
        let mut fresh = Vec::new();
        let mut at = self.trusted_end();
        while let Some(id) = at
            && !self.is_drawn(id)
        {
            fresh.push(id);
            at = self.anchors[id].previous;
        }
        let shared = at.map_or(0, |id| self.anchors[id].depth + 1);
        if fresh.is_empty() && shared == self.drawn.len() {
            return;
        }
        self.drawn.truncate(shared);
        self.rows
            .truncate(self.drawn.last().map_or(0, |drawn| drawn.rows));
        let deadline = Instant::now() + REFRESH_DEADLINE;
        for id in fresh.into_iter().rev() {
            let anchor = self.anchors[id];
            let (old, new) = self.reached();
            if (old, new) != (anchor.old, anchor.new) {
                let old_gap = Side {
                    text: &self.old,
                    lines: old..anchor.old,
                };
                let new_gap = Side {
                    text: &self.new,
                    lines: new..anchor.new,
                };
                diff::compare(old_gap, new_gap, deadline, &mut self.rows);
            }
            self.rows.push(Row::new(Kind::Same, anchor.old, anchor.new));
            self.drawn.push(DrawnAnchor {
                id,
                rows: self.rows.len(),
            });
        }
    }

    /// Past the last anchor a line is unchanged if it is next in the old text, and added otherwise.
    fn guess_tail(&mut self) {
        let (mut old, reached) = self.reached();
        for new in reached..self.new.finished() {
            if self.old.line(old) == self.new.line(new) {
                self.rows.push(Row::new(Kind::Same, old, new));
                old += 1;
            } else {
                self.rows.push(Row::new(Kind::Added, old, new));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn numbered(range: std::ops::Range<usize>) -> String {
        range.map(|n| format!("line {n}\n")).collect()
    }

    fn streamed(old: &str, new: &str) -> LiveDiff {
        let mut diff = LiveDiff::new(Arc::new(Lines::new(old.into())));
        for line in new.split_inclusive('\n') {
            diff.push(line);
        }
        diff
    }

    #[test]
    fn the_remainder_is_not_reached_rather_than_deleted() {
        let diff = streamed(&numbered(0..100), "line 0\nchanged\nline 2\nline");
        assert_eq!(
            (diff.counts(), diff.not_reached()),
            (
                Counts {
                    added: 1,
                    removed: 1
                },
                97
            )
        );
    }

    #[test]
    fn one_line_from_far_ahead_deletes_nothing() {
        let diff = streamed(&numbered(0..100), "line 0\nline 90\n");
        assert_eq!(
            diff.counts(),
            Counts {
                added: 1,
                removed: 0
            }
        );
    }

    #[test]
    fn a_block_moved_up_ends_as_a_move() {
        let diff = streamed(&numbered(0..100), &(numbered(90..95) + &numbered(0..50)));
        assert_eq!(
            (diff.counts(), diff.not_reached()),
            (
                Counts {
                    added: 5,
                    removed: 0
                },
                50
            )
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn rows_always_spell_both_sides(old in "([a-z]?\n){0,60}", new in "([a-z]?\n){0,60}") {
            let diff = streamed(&old, &new);
            let side = |skip| diff.rows().iter().filter(|row| row.kind != skip).map(|row| row.text(&diff.old, &diff.new)).collect::<String>();
            prop_assert_eq!(side(Kind::Removed), new);
            prop_assert_eq!(side(Kind::Added), diff.old.range(0..diff.reached().0));
        }
    }
}
