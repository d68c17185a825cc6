//! A text being edited by spans, with each line's own line end carried along.

use super::lines::Lines;
use super::matcher::Splice;
use super::span;

#[derive(Clone, Debug)]
pub struct Revision {
    pub text: Lines,
    /// For each newline, whether it is CRLF on disk.
    crlf: Vec<bool>,
}

impl Revision {
    pub(super) fn new(text: Lines, mut crlf: Vec<bool>) -> Self {
        crlf.resize(text.finished(), false);
        Self { text, crlf }
    }

    pub fn apply(&mut self, splices: &[Splice]) {
        let (old, mut text, mut crlf, mut done) = (&self.text, String::new(), Vec::new(), 0);
        let ends_in = |bytes: std::ops::Range<usize>| &self.crlf[old.line_at(bytes.start)..old.line_at(bytes.end)];
        for Splice { span: replaced, text: new } in splices {
            text.extend([span(old.text(), done..replaced.start), new]);
            crlf.extend(ends_in(done..replaced.start));
            let neighbour = self.crlf.get(old.line_at(replaced.start)).or(self.crlf.last()).copied().unwrap_or(false);
            crlf.extend(inherited(span(old.text(), replaced.clone()), ends_in(replaced.clone()), new, neighbour));
            done = replaced.end;
        }
        text.push_str(span(old.text(), done..));
        crlf.extend(ends_in(done..old.text().len()));
        *self = Self { text: Lines::new(text), crlf };
    }

    /// Adds or drops the last newline, so that the text ends as `original` does.
    pub fn end_like(&mut self, original: &Lines) {
        let (end, wanted) = (self.text.text().len(), original.unfinished().is_empty());
        match (self.text.text().ends_with('\n'), wanted) {
            (false, true) if end > 0 => self.apply(&[Splice { span: end..end, text: "\n".into() }]),
            (true, false) => self.apply(&[Splice { span: end - 1..end, text: String::new() }]),
            _ => {}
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

/// The line ends for `new`. Lines that it shares with `old` at either edge keep theirs.
fn inherited(old: &str, ends: &[bool], new: &str, neighbour: bool) -> Vec<bool> {
    let count = new.matches('\n').count();
    let shared = old.rsplit('\n').zip(new.rsplit('\n')).skip(1).take_while(|(old, new)| old == new).count();
    let (leading, trailing) = ends.split_at(ends.len() - shared);
    let filler = std::iter::repeat(leading.last().copied().unwrap_or(neighbour));
    leading.iter().copied().chain(filler).take(count - shared).chain(trailing.iter().copied()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::text::file::TextFile;
    use crate::text::matcher::find;

    fn encodings() -> [fn(&str) -> Vec<u8>; 3] {
        [
            |text| text.into(),
            |text| text.chars().map(|c| c as u8).collect(),
            |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ]
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn bytes_outside_the_changed_span_are_identical(
            before in "(a|é|  |\t|\r\n|\n|\ra){0,20}",
            after in "(a|é|  |\t|\r\n|\n|\ra){0,20}",
            old in "<(a|\r\n|\n){0,6}>",
            new in "\\[(a|\n){0,6}\\]",
            (encoding, mark) in prop::sample::select(vec![(0, ""), (0, "\u{feff}"), (1, ""), (2, "\u{feff}")]),
        ) {
            let encode = encodings()[encoding];
            let (before, after) = (encode(&format!("{mark}{before}")), encode(&after));
            let file = TextFile::decode([&before[..], &encode(&old), &after].concat()).unwrap();
            let mut revision = file.revise();
            revision.apply(&find(&revision.text, &old.replace('\r', ""), &new, false, 1000).unwrap().splices);
            revision.end_like(file.view());
            let bytes = file.encode_revision(&revision).unwrap();
            prop_assert!(bytes.starts_with(&[before, encode("[")].concat()) && bytes.ends_with(&[encode("]"), after].concat()));
            let reread = TextFile::decode(bytes).unwrap();
            prop_assert_eq!(&**reread.view(), &revision.text);
        }
    }
}
