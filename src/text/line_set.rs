//! Defines a set of a text's lines, which can follow the text through a change.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::diff::{Diff, Kind};

/// Line numbers, counted from 0, as ranges that are in order and apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineSet(Vec<Range<usize>>);

impl LineSet {
    /// Every line of a text that has this many.
    pub fn all(lines: usize) -> Self {
        Self(Vec::from_iter((lines > 0).then_some(0..lines)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, line: usize) -> bool {
        let next = self.0.partition_point(|range| range.end <= line);
        self.0.get(next).is_some_and(|range| range.contains(&line))
    }

    pub fn remove(&mut self, lines: Range<usize>) {
        if lines.is_empty() {
            return;
        }
        let mut rest = Vec::new();
        for range in &self.0 {
            rest.push(range.start..range.end.min(lines.start));
            rest.push(range.start.max(lines.end)..range.end);
        }
        rest.retain(|range| !range.is_empty());
        self.0 = rest;
    }

    /// Goes from lines of the diff's old side to those of its new side. A line that takes the place
    /// of one in the set is in it too, unless it `is_exempt`.
    pub fn carried_through(&self, diff: &Diff, is_exempt: impl Fn(&str) -> bool) -> Self {
        let mut carried = Self::default();
        let mut replaces_member = false;
        for row in &diff.rows {
            let was_member = self.contains(row.old as usize);
            let new = row.new as usize;
            match row.kind {
                Kind::Removed => replaces_member |= was_member,
                Kind::Added if replaces_member && !is_exempt(diff.new.line(new)) => {
                    carried.push(new)
                }
                Kind::Added => {}
                Kind::Same => {
                    replaces_member = false;
                    if was_member {
                        carried.push(new);
                    }
                }
            }
        }
        carried
    }

    fn push(&mut self, line: usize) {
        match self.0.last_mut() {
            Some(last) if last.end == line => last.end += 1,
            _ => self.0.push(line..line + 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::text::lines::Lines;

    #[test]
    fn lines_are_followed_through_a_change() {
        let lines = |letters: &str| Arc::new(Lines::new(letters.replace(' ', "\n") + "\n"));
        let mut members = LineSet::all(5);
        members.remove(1..3);
        assert_eq!(members, LineSet(vec![0..1, 3..5]));

        for (new, expected) in [
            ("a b c d e", "a d e"),
            ("x a b y c d z e", "a d e"),
            ("a x d e", "a d e"),
            ("a b c x y e", "a x y e"),
            ("exempt b c e", "e"),
        ] {
            let diff = Diff::new(lines("a b c d e"), lines(new));
            let carried = members.carried_through(&diff, |line| line == "exempt\n");
            let letters = new
                .split(' ')
                .enumerate()
                .filter(|(line, _)| carried.contains(*line));
            assert_eq!(
                Vec::from_iter(letters.map(|(_, letter)| letter)).join(" "),
                expected
            );
        }
    }
}
