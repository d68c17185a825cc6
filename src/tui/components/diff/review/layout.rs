//! Arranges the rows of a diff as the items that a review scrolls through.

use std::ops::Range;

use crate::text::diff::{Diff, Hunk};
use crate::text::segments;
use crate::tui::components::diff::paint::SEGMENT;

/// This many unchanged lines stay in view on each side of a hunk.
pub const CONTEXT: usize = 3;

/// These are the user's choices of how a diff is arranged.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub side_by_side: bool,
    pub unfolded: bool,
}

/// An item is a part of a review that is laid out alone. It names rows of the diff by their index.
pub enum Item {
    /// This shows some bytes of a row's line, across the whole width.
    Line { row: usize, bytes: Range<usize> },
    Pair {
        left: Option<usize>,
        right: Option<usize>,
    },
    /// This stands for that many unchanged lines.
    Unchanged(usize),
}

impl Item {
    /// The row of the diff that it shows. Of a pair, that is the newer side.
    pub fn row(&self) -> Option<usize> {
        match self {
            Self::Line { row, .. } => Some(*row),
            Self::Pair { left, right } => right.or(*left),
            Self::Unchanged(_) => None,
        }
    }

    pub fn shows(&self, row: usize) -> bool {
        self.row() == Some(row) || matches!(self, Self::Pair { left, .. } if *left == Some(row))
    }
}

/// A layout is the list of items for one diff and one set of options.
#[derive(Default)]
pub struct Layout {
    pub items: Vec<Item>,
    /// This has the first item of each hunk.
    pub starts: Vec<usize>,
}

impl Layout {
    pub fn new(diff: &Diff, hunks: &[Hunk], options: Options) -> Self {
        let mut layout = Self::default();
        let mut done = 0;
        for hunk in hunks {
            layout.add_unchanged(diff, done..hunk.rows.start, options);
            layout.starts.push(layout.items.len());
            if options.side_by_side && hunk.rows.clone().all(|row| is_short(diff, row)) {
                layout.add_pairs(hunk);
            } else {
                for row in hunk.rows.clone() {
                    layout.add_line(diff, row);
                }
            }
            done = hunk.rows.end;
        }
        layout.add_unchanged(diff, done..diff.rows.len(), options);
        layout
    }

    /// A hunk has its removed rows first, so those go on the left and the rest on the right.
    fn add_pairs(&mut self, hunk: &Hunk) {
        let first_added = hunk.rows.start + hunk.old.len();
        let mut removed = hunk.rows.start..first_added;
        let mut added = first_added..hunk.rows.end;
        while !removed.is_empty() || !added.is_empty() {
            self.items.push(Item::Pair {
                left: removed.next(),
                right: added.next(),
            });
        }
    }

    fn add_line(&mut self, diff: &Diff, row: usize) {
        self.items
            .extend(segments(text(diff, row), SEGMENT).map(|bytes| Item::Line { row, bytes }));
    }

    fn add_unchanged(&mut self, diff: &Diff, rows: Range<usize>, options: Options) {
        let lead = if rows.start == 0 { 0 } else { CONTEXT };
        let trail = if rows.end == diff.rows.len() {
            0
        } else {
            CONTEXT
        };
        if options.unfolded || rows.len() <= lead + trail + 1 {
            self.add_context(diff, rows, options);
            return;
        }
        self.add_context(diff, rows.start..rows.start + lead, options);
        self.items.push(Item::Unchanged(rows.len() - lead - trail));
        self.add_context(diff, rows.end - trail..rows.end, options);
    }

    fn add_context(&mut self, diff: &Diff, rows: Range<usize>, options: Options) {
        for row in rows {
            if options.side_by_side && is_short(diff, row) {
                self.items.push(Item::Pair {
                    left: Some(row),
                    right: Some(row),
                });
            } else {
                self.add_line(diff, row);
            }
        }
    }
}

pub fn text(diff: &Diff, row: usize) -> &str {
    diff.rows[row].text(&diff.old, &diff.new)
}

fn is_short(diff: &Diff, row: usize) -> bool {
    text(diff, row).len() <= SEGMENT
}
