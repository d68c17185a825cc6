//! Keeps a text file in two forms: its bytes, and the plain UTF-8 with LF that the model sees.

use std::borrow::Cow;
use std::sync::Arc;

use super::diff::{Diff, Kind};
use super::encoding::{self, Encoding, Unencodable};
use super::lines::Lines;
use super::revision::Revision;

/// A text file remembers its encoding and its line ends, so that a change can be written in the
/// same way.
#[derive(Debug, Default)]
pub struct TextFile {
    bytes: Arc<Vec<u8>>,
    encoding: Encoding,
    view: Arc<Lines>,
    /// This says for each line whether its newline is CRLF on disk. It is empty when none is.
    crlf: Vec<bool>,
}

impl TextFile {
    /// Returns `None` for binary data.
    pub fn decode(bytes: Vec<u8>) -> Option<Self> {
        let (mut text, encoding) = encoding::decode(&bytes)?;
        let mut crlf = Vec::new();
        if text.contains("\r\n") {
            crlf = text
                .split_inclusive('\n')
                .map(|line| line.ends_with("\r\n"))
                .collect();
            text = text.replace("\r\n", "\n");
        }
        Some(Self {
            bytes: Arc::new(bytes),
            encoding,
            view: Arc::new(Lines::new(text)),
            crlf,
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn shared_bytes(&self) -> Arc<Vec<u8>> {
        Arc::clone(&self.bytes)
    }

    pub fn view(&self) -> &Arc<Lines> {
        &self.view
    }

    /// Strips from the model's text what this file decides for itself. An empty file decides
    /// nothing.
    pub fn plain<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let text = if self.bytes.is_empty() {
            text
        } else {
            text.trim_start_matches('\u{feff}')
        };
        if self.view.finished() > 0 && text.contains("\r\n") {
            text.replace("\r\n", "\n").into()
        } else {
            text.into()
        }
    }

    pub fn revise(&self) -> Revision {
        Revision::new(Lines::clone(&self.view), self.crlf.clone())
    }

    pub fn encode_revision(&self, revision: &Revision) -> Result<Vec<u8>, Unencodable> {
        self.encoding.encode(&revision.with_line_ends())
    }

    /// Returns the bytes for the new side of `diff`, whose old side is this file's view.
    ///
    /// A kept line keeps its line end, a replaced line hands it on, and an inserted line takes its
    /// neighbour's.
    pub fn encode(&self, diff: &Diff) -> Result<Vec<u8>, Unencodable> {
        if self.crlf.is_empty() {
            return self.encoding.encode(diff.new.text());
        }
        let last = self.view.finished() - 1;
        let mut text = String::with_capacity(diff.new.text().len() + diff.new.finished());
        for run in diff
            .rows
            .chunk_by(|a, b| (a.kind == Kind::Same) == (b.kind == Kind::Same))
        {
            let first = run[0].old as usize;
            let old_lines = run.iter().filter(|row| row.kind != Kind::Added).count();
            for (offset, row) in run
                .iter()
                .filter(|row| row.kind != Kind::Removed)
                .enumerate()
            {
                let heir_of = if offset < old_lines {
                    first + offset
                } else {
                    (first + old_lines).saturating_sub(1)
                };
                let line = diff.new.line(row.new as usize);
                match line.strip_suffix('\n') {
                    Some(line) if self.crlf[heir_of.min(last)] => text.extend([line, "\r\n"]),
                    _ => text.push_str(line),
                }
            }
        }
        self.encoding.encode(&text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::matcher::{Replacement, find};

    fn rewritten(bytes: &[u8], content: &str) -> Vec<u8> {
        let file = TextFile::decode(bytes.to_vec()).unwrap();
        let new = Arc::new(Lines::new(file.plain(content).into_owned()));
        file.encode(&Diff::new(file.view().clone(), new)).unwrap()
    }

    #[test]
    fn a_rewrite_keeps_each_line_end() {
        assert_eq!(
            rewritten(b"a\r\nb\r\nc\nd\re\r\n", "a\nB\nC\nd\re\nf\n"),
            b"a\r\nB\r\nC\nd\re\r\nf\r\n"
        );
        assert_eq!(rewritten(b"a\r\nb", "z\na\nb\nc"), b"z\r\na\r\nb\r\nc");
        assert_eq!(rewritten(b"a\n", "a\r\nb\r\n"), b"a\nb\n");
        assert_eq!(rewritten(b"", "a\r\n"), b"a\r\n");
    }

    #[test]
    fn a_rewrite_keeps_exactly_one_bom() {
        assert_eq!(
            rewritten(b"\xEF\xBB\xBFx=1\n", "x=2\n"),
            b"\xEF\xBB\xBFx=2\n"
        );
        assert_eq!(
            rewritten(b"\xEF\xBB\xBFx=1\n", "\u{feff}x=2\n"),
            b"\xEF\xBB\xBFx=2\n"
        );
        assert_eq!(
            rewritten(b"\xFF\xFEa\0\r\0\n\0", "b\n"),
            b"\xFF\xFEb\0\r\0\n\0"
        );
    }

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
            let before = encode(&format!("{mark}{before}."));
            let after = encode(&after);
            let file = TextFile::decode([&before[..], &encode(&old), &after].concat()).unwrap();
            let mut revision = file.revise();
            let edit = Replacement { old: &old.replace('\r', ""), new: &new, everywhere: false };
            revision.apply(&find(&revision.text, edit, 1000).unwrap().splices);
            revision.end_like(file.view());
            let bytes = file.encode_revision(&revision).unwrap();
            prop_assert!(bytes.starts_with(&[before, encode("[")].concat()) && bytes.ends_with(&[encode("]"), after].concat()));
            let reread = TextFile::decode(bytes).unwrap();
            prop_assert_eq!(&**reread.view(), &revision.text);
        }
    }
}
