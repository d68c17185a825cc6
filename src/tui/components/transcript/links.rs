//! Finds the web addresses and the project's paths among the words on the screen.
//!
//! A link always leads where its own text says, so no model or page can dress one up as another.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Component, Path};

use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;
use url::Url;

use crate::tui::render::hyperlink::Link;

/// Terminals drop a longer address.
const MAX_BYTES: usize = 2000;
const OPENING: [char; 7] = ['(', '[', '<', '"', '\'', '`', '@'];
const CLOSING: [char; 11] = ['.', ',', ':', ';', '!', '?', '>', ']', '"', '\'', '`'];

/// Remembers which words name a file, so that a frame need not ask the disk again.
#[derive(Default)]
pub struct LinkFinder {
    files: HashMap<String, Option<Url>>,
}

/// A run of characters with no blank in it. One that is too long for a row has a part on each.
#[derive(Default)]
struct Word {
    text: String,
    parts: Vec<(usize, Range<usize>)>,
}

impl LinkFinder {
    pub fn forget_files(&mut self) {
        self.files.clear();
    }

    /// `is_unbroken` says whether the source of a row has this text, and `has_more` whether rows follow these.
    pub fn find(
        &mut self,
        rows: &[Line<'_>],
        is_unbroken: impl Fn(usize, &str) -> bool,
        has_more: bool,
        project: &Path,
    ) -> Vec<Link> {
        let mut words = words_in(rows, is_unbroken);
        // The rest of the last word may be out of view.
        if has_more {
            words.pop();
        }
        let mut links = Vec::new();
        for word in words {
            let (marks_before, bare) = without_marks(&word.text);
            let Some(target) = self.target_of(bare, project) else {
                continue;
            };
            let (mut to_skip, mut left) = (marks_before, bare.width());
            for (row, columns) in word.parts {
                let start = columns.start + std::mem::take(&mut to_skip);
                let end = columns.end.min(start + left).max(start);
                left -= end - start;
                links.push(Link {
                    row,
                    columns: start..end,
                    target: target.clone(),
                });
            }
        }
        links
    }

    fn target_of(&mut self, word: &str, project: &Path) -> Option<Url> {
        if word.contains('…') || word.len() > MAX_BYTES || !word.contains(['.', '/']) {
            return None;
        }
        if word.starts_with("https://") || word.starts_with("http://") {
            // What stands before an @ only looks like the host.
            return Url::parse(word)
                .ok()
                .filter(|url| url.username().is_empty());
        }
        self.files
            .entry(word.into())
            .or_insert_with(|| file_named(word, project))
            .clone()
    }
}

/// A path may have a line number after it. One outside the project is not looked at, since that could hang.
fn file_named(word: &str, project: &Path) -> Option<Url> {
    let name = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':' || c == '-');
    let name = if word.strip_prefix(name)?.starts_with(':') {
        name
    } else {
        word
    };
    let path = project.join(name);
    let is_inside =
        path.starts_with(project) && path.components().all(|part| part != Component::ParentDir);
    if !is_inside || path == project || !path.exists() {
        return None;
    }
    Url::from_file_path(path).ok()
}

fn words_in(rows: &[Line<'_>], is_unbroken: impl Fn(usize, &str) -> bool) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    for (row, line) in rows.iter().enumerate() {
        let mut column = 0;
        for piece in line.to_string().split(' ') {
            let columns = column..column + piece.width();
            column = columns.end + 1;
            if matches!(piece, "" | "│" | "▌" | "┊") {
                continue;
            }
            let goes_on = |word: &&mut Word| {
                word.parts.last().is_some_and(|(last, _)| last + 1 == row)
                    && word.text.contains('/')
                    && is_unbroken(row, without_marks(&(word.text.clone() + piece)).1)
            };
            match words.last_mut().filter(goes_on) {
                Some(word) => {
                    word.text += piece;
                    word.parts.push((row, columns));
                }
                None => words.push(Word {
                    text: piece.into(),
                    parts: vec![(row, columns)],
                }),
            }
        }
    }
    words
}

/// Takes off the brackets and the punctuation around a word. Returns how many marks stood before it.
fn without_marks(word: &str) -> (usize, &str) {
    let rest = word.trim_start_matches(OPENING);
    let mut bare = rest.trim_end_matches(CLOSING);
    // An address may have brackets of its own, as Wikipedia's do.
    while bare.matches(')').count() > bare.matches('(').count()
        && let Some(shorter) = bare.strip_suffix(')')
    {
        bare = shorter.trim_end_matches(CLOSING);
    }
    (word.len() - rest.len(), bare)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_covers_its_word_and_leads_where_that_says() {
        let project = &std::env::current_dir().unwrap();
        let source = "https://a.example/long/way https://b.example/x and";
        for (screen, expected) in [
            ("see (https://a.example/x).", "0 5..24 /x"),
            ("https://a.example/Owl_(bird), too", "0 0..28 /Owl_(bird)"),
            (
                "日本 https://a.example/lo\n  │ ng/way.",
                "0 5..25 /long/way, 1 4..10 /long/way",
            ),
            ("https://b.example/x\nand", "0 0..19 /x"),
            ("in `src/lib.rs:12:3`", "0 4..19 /src/lib.rs"),
            (
                "https://a.example/cut… https://bank.example@evil.example/ file:///etc/passwd",
                "",
            ),
            ("src/none.rs ../Cargo.toml /etc/passwd ./ e.g.", ""),
        ] {
            let rows = Vec::from_iter(screen.lines().map(Line::from));
            let links =
                LinkFinder::default().find(&rows, |_, word| source.contains(word), false, project);
            let root = Url::from_file_path(project)
                .map(|url| url.path().to_owned())
                .unwrap_or_default();
            let shown = links.iter().map(|link| {
                format!(
                    "{} {:?} {}",
                    link.row,
                    link.columns,
                    link.target.path().trim_start_matches(&root)
                )
            });
            assert_eq!(Vec::from_iter(shown).join(", "), expected, "{screen}");
        }
    }
}
