//! Edits a text by spans, and carries each line's own line end along.

use super::lines::Lines;
use super::matcher::Splice;
use super::span;

/// A revision is a file's text with some edits made, which is not yet encoded again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Revision {
    pub text: Lines,
    /// This says for each newline whether it is CRLF on disk.
    crlf: Vec<bool>,
}

impl Revision {
    pub(super) fn new(text: Lines, mut crlf: Vec<bool>) -> Self {
        crlf.resize(text.finished(), false);
        Self { text, crlf }
    }

    /// Joins parts, of which each but the last ends with a newline.
    pub(super) fn joined(parts: &[Self]) -> Self {
        let text = parts.iter().map(|part| part.text.text()).collect();
        Self {
            text: Lines::new(text),
            crlf: parts.iter().flat_map(|part| &part.crlf).copied().collect(),
        }
    }

    /// Cuts the text between lines, into this many parts of about the same number of lines.
    pub(super) fn split(&self, parts: usize) -> impl Iterator<Item = Self> {
        let lines_each = self.text.count().div_ceil(parts);
        (0..parts).map(move |part| {
            let lines = part * lines_each..(part + 1) * lines_each;
            let crlf = &self.crlf[lines.start.min(self.crlf.len())..lines.end.min(self.crlf.len())];
            Self {
                text: Lines::new(self.text.range(lines).into()),
                crlf: crlf.into(),
            }
        })
    }

    pub fn apply(&mut self, splices: &[Splice]) {
        let old = &self.text;
        let mut text = String::new();
        let mut crlf = Vec::new();
        let mut done = 0;
        let ends_in = |bytes: std::ops::Range<usize>| {
            &self.crlf[old.line_at(bytes.start)..old.line_at(bytes.end)]
        };
        for Splice {
            span: replaced,
            text: new,
        } in splices
        {
            text.extend([span(old.text(), done..replaced.start), new]);
            crlf.extend(ends_in(done..replaced.start));
            let neighbour = self
                .crlf
                .get(old.line_at(replaced.start))
                .or(self.crlf.last())
                .copied()
                .unwrap_or(false);
            crlf.extend(inherited(
                span(old.text(), replaced.clone()),
                ends_in(replaced.clone()),
                new,
                neighbour,
            ));
            done = replaced.end;
        }
        text.push_str(span(old.text(), done..));
        crlf.extend(ends_in(done..old.text().len()));
        *self = Self {
            text: Lines::new(text),
            crlf,
        };
    }

    /// Adds or drops the last newline, so that the text ends as `original` does.
    pub fn end_like(&mut self, original: &Lines) {
        let end = self.text.text().len();
        let has_newline = self.text.text().ends_with('\n');
        let wants_newline = original.unfinished().is_empty();
        if wants_newline && !has_newline && end > 0 {
            self.apply(&[Splice {
                span: end..end,
                text: "\n".into(),
            }]);
        } else if has_newline && !wants_newline {
            self.apply(&[Splice {
                span: end - 1..end,
                text: String::new(),
            }]);
        }
    }

    pub(super) fn with_line_ends(&self) -> String {
        let mut text = String::with_capacity(self.text.text().len() + self.crlf.len());
        for (line, &crlf) in self.text.text().split('\n').zip(&self.crlf) {
            text.extend([line, if crlf { "\r\n" } else { "\n" }]);
        }
        text + self.text.unfinished()
    }
}

/// Chooses the line ends for `new`. Lines that it shares with `old` at either edge keep theirs.
fn inherited(old: &str, ends: &[bool], new: &str, neighbour: bool) -> Vec<bool> {
    let count = new.matches('\n').count();
    let shared = old
        .rsplit('\n')
        .zip(new.rsplit('\n'))
        .skip(1)
        .take_while(|(old, new)| old == new)
        .count();
    let (leading, trailing) = ends.split_at(ends.len() - shared);
    let filler = std::iter::repeat(leading.last().copied().unwrap_or(neighbour));
    leading
        .iter()
        .copied()
        .chain(filler)
        .take(count - shared)
        .chain(trailing.iter().copied())
        .collect()
}
