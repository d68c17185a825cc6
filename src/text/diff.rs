//! Compares two whole texts, line by line.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::lines::Lines;

/// After this time, what is left counts as replaced. The diff is still correct, only longer.
const DEADLINE: Duration = Duration::from_millis(500);

/// This says on which sides of a diff a line is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Same,
    Removed,
    Added,
}

impl Kind {
    pub fn sign(self) -> &'static str {
        match self {
            Self::Same => " ",
            Self::Removed => "-",
            Self::Added => "+",
        }
    }
}

/// A row is one line of a diff. `old` and `new` count the lines of each side that come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub kind: Kind,
    pub old: u32,
    pub new: u32,
}

impl Row {
    pub fn new(kind: Kind, old: usize, new: usize) -> Self {
        Self {
            kind,
            old: old as u32,
            new: new as u32,
        }
    }

    pub fn text<'a>(self, old: &'a Lines, new: &'a Lines) -> &'a str {
        match self.kind {
            Kind::Removed => old.line(self.old as usize),
            Kind::Same | Kind::Added => new.line(self.new as usize),
        }
    }
}

/// This counts the lines that a diff adds and removes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub added: usize,
    pub removed: usize,
}

impl Counts {
    /// Every row is a line of the old side, the new side or both, so the sizes give the counts
    /// away.
    pub fn of(rows: usize, old_lines: usize, new_lines: usize) -> Self {
        Self {
            added: rows - old_lines,
            removed: rows - new_lines,
        }
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |total, counts| Self {
            added: total.added + counts.added,
            removed: total.removed + counts.removed,
        })
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "+{} -{}", self.added, self.removed)
    }
}

/// A hunk is one unbroken run of changed lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub rows: Range<usize>,
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// A diff holds two texts and the rows that turn the old one into the new one.
#[derive(Debug)]
pub struct Diff {
    pub old: Arc<Lines>,
    pub new: Arc<Lines>,
    pub rows: Vec<Row>,
}

impl Diff {
    pub fn new(old: Arc<Lines>, new: Arc<Lines>) -> Self {
        let mut rows = Vec::new();
        let old_side = Side {
            text: &old,
            lines: 0..old.count(),
        };
        let new_side = Side {
            text: &new,
            lines: 0..new.count(),
        };
        compare(old_side, new_side, Instant::now() + DEADLINE, &mut rows);
        Self { old, new, rows }
    }

    pub fn hunks(&self) -> Vec<Hunk> {
        let mut hunks = Vec::new();
        let mut start = 0;
        for run in self
            .rows
            .chunk_by(|a, b| (a.kind == Kind::Same) == (b.kind == Kind::Same))
        {
            if run[0].kind != Kind::Same {
                let old = run[0].old as usize;
                let new = run[0].new as usize;
                let removed = run.iter().filter(|row| row.kind == Kind::Removed).count();
                let added = run.len() - removed;
                hunks.push(Hunk {
                    rows: start..start + run.len(),
                    old: old..old + removed,
                    new: new..new + added,
                });
            }
            start += run.len();
        }
        hunks
    }

    /// Returns the old text with only those hunks applied for which `taken` is true.
    pub fn with_only(&self, hunks: &[Hunk], taken: &[bool]) -> String {
        let mut text = String::new();
        let mut done = 0;
        for (hunk, _) in hunks.iter().zip(taken).filter(|(_, taken)| **taken) {
            text.extend([
                self.old.range(done..hunk.old.start),
                self.new.range(hunk.new.clone()),
            ]);
            done = hunk.old.end;
        }
        text + self.old.range(done..self.old.count())
    }

    /// Writes a unified diff, which stops soon after `bytes`.
    pub fn patch(&self, context: usize, bytes: usize) -> String {
        let mut patch = String::new();
        for group in self
            .hunks()
            .chunk_by(|a, b| b.rows.start - a.rows.end <= 2 * context)
        {
            let start = group[0].rows.start.saturating_sub(context);
            let end = self
                .rows
                .len()
                .min(group[group.len() - 1].rows.end + context);
            let rows = &self.rows[start..end];
            let without = |kind| rows.iter().filter(|row| row.kind != kind).count();
            // A side with no lines names the line before its place.
            let range =
                |start: u32, lines: usize| format!("{},{lines}", start + u32::from(lines > 0));
            patch += &format!(
                "@@ -{} +{} @@\n",
                range(rows[0].old, without(Kind::Added)),
                range(rows[0].new, without(Kind::Removed))
            );
            for row in rows {
                if patch.len() > bytes {
                    return patch + "…\n";
                }
                let line = row.text(&self.old, &self.new);
                patch += row.kind.sign();
                patch += line;
                if !line.ends_with('\n') {
                    patch += "\n\\ No newline at end of file\n";
                }
            }
        }
        patch
    }

    pub fn counts(&self) -> Counts {
        Counts::of(self.rows.len(), self.old.count(), self.new.count())
    }
}

/// A side is the range of one text's lines that takes part in a comparison.
pub struct Side<'a> {
    pub text: &'a Lines,
    pub lines: Range<usize>,
}

/// Appends the rows that turn one range of lines into the other.
pub fn compare(old: Side<'_>, new: Side<'_>, deadline: Instant, rows: &mut Vec<Row>) {
    let mut old_at = old.lines.start;
    let mut new_at = new.lines.start;
    let old_lines: Vec<&str> = old.lines.map(|index| old.text.line(index)).collect();
    let new_lines: Vec<&str> = new.lines.map(|index| new.text.line(index)).collect();
    for step in similar::capture_diff_slices_deadline(
        Algorithm::Patience,
        &old_lines,
        &new_lines,
        Some(deadline),
    ) {
        let (tag, old_range, new_range) = step.as_tag_tuple();
        let old_count = old_range.len();
        let new_count = new_range.len();
        if tag == DiffTag::Equal {
            rows.extend((0..old_count).map(|n| Row::new(Kind::Same, old_at + n, new_at + n)));
        } else {
            rows.extend((0..old_count).map(|n| Row::new(Kind::Removed, old_at + n, new_at)));
            rows.extend(
                (0..new_count).map(|n| Row::new(Kind::Added, old_at + old_count, new_at + n)),
            );
        }
        old_at += old_count;
        new_at += new_count;
    }
}
