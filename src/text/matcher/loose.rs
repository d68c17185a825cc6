//! Finds old text that fits whole lines of the file once whitespace is forgiven.

use std::collections::VecDeque;
use std::sync::Arc;

use super::indent::{IndentPair, indent, reindent};
use super::{Fit, Match, Mismatch, Replacement, Splice, key, several};
use crate::text::diff::{Diff, Hunk};
use crate::text::lines::Lines;

pub fn find(text: &Lines, edit: Replacement<'_>) -> Result<Option<Match>, Mismatch> {
    let (old, new) = without_blank_edges(edit.old, edit.new);
    match places(text, &old)[..] {
        [] => Ok(None),
        [only] => Ok(Some(Match {
            splices: carry_over(text, only, old, new),
            fit: Fit::Loose,
        })),
        ref many => Err(several(many.iter().copied())),
    }
}

/// The line at which `part` starts, if it fits one place.
pub fn only_place(text: &Lines, part: &str) -> Option<usize> {
    match places(text, &without_blank_edges(part, "").0)[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// The first few lines at which `part` starts.
fn places(text: &Lines, part: &Lines) -> Vec<usize> {
    if part.count() == 0 {
        return Vec::new();
    }
    let have = Lines::new(keys(text));
    let want = keys(part);
    let finder = memchr::memmem::Finder::new(&want);
    let from = |at: usize| Some(at + finder.find(&have.text().as_bytes()[at..])?);
    let starts = std::iter::successors(from(0), |at| from(at + 1));
    starts
        .take(super::MAX_PLACES_NAMED + 1)
        .map(|at| have.line_at(at))
        .collect()
}

/// Puts the keys of all lines into one string, so that a search is linear however alike the lines
/// are.
fn keys(lines: &Lines) -> String {
    let mut keys = String::from("\n");
    for line in 0..lines.count() {
        keys += &key(lines.line(line));
        keys.push('\n');
    }
    keys
}

/// Returns both texts as whole lines, less the blank lines that `old` starts and ends with.
fn without_blank_edges(old: &str, new: &str) -> (Lines, Lines) {
    let mut old: VecDeque<&str> = old.lines().collect();
    let mut new: VecDeque<&str> = new.lines().collect();
    let blank = |line: &mut &str| line.trim().is_empty();
    while old.pop_front_if(blank).is_some() {
        new.pop_front_if(blank);
    }
    while old.pop_back_if(blank).is_some() {
        new.pop_back_if(blank);
    }
    (whole_lines(old), whole_lines(new))
}

fn whole_lines(lines: VecDeque<&str>) -> Lines {
    Lines::new(lines.into_iter().flat_map(|line| [line, "\n"]).collect())
}

/// Makes the change from `old` to `new` at line `first`. Lines that it leaves alone keep the file's
/// own spacing.
fn carry_over(text: &Lines, first: usize, old: Lines, new: Lines) -> Vec<Splice> {
    let old = Arc::new(old);
    let filled = (0..old.count()).filter(|&line| !old.line(line).trim().is_empty());
    let indents: Vec<_> = filled
        .map(|line| IndentPair {
            model: indent(old.line(line)),
            file: indent(text.line(first + line)),
        })
        .collect();
    let diff = Diff::new(Arc::clone(&old), Arc::new(new));
    let mut splices = Vec::new();
    for Hunk { old, new, .. } in diff.hunks() {
        let mut added: String = new
            .map(|line| reindent(diff.new.line(line), &indents))
            .collect();
        if first + old.start > text.finished() {
            added.insert(0, '\n');
        }
        splices.push(Splice {
            span: text.start(first + old.start)..text.start(first + old.end),
            text: added,
        });
    }
    splices
}
