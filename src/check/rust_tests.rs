//! Parts a Rust source file into its code and the test items at its top level.

use crate::text::span;

/// The two halves of a file. The order of items does not matter to Rust, so the halves of two
/// versions can simply be joined.
#[derive(Debug, Default, PartialEq)]
pub struct Halves {
    pub code: String,
    pub tests: String,
}

impl Halves {
    pub fn of(source: &str) -> Self {
        let mut halves = Self::default();
        let mut rest = source;
        while !rest.is_empty() {
            let end = end_of_item(rest);
            let item = span(rest, ..end);
            let half = if is_test(item) {
                &mut halves.tests
            } else {
                &mut halves.code
            };
            half.push_str(item);
            rest = span(rest, end..);
        }
        halves
    }
}

fn is_test(item: &str) -> bool {
    let lines = item.lines().map(str::trim);
    let mut head = lines.take_while(|line| line.is_empty() || line.starts_with(['#', '/']));
    head.any(|line| {
        ["#[cfg(test)]", "#[cfg(all(test,", "#[test]"]
            .iter()
            .any(|mark| line.starts_with(mark))
    })
}

/// The first item ends at a semicolon or a closing brace that lies in no bracket. So does an inner
/// attribute or an inner comment at its own end, since those have to stay at the file's start.
fn end_of_item(source: &str) -> usize {
    let start = source.trim_start();
    let mut depth = 0_usize;
    let mut at = 0;
    while let Some(letter) = span(source, at..).chars().next() {
        at += length_of_token(span(source, at..), letter);
        match letter {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        let is_end = match letter {
            ';' => true,
            '}' => !span(source, at..).trim_start().starts_with(';'),
            ']' => start.starts_with("#!"),
            '/' => start.starts_with("//!") || start.starts_with("/*!"),
            _ => false,
        };
        if is_end && depth == 0 {
            break;
        }
    }
    at
}

/// A comment, a string or a character is one token, whatever brackets it holds.
fn length_of_token(text: &str, first: char) -> usize {
    let through = |from: usize, end: &str| {
        span(text, from..)
            .find(end)
            .map_or(text.len(), |at| from + at + end.len())
    };
    if text.starts_with("//") {
        return through(0, "\n");
    }
    if text.starts_with("/*") {
        return through(2, "*/");
    }
    if let Some(raw) = text.strip_prefix('r') {
        let hashes = raw.len() - raw.trim_start_matches('#').len();
        if span(raw, hashes..).starts_with('"') {
            return through(hashes + 2, &format!("\"{}", "#".repeat(hashes)));
        }
    }
    let is_character =
        first == '\'' && (text.starts_with("'\\") || text.chars().nth(2) == Some('\''));
    if first != '"' && !is_character {
        return first.len_utf8();
    }
    let mut letters = text.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        if letter == '\\' {
            letters.next();
        } else if letter == first {
            return at + 1;
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_items_are_parted_from_code_whatever_brackets_their_texts_hold() {
        let tricky = "\n/// Tests.\n#[cfg(test)]\nmod tests {\n const A: &str = r#\"\n}\"\"#; // }\n fn b<'a>() { ('}', '\\'', \"\\\"}\"); }\n}";
        for (before, tests, after) in [
            ("fn a() {}", tricky, "\nfn c() {}\n"),
            (
                "use a::{b, c};",
                "\n#[cfg(test)]\nuse d::{e};",
                "\nenum F {}",
            ),
            ("//! Top.\n#![no_std]", "\n#[cfg(test)]\nmod tests;", "\n"),
            ("const A: &str = \"\n#[cfg(test)]\n\";", "", ""),
            ("struct A;", "\r\n#[test]\r\nfn b() {}", "\r\n"),
            ("mod a {\n    #[test]\n    fn b() {}\n}", "", "\"open"),
        ] {
            let expected = Halves {
                code: format!("{before}{after}"),
                tests: tests.into(),
            };
            assert_eq!(Halves::of(&format!("{before}{tests}{after}")), expected);
        }
    }
}
