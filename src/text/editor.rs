//! Makes many edits in one text, at a cost that is the sum of their sizes and the text's.
//!
//! The text is kept in blocks. One pass finds the blocks in which each edit could match, and the
//! matcher is then given only those, with their neighbours. It decides just as it would on the
//! whole text.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::head;
use super::matcher::{self, Fit, Mismatch, Replacement, Splice, key};
use super::revision::Revision;

const LINES_IN_A_BLOCK: usize = if cfg!(test) { 2 } else { 16 };
const MAX_ANCHOR_BYTES: usize = 100;

/// A place in the text, counted back from the start of a block.
#[derive(Clone, Copy)]
struct Mark {
    block: usize,
    bytes_before: usize,
}

/// A text, and the edits that are to be made in it in their order.
pub struct Editor<'a> {
    edits: &'a [Replacement<'a>],
    /// A block keeps its number, however much it grows or shrinks.
    blocks: Vec<Revision>,
    /// An edit's anchor is its longest old line, without whitespace. Any match of the edit has it.
    anchors: Option<AhoCorasick>,
    /// For each edit, these are the blocks that have had its anchor.
    candidates: Vec<BTreeSet<usize>>,
    bytes: usize,
    max_bytes: usize,
    last_edit_end: Option<Mark>,
}

impl<'a> Editor<'a> {
    pub fn new(text: &Revision, edits: &'a [Replacement<'a>], max_bytes: usize) -> Self {
        let blocks: Vec<Revision> = text
            .split(text.text.count() / LINES_IN_A_BLOCK + 1)
            .collect();
        let mut editor = Self {
            edits,
            anchors: AhoCorasick::new(edits.iter().map(|edit| anchor(edit.old))).ok(),
            candidates: vec![BTreeSet::new(); edits.len()],
            bytes: text.text.text().len(),
            max_bytes,
            last_edit_end: None,
            blocks,
        };
        editor.look_for_anchors(0..editor.blocks.len());
        editor
    }

    /// Makes the edit at this index.
    pub fn apply(&mut self, index: usize) -> Result<Fit, Mismatch> {
        let edit = self.edits[index];
        if self.bytes > self.max_bytes {
            return Err(Mismatch::TooLarge);
        }
        let windows = self.windows(index);
        let mut texts: Vec<Revision> = windows
            .iter()
            .map(|window| Revision::joined(&self.blocks[window.clone()]))
            .collect();
        let found = match matcher::find(&Revision::joined(&texts).text, edit, self.max_bytes) {
            Ok(found) => found,
            // The model has to be told of lines of the whole text.
            Err(mismatch) => {
                let whole = Revision::joined(&self.blocks);
                return Err(matcher::find(&whole.text, edit, self.max_bytes)
                    .err()
                    .unwrap_or(mismatch));
            }
        };

        let mut splices = found.splices.into_iter().peekable();
        let mut start = 0;
        for (window, text) in windows.into_iter().zip(&mut texts) {
            let end = start + text.text.text().len();
            let mut own = Vec::new();
            while let Some(Splice { span, text }) = splices.next_if(|splice| splice.span.end <= end)
            {
                own.push(Splice {
                    span: span.start - start..span.end - start,
                    text,
                });
            }
            start = end;
            self.splice(window, text, &own);
        }
        Ok(found.fit)
    }

    /// The offset in the text at which the last edit ends.
    pub fn end_of_last_edit(&self) -> Option<usize> {
        let Mark {
            block,
            bytes_before,
        } = self.last_edit_end?;
        Some(
            self.blocks[..block]
                .iter()
                .map(|block| block.text.text().len())
                .sum::<usize>()
                - bytes_before,
        )
    }

    pub fn finish(self) -> Revision {
        Revision::joined(&self.blocks)
    }

    /// The runs of blocks that hold every match of an edit, with at least a line to spare on each
    /// side.
    fn windows(&self, index: usize) -> Vec<Range<usize>> {
        let edit = self.edits[index];
        if self.anchors.is_none() {
            return Vec::from_iter(Some(0..self.blocks.len()));
        }
        let margin = edit.old.lines().count().max(edit.new.lines().count()) + 1;
        let mut windows: Vec<Range<usize>> = Vec::new();
        for &block in &self.candidates[index] {
            let start = block - blocks_for(margin, self.blocks[..block].iter().rev());
            let end = block + 1 + blocks_for(margin, self.blocks[block + 1..].iter());
            match windows.last_mut() {
                Some(last) if last.end >= start => last.end = end,
                _ => windows.push(start..end),
            }
        }
        windows
    }

    /// `text` is what the window's blocks hold.
    fn splice(&mut self, window: Range<usize>, text: &mut Revision, splices: &[Splice]) {
        let Some(last) = splices.last() else { return };
        let old_bytes = text.text.text().len();
        self.last_edit_end = Some(Mark {
            block: window.end,
            bytes_before: old_bytes - last.span.end,
        });
        text.apply(splices);
        self.bytes = self.bytes - old_bytes + text.text.text().len();
        for (number, block) in window.clone().zip(text.split(window.len())) {
            self.blocks[number] = block;
        }
        self.look_for_anchors(window);
    }

    fn look_for_anchors(&mut self, blocks: Range<usize>) {
        let Some(anchors) = &self.anchors else { return };
        for block in blocks {
            for found in anchors.find_overlapping_iter(&key(self.blocks[block].text.text())) {
                self.candidates[found.pattern().as_usize()].insert(block);
            }
        }
    }
}

