//! Finds what a prompt names with `@`.

use crate::text::{head, is_unspaced, span};

/// These may follow a mention in a sentence.
const PUNCTUATION: [char; 7] = [',', '.', ';', '?', '!', ')', ':'];
const LONGEST_EXTENSION: usize = 5;
/// No system has a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// `@path` or `@"a path"`, either with `:10` or `:10-20` after it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileMention {
    pub path: String,
    /// The first line and the last, counted from 1.
    pub lines: Option<(usize, usize)>,
}

/// Finds each `@SERVER:URI`.
pub fn resource_mentions(text: &str) -> Vec<(&str, &str)> {
    let words = text.split_whitespace();
    words
        .filter_map(|word| {
            word.strip_prefix('@')?
                .trim_end_matches(PUNCTUATION)
                .split_once(':')
        })
        .collect()
}

/// Finds the mentions that name a path, or are meant to. Any other is just text, such as a
/// decorator, a package or a person.
pub fn file_mentions(text: &str, exists: impl Fn(&str) -> bool) -> Vec<FileMention> {
    let mut found = Vec::new();
    for (at, _) in text.match_indices('@') {
        let before = head(text, at).chars().next_back();
        if !before.is_none_or(|c| c.is_whitespace() || c == '(' || is_unspaced(c)) {
            continue;
        }
        let mention = longest_mention(head(span(text, at + 1..), MAX_PATH_BYTES), &exists);
        if !mention.path.is_empty()
            && !found.contains(&mention)
            && (exists(&mention.path) || looks_like_path(&mention.path, &exists))
        {
            found.push(mention);
        }
    }
    found
}

/// `rest` is the text after an `@`. Where a language has no spaces, only the files can tell where
/// the name ends.
fn longest_mention(rest: &str, exists: impl Fn(&str) -> bool) -> FileMention {
    if let Some((path, after)) = rest
        .strip_prefix('"')
        .and_then(|quoted| quoted.split_once('"'))
    {
        return FileMention {
            path: path.into(),
            lines: after.strip_prefix(':').and_then(line_range),
        };
    }
    let word = rest.split(char::is_whitespace).next().unwrap_or_default();
    let mut mention = unquoted(word);
    for (end, _) in word.rmatch_indices(is_unspaced) {
        if exists(&mention.path) {
            break;
        }
        mention = unquoted(head(word, end));
    }
    mention
}

fn unquoted(word: &str) -> FileMention {
    let word = word.trim_end_matches(PUNCTUATION);
    if let Some((path, after)) = word.rsplit_once(':')
        && let Some(lines) = line_range(after)
    {
        return FileMention {
            path: path.into(),
            lines: Some(lines),
        };
    }
    FileMention {
        path: word.into(),
        lines: None,
    }
}

/// Reads `10` or `10-20` from the start of `text`.
fn line_range(text: &str) -> Option<(usize, usize)> {
    let digits = text
        .split(|c: char| !c.is_ascii_digit() && c != '-')
        .next()?;
    let (first, last) = digits.split_once('-').unwrap_or((digits, digits));
    Some((first.parse().ok()?, last.parse().ok()?))
}

/// It has an extension, or starts in a folder that exists.
fn looks_like_path(word: &str, exists: impl Fn(&str) -> bool) -> bool {
    if word.contains(['(', ':', '@']) {
        return false;
    }
    let has_extension = word.rsplit_once('.').is_some_and(|(_, extension)| {
        (1..=LONGEST_EXTENSION).contains(&extension.len())
            && extension.starts_with(|c: char| c.is_ascii_alphabetic())
            && extension.chars().all(|c| c.is_ascii_alphanumeric())
    });
    has_extension
        || word
            .split_once('/')
            .is_some_and(|(folder, _)| !folder.is_empty() && exists(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_names_a_path_or_looks_like_one() {
        let exists = |path: &str| ["a.py", "src", "a b", "说明.md"].contains(&path);
        for (text, expected) in [
            ("see @a.py, then", Some(("a.py", None))),
            ("(@a.py:3-9)", Some(("a.py", Some((3, 9))))),
            ("@\"a b\":4.", Some(("a b", Some((4, 4))))),
            ("看一下@a.py，然后", Some(("a.py", None))),
            ("@说明.md里有什么", Some(("说明.md", None))),
            ("@a.py:2を見て", Some(("a.py", Some((2, 2))))),
            ("@src/croe", Some(("src/croe", None))),
            ("看@b.py吧", Some(("b.py", None))),
            ("me@a.py", None),
            (
                "@types/node @Override @app.get(\"/\") @pytest.fixture @v1.2 @",
                None,
            ),
        ] {
            let found = file_mentions(text, exists);
            assert_eq!(
                found.first().map(|found| (&*found.path, found.lines)),
                expected,
                "{text}"
            );
        }
        assert_eq!(file_mentions("@a.py @src @a.py", exists).len(), 2);
    }
}
