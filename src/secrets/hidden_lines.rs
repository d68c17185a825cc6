//! Finds the lines of files that `.redraftignore` hides. Git's history holds those too, and a command
//! outside the sandbox can read them.

use std::ops::Range;

use super::Found;
use crate::text::span;

pub const NAME: &str = "hidden-line";
/// A shorter line says little, and would be found in any output.
const MIN_BYTES: usize = 6;

/// A set of lines, of which only hashes are kept.
#[derive(Clone, Default)]
pub struct HiddenLines(foldhash::HashSet<u64>);

impl HiddenLines {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_lines_of(&mut self, text: &str) {
        let lines = text.lines().map(str::trim);
        self.0
            .extend(lines.filter(|line| says_something(line)).map(hash));
    }

    /// A line that a visible file has too, such as `import os`, is no secret.
    pub fn remove_lines_of(&mut self, text: &str) {
        for line in text.lines() {
            self.0.remove(&hash(line.trim()));
        }
    }

    /// Programs put a path, a number or a sign before a line, so each ending of a line is looked up.
    pub(super) fn find(&self, text: &str) -> Vec<Found<'static>> {
        let mut found = Vec::new();
        if self.is_empty() {
            return found;
        }
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            if let Some(ending) = self.longest_ending(line.trim_end()) {
                let range = start + ending.start..start + ending.end;
                found.push(Found { range, name: NAME });
            }
            start += line.len();
        }
        found
    }

    fn longest_ending(&self, line: &str) -> Option<Range<usize>> {
        let mut longest = None;
        let mut hash = 0;
        for (at, byte) in line.bytes().enumerate().rev() {
            hash = with_byte(hash, byte);
            let follows_prefix = || {
                let before = span(line, ..at);
                let is_diff =
                    before.len() <= 2 && before.trim_matches(['+', '-', '<', '>', ' ']).is_empty();
                // These end what grep, `cat -n` and `git blame` put first.
                is_diff
                    || before
                        .trim_end_matches(' ')
                        .ends_with([':', '-', '+', '\t', ')', '|', '@'])
            };
            if self.0.contains(&hash) && follows_prefix() {
                longest = Some(at..line.len());
            }
        }
        longest
    }
}

/// A word or a number alone, such as `FAILED`, would be found in any output.
fn says_something(line: &str) -> bool {
    let is_alone = line.chars().all(char::is_alphabetic)
        || line.chars().all(|character| character.is_ascii_digit());
    line.len() >= if is_alone { 2 * MIN_BYTES } else { MIN_BYTES }
}

/// The hash is made from the last byte on, so that of each ending follows from the one before.
fn hash(line: &str) -> u64 {
    line.bytes().rev().fold(0, with_byte)
}

fn with_byte(hash: u64, byte: u8) -> u64 {
    const FNV_PRIME: u64 = 0x100_0000_01b3;
    (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME)
}
