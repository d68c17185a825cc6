//! Holds the text and the cursor, and makes the changes that commands come to.

use std::ops::Range;

use super::cells::{Cells, Region};
use super::command::{InsertPlace, Operator};
use crate::text::span;

const INDENT: &str = "    ";
/// A count makes no more text than this, since a slip of the hand would otherwise fill the memory.
const MAX_REPEATED_BYTES: usize = 1_000_000;

/// The cursor is counted in graphemes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Buffer {
    pub text: String,
    pub cursor: usize,
}

/// What was last deleted or copied.
#[derive(Default)]
pub struct Register {
    text: String,
    is_lines: bool,
}

impl Buffer {
    pub(super) fn cells(&self) -> Cells<'_> {
        Cells::of(&self.text)
    }

    /// Leaves the cursor behind the new text.
    pub(super) fn replace(&mut self, places: Range<usize>, new: &str) {
        let cells = self.cells();
        let (start, rest) = (
            cells.text(0..places.start) + new,
            cells.text(places.end..cells.len()),
        );
        self.cursor = Cells::of(&start).len();
        self.text = start + &rest;
    }

    pub fn insert_repeated(&mut self, text: &str, times: usize) {
        let times = times.min((MAX_REPEATED_BYTES / text.len().max(1)).max(1));
        self.replace(self.cursor..self.cursor, &text.repeat(times));
    }

    /// Moves to where the typing is to begin.
    pub(super) fn open(&mut self, place: InsertPlace) {
        let line = self.cells().line(self.cursor);
        match place {
            InsertPlace::Here => {}
            InsertPlace::After => self.cursor = (self.cursor + 1).min(line.end),
            InsertPlace::IndentEnd => self.cursor = self.cells().indent_end(self.cursor),
            InsertPlace::LineEnd => self.cursor = line.end,
            InsertPlace::LineBelow => self.replace(line.end..line.end, "\n"),
            InsertPlace::LineAbove => {
                self.replace(line.start..line.start, "\n");
                self.cursor = line.start;
            }
        }
    }

    pub(super) fn put(&mut self, register: &Register, is_after: bool, times: usize) {
        if register.is_lines {
            self.open(if is_after {
                InsertPlace::LineBelow
            } else {
                InsertPlace::LineAbove
            });
            self.put_on_empty_line(register, times);
        } else if !register.text.is_empty() {
            self.open(if is_after {
                InsertPlace::After
            } else {
                InsertPlace::Here
            });
            let start = self.cursor;
            self.insert_repeated(&register.text, times);
            self.cursor = if register.text.contains('\n') {
                start
            } else {
                self.cursor.saturating_sub(1)
            };
        }
    }

    fn put_on_empty_line(&mut self, register: &Register, times: usize) {
        let start = self.cursor;
        self.insert_repeated(&register.text, 1);
        self.insert_repeated(&format!("\n{}", register.text), times - 1);
        self.cursor = self.cells().indent_end(start);
    }

    pub(super) fn operate(&mut self, operator: Operator, region: &Region, register: &mut Register) {
        let Range { start, end } = region.cells;
        let old = self.cells().text(start..end);
        let taken = Register {
            text: old.clone(),
            is_lines: region.is_lines,
        };
        let mut rewrite = |new: String| {
            self.replace(start..end, &new);
            self.cursor = start;
        };
        match operator {
            Operator::Lowercase => return rewrite(old.to_lowercase()),
            Operator::Uppercase => return rewrite(old.to_uppercase()),
            Operator::SwapCase => return rewrite(old.chars().map(swap_case).collect()),
            Operator::Replace(new) => {
                return rewrite(by_line(&old, |line| {
                    new.to_string().repeat(Cells::of(line).len())
                }));
            }
            Operator::Indent => return self.shift(region, indent),
            Operator::Outdent => return self.shift(region, outdent),
            Operator::Join => return self.join(region),
            Operator::Yank if region.is_lines && self.cells().line(self.cursor).start == start => {}
            Operator::Yank => self.cursor = start,
            Operator::Delete if region.is_lines => self.delete_lines(start..end),
            Operator::Delete | Operator::Change => self.replace(start..end, ""),
            Operator::PutOver => self.put_over(region, register),
        }
        if taken.is_lines || !taken.text.is_empty() {
            *register = taken;
        }
    }

    fn put_over(&mut self, region: &Region, register: &Register) {
        self.replace(region.cells.clone(), "");
        if region.is_lines {
            self.put_on_empty_line(register, 1);
        } else if register.is_lines {
            self.insert_repeated("\n", 2);
            self.cursor -= 1;
            self.put_on_empty_line(register, 1);
        } else {
            self.put(register, false, 1);
        }
    }

    /// The last line has no newline of its own, so the one before it goes.
    fn delete_lines(&mut self, lines: Range<usize>) {
        if lines.end == self.cells().len() {
            self.replace(lines.start.saturating_sub(1)..lines.end, "");
        } else {
            self.replace(lines.start..lines.end + 1, "");
        }
        self.cursor = self.cells().indent_end(self.cursor);
    }

    fn shift(&mut self, region: &Region, shifted: fn(&str) -> String) {
        let cells = self.cells();
        let lines = Region::lines(&cells, region.cells.start, region.cells.end).cells;
        self.replace(lines.clone(), &by_line(&cells.text(lines.clone()), shifted));
        self.cursor = self.cells().indent_end(lines.start);
    }

    /// A single line is joined with the next.
    fn join(&mut self, region: &Region) {
        let cells = self.cells();
        let newlines = cells.text(region.cells.clone()).matches('\n').count();
        let first = cells.line(region.cells.start);
        if first.end == cells.len() {
            return;
        }
        // The text is replaced only once, since a count may join thousands of lines.
        let (mut added, mut end, mut last_joint) = (String::new(), first.end, 0);
        let mut ends_in_word = !first.is_empty() && !cells.is_space(end - 1);
        for _ in 0..newlines.max(1) {
            if end == cells.len() {
                break;
            }
            let start = cells.indent_end(end + 1);
            end = cells.line(start).end;
            last_joint = added.len();
            if start < end {
                if ends_in_word && cells.at(start) != ')' {
                    added.push(' ');
                }
                added += &cells.text(start..end);
                ends_in_word = !cells.is_space(end - 1);
            }
        }
        self.replace(first.end..end, &added);
        self.cursor = first.end + Cells::of(span(&added, ..last_joint)).len();
    }
}

fn by_line(text: &str, change: impl Fn(&str) -> String) -> String {
    Vec::from_iter(text.split('\n').map(change)).join("\n")
}

fn indent(line: &str) -> String {
    if line.is_empty() {
        String::new()
    } else {
        format!("{INDENT}{line}")
    }
}

fn outdent(line: &str) -> String {
    let rest = line.strip_prefix(INDENT).or(line.strip_prefix('\t'));
    rest.unwrap_or(line.trim_start_matches(' ')).into()
}

fn swap_case(character: char) -> String {
    if character.is_lowercase() {
        character.to_uppercase().collect()
    } else {
        character.to_lowercase().collect()
    }
}