/// Old text that is all whitespace has an empty anchor, which is found in every block.
fn anchor(old: &str) -> String {
    let longest = old
        .lines()
        .map(key)
        .max_by_key(String::len)
        .unwrap_or_default();
    head(&longest, MAX_ANCHOR_BYTES).into()
}

/// Counts how many of the blocks it takes to have this many lines.
fn blocks_for<'a>(lines: usize, blocks: impl Iterator<Item = &'a Revision>) -> usize {
    let mut lines_so_far = 0;
    let is_needed = |block: &&Revision| {
        let is_short = lines_so_far < lines;
        lines_so_far += block.text.count();
        is_short
    };
    blocks.take_while(is_needed).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::file::TextFile;
    use crate::text::span;

    fn random_text(random: &mut fastrand::Rng, lines: usize, line_ends: &[&str]) -> String {
        let mut line = || {
            let indent = random.choice(["", "  ", "    ", "\t"]).unwrap();
            let word = if random.u8(..6) == 0 {
                String::new()
            } else {
                format!("w {}", random.u8(..60))
            };
            [indent, &word, random.choice(line_ends).unwrap()].concat()
        };
        (0..lines).map(|_| line()).collect()
    }

    #[test]
    fn the_result_is_that_of_matching_each_edit_against_the_whole_text() {
        let mut edits_made = 0;
        for seed in 0..1500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text = random_text(&mut random, seed as usize % 60, &["\n", "\n", "\r\n"])
                + random.choice(["", "end"]).unwrap();
            let original = TextFile::decode(text.into()).unwrap().revise();

            // Each edit quotes the text that the ones before it have led to.
            let mut expected = original.clone();
            let mut steps = Vec::new();
            for _ in 0..8 {
                let text = expected.text.text();
                let start = random.usize(..=text.len());
                let mut old =
                    span(text, start..text.len().min(start + random.usize(..30))).to_owned();
                if random.bool() {
                    let line = expected.text.line_at(start);
                    old = expected
                        .text
                        .range(line..line + random.usize(1..4))
                        .replace("w ", "w");
                }
                let lines = random.usize(..5);
                let new = random_text(&mut random, lines, &["\n"])
                    + random.choice(["", "x", &old]).unwrap();
                let everywhere = random.u8(..5) == 0;
                let found = matcher::find(
                    &expected.text,
                    Replacement {
                        old: &old,
                        new: &new,
                        everywhere,
                    },
                    1 << 20,
                );
                let outcome = found.map(|found| expected.apply(&found.splices));
                steps.push((old, new, everywhere, outcome));
            }

            let edits: Vec<_> = steps
                .iter()
                .map(|(old, new, everywhere, _)| Replacement {
                    old,
                    new,
                    everywhere: *everywhere,
                })
                .collect();
            let mut editor = Editor::new(&original, &edits, 1 << 20);
            for (index, (.., outcome)) in steps.iter().enumerate() {
                assert_eq!(editor.apply(index).map(drop), *outcome, "seed {seed}");
                edits_made += usize::from(outcome.is_ok());
            }
            assert_eq!(editor.finish(), expected, "seed {seed}");
        }
        assert!(edits_made > 5000, "{edits_made}");
    }
}
