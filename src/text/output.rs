//! Bounds a program's output while it is read, and makes it plain afterwards.

use std::collections::VecDeque;

use super::visible::visible;
use super::{head, size, tail};

/// These stand around a size, in the line that replaces the middle of a long output.
const GAP: (&str, &str) = ("[The middle of ", " of output is left out.]");

/// A capture keeps the start and the end of a stream, and counts the rest.
#[derive(Debug)]
pub struct Capture {
    limit: usize,
    start: Vec<u8>,
    end: VecDeque<u8>,
    total: u64,
}

impl Capture {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            start: Vec::new(),
            end: VecDeque::new(),
            total: 0,
        }
    }

    fn start_room(&self) -> usize {
        self.limit / 3
    }

    /// The end usually has the verdict, so it gets more room.
    fn end_room(&self) -> usize {
        self.limit - self.start_room()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let end_room = self.end_room();
        self.total += bytes.len() as u64;
        let (first, rest) = bytes.split_at(bytes.len().min(self.start_room() - self.start.len()));
        self.start.extend(first);
        self.end
            .extend(&rest[rest.len().saturating_sub(end_room)..]);
        self.end.drain(..self.end.len().saturating_sub(end_room));
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// Returns the stream exactly as it came, or `None` if it was over the limit.
    pub fn whole(&self) -> Option<Vec<u8>> {
        let bytes = self.start.iter().chain(&self.end).copied();
        (self.total <= self.limit as u64).then(|| bytes.collect())
    }

    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.limit))
    }

    /// Returns the newest few lines.
    pub fn tail(&self, lines: usize) -> String {
        let mut newest: Vec<u8> = self
            .start
            .iter()
            .chain(&self.end)
            .rev()
            .take(2000)
            .copied()
            .collect();
        newest.reverse();
        last_lines(&plain(&newest), lines).into()
    }

    /// Returns at most the limit, and one line that says what is left out.
    pub fn text(&self) -> String {
        let end = Vec::from(self.end.clone());
        let (start, end) = if self.total > self.limit as u64 {
            (plain(&self.start), plain(&end))
        } else {
            // Stand-ins are longer than the bytes that they replace.
            let whole = plain(&[&self.start[..], &end].concat());
            if whole.len() <= self.limit {
                return whole;
            }
            (whole.clone(), whole)
        };
        let note = [GAP.0, &size(self.total), GAP.1].concat();
        format!(
            "{}\n{note}\n{}",
            head(&start, self.start_room()),
            tail(&end, self.end_room())
        )
    }
}

/// Whether this is the line by which [`Capture::text`] says what is left out.
pub fn is_gap(line: &str) -> bool {
    line.starts_with(GAP.0) && line.ends_with(GAP.1)
}

pub fn last_lines(text: &str, lines: usize) -> &str {
    let text = text.trim_end();
    match text.rmatch_indices('\n').nth(lines.saturating_sub(1)) {
        Some((newline, _)) => super::span(text, newline + 1..),
        None => text,
    }
}

/// Returns what a terminal would have left on each line, without its escape sequences.
pub fn plain(bytes: &[u8]) -> String {
    // Each line is stripped alone, so that a sequence that never ends takes only its line with it.
    let mut text = String::new();
    for line in String::from_utf8_lossy(bytes).split('\n') {
        text += &plain_line(line);
        text.push('\n');
    }
    text.pop();
    text
}

fn plain_line(line: &str) -> String {
    let stripped = anstream::adapter::strip_str(line).to_string();
    visible(
        stripped
            .rsplit('\r')
            .find(|state| !state.is_empty())
            .unwrap_or_default(),
    )
    .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_and_colour_leave_plain_text_however_they_are_split() {
        let bytes = "1%\r99%\x1b[2K\x1b[1A\x1b]0;t\x07\t日\0\r\n\x1b]never \
                     ends\n\x1b[31mred\x1b[0m"
            .as_bytes();
        for size in 1..bytes.len() {
            let mut capture = Capture::new(100);
            for chunk in bytes.chunks(size) {
                capture.push(chunk);
            }
            assert_eq!(capture.text(), "99%\t日\n\nred");
        }
    }

    #[test]
    fn a_flood_keeps_its_start_and_end_within_the_limit() {
        for filler in [b'x', 0xff] {
            let mut capture = Capture::new(90);
            for bytes in [&b"first"[..], &[filler; 70], b"last"]
                .iter()
                .cycle()
                .take(300)
            {
                capture.push(bytes);
            }
            let text = capture.text();
            assert!(
                text.starts_with("first")
                    && text.ends_with("last")
                    && text.contains("7.9 KB")
                    && text.len() < 170,
                "{text}"
            );
        }
    }
}
