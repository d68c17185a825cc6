//! Finds where an edit belongs. It returns spans, so every byte outside them stays as it is.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::diff::{Diff, Hunk};
use super::indent::{IndentPair, indent, reindent};
use super::lines::Lines;
use super::{excerpt, head};

const MAX_PLACES_NAMED: usize = 5;
const MAX_LINES_QUOTED: usize = 12;
/// This bounds the search for the nearest text.
const MAX_COMPARISONS: usize = 200_000;

/// A splice replaces a span of bytes with a text.
#[derive(Debug, PartialEq, Eq)]
pub struct Splice {
    pub span: Range<usize>,
    pub text: String,
}

/// A match holds the splices that make one edit.
#[derive(Debug, PartialEq, Eq)]
pub struct Match {
    /// The splices are in order, and never overlap.
    pub splices: Vec<Splice>,
    /// This is true if the edit fits only when whitespace is forgiven.
    pub loose: bool,
}

/// This tells the model why its edit cannot be made.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    #[error("old_text is empty; quote the text to replace")]
    Empty,
    #[error(
        "old_text fits several places (lines {0}); quote more around it. replace_all takes every \
         exact match"
    )]
    Several(String),
    #[error("old_text is not in the file{0}")]
    Absent(String),
    #[error("the result would be too large (limits.file_bytes); replace less")]
    TooLarge,
}

pub fn find(
    text: &Lines,
    old: &str,
    new: &str,
    all: bool,
    limit: usize,
) -> Result<Match, Mismatch> {
    if old.is_empty() {
        return Err(Mismatch::Empty);
    }
    let finder = memchr::memmem::Finder::new(old);
    let bytes = text.text().as_bytes();
    let splice = |at: usize| Splice {
        span: at..at + old.len(),
        text: new.into(),
    };
    let Some(first) = finder.find(bytes) else {
        return find_loosely(text, old, new);
    };
    if all {
        if finder.find_iter(bytes).count().saturating_mul(new.len()) > limit {
            return Err(Mismatch::TooLarge);
        }
        return Ok(Match {
            splices: finder.find_iter(bytes).map(splice).collect(),
            loose: false,
        });
    }
    // Overlapping places count too: "aa" fits "aaa" twice.
    let next = |&at: &usize| Some(at + 1 + finder.find(&bytes[at + 1..])?);
    match next(&first) {
        None => Ok(Match {
            splices: vec![splice(first)],
            loose: false,
        }),
        Some(_) => Err(several(
            std::iter::successors(Some(first), next).map(|at| text.line_at(at)),
        )),
    }
}

fn several(lines: impl Iterator<Item = usize>) -> Mismatch {
    let mut names = Vec::new();
    for line in lines {
        if names.len() == MAX_PLACES_NAMED {
            names.push("…".to_owned());
            break;
        }
        names.push((line + 1).to_string());
    }
    Mismatch::Several(names.join(", "))
}

/// A line's key is the line without its whitespace.
fn key(line: &str) -> String {
    line.split_whitespace().collect()
}

/// Puts the keys of all lines into one string, so that a search is linear however alike the lines
/// are.
fn keys(lines: &Lines) -> String {
    let mut keys = String::from("\n");
    for line in 0..lines.count() {
        keys += &key(lines.line(line));
        keys.push('\n');
    }
    keys
}

fn find_loosely(text: &Lines, old: &str, new: &str) -> Result<Match, Mismatch> {
    let (old, new) = without_blank_edges(old, new);
    if old.count() == 0 {
        return Err(Mismatch::Absent(nearest(text, &old)));
    }
    let have = Lines::new(keys(text));
    let want = keys(&old);
    let finder = memchr::memmem::Finder::new(&want);
    let from = |at: usize| Some(at + finder.find(&have.text().as_bytes()[at..])?);
    let mut places = std::iter::successors(from(0), |at| from(at + 1)).map(|at| have.line_at(at));
    match (places.next(), places.next()) {
        (Some(first), None) => Ok(Match {
            splices: carry_over(text, first, old, new),
            loose: true,
        }),
        (Some(first), Some(second)) => Err(several([first, second].into_iter().chain(places))),
        _ => Err(Mismatch::Absent(nearest(text, &old))),
    }
}

/// Returns both texts as whole lines, less the blank lines that `old` starts and ends with.
fn without_blank_edges(old: &str, new: &str) -> (Lines, Lines) {
    let mut old: VecDeque<&str> = old.lines().collect();
    let mut new: VecDeque<&str> = new.lines().collect();
    let blank = |line: &mut &str| line.trim().is_empty();
    while old.pop_front_if(blank).is_some() {
        new.pop_front_if(blank);
    }
    while old.pop_back_if(blank).is_some() {
        new.pop_back_if(blank);
    }
    (whole_lines(old), whole_lines(new))
}

fn whole_lines(lines: VecDeque<&str>) -> Lines {
    Lines::new(lines.into_iter().flat_map(|line| [line, "\n"]).collect())
}

/// Makes the change from `old` to `new` at line `first`. Lines that it leaves alone keep the file's
/// own spacing.
fn carry_over(text: &Lines, first: usize, old: Lines, new: Lines) -> Vec<Splice> {
    let old = Arc::new(old);
    let filled = (0..old.count()).filter(|&line| !old.line(line).trim().is_empty());
    let indents: Vec<_> = filled
        .map(|line| IndentPair {
            model: indent(old.line(line)),
            file: indent(text.line(first + line)),
        })
        .collect();
    let diff = Diff::new(Arc::clone(&old), Arc::new(new));
    let mut splices = Vec::new();
    for Hunk { old, new, .. } in diff.hunks() {
        let mut added: String = new
            .map(|line| reindent(diff.new.line(line), &indents))
            .collect();
        if first + old.start > text.finished() {
            added.insert(0, '\n');
        }
        splices.push(Splice {
            span: text.start(first + old.start)..text.start(first + old.end),
            text: added,
        });
    }
    splices
}

/// Says where the text most like `old` is, and quotes it.
fn nearest(text: &Lines, old: &Lines) -> String {
    let wanted: HashMap<String, usize> = (0..old.count())
        .map(|line| (key(old.line(line)), line))
        .filter(|(key, _)| !key.is_empty())
        .collect();
    // Each line that is in both votes for the place where `old` would start.
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for line in 0..text.count() {
        if let Some((key, offset)) = wanted.get_key_value(&key(text.line(line))) {
            *votes.entry(line.saturating_sub(*offset)).or_default() += key.len();
        }
    }
    if votes.is_empty() {
        let opening = key(head(old.line(0), 200));
        for line in 0..text.count().min(MAX_COMPARISONS) {
            let percent = (100.0
                * strsim::sorensen_dice(&opening, &key(head(text.line(line), 200))))
                as usize;
            if percent >= 40 {
                votes.insert(line, percent);
            }
        }
    }
    let Some((first, _)) = votes
        .into_iter()
        .max_by_key(|&(line, votes)| (votes, std::cmp::Reverse(line)))
    else {
        return format!(
            ", and nothing is like \"{}\"; read the file again",
            excerpt(old.text(), 60)
        );
    };
    let quoted = head(
        text.range(first..first + old.count().clamp(1, MAX_LINES_QUOTED)),
        2000,
    );
    format!(". The nearest text starts at line {}:\n{quoted}", first + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(text: &str, old: &str, new: &str) -> Result<String, Mismatch> {
        let mut result = text.to_owned();
        for splice in find(&Lines::new(text.into()), old, new, false, 1000)?
            .splices
            .iter()
            .rev()
        {
            result.replace_range(splice.span.clone(), &splice.text);
        }
        Ok(result)
    }

    #[test]
    fn a_loose_match_keeps_the_files_own_spacing() {
        for (text, old, new, expected) in [
            (
                "t=\"—\"  \nif x:  \n\tgo()\n",
                "if x:\n    go()",
                "if x:\n    stop()",
                "t=\"—\"  \nif x:  \n\tstop()\n",
            ),
            (
                "if x:\n\tgo()\n",
                "if x:\n    go()\n",
                "if x:\n    if y:\n        go()\n",
                "if x:\n\tif y:\n\t\tgo()\n",
            ),
            (
                "    a\n    b\nc\n",
                "\na\nb\n\n",
                "\na\n  x\nb\n\n",
                "    a\n      x\n    b\nc\n",
            ),
            (
                "a\n    b\n",
                "a\n  b",
                "a\n  b\n    c",
                "a\n    b\n        c\n",
            ),
            (
                "f:\n\tif a:\n\t\tb\n",
                "    if a:\n        b",
                "\tif a:\n\t\tz",
                "f:\n\tif a:\n\t\tz\n",
            ),
            (
                "    if a: \n        b\n",
                "    if a:\n        b",
                "\tif a:\n\t\tz",
                "    if a:\n        z\n",
            ),
            ("x  = 1", "x = 1", "x = 1\ny = 2", "x  = 1\ny = 2\n"),
            ("a \nb\nc\n", "a\nb\n", "", "c\n"),
        ] {
            assert_eq!(edit(text, old, new).unwrap(), expected);
        }
    }

    #[test]
    fn a_replacement_is_literal() {
        assert_eq!(
            edit("<K>", "K", "$$ $& $1 ${x}").unwrap(),
            "<$$ $& $1 ${x}>"
        );
    }

    #[test]
    fn doubt_changes_nothing_and_says_where() {
        assert_eq!(
            edit("v=0\nx\nv=0\n", "v=0", ""),
            Err(Mismatch::Several("1, 3".into()))
        );
        assert_eq!(edit("aaa", "aa", ""), Err(Mismatch::Several("1, 1".into())));
        assert_eq!(
            edit("v = 0\nv = 0\n", "v=0", ""),
            Err(Mismatch::Several("1, 2".into()))
        );
        assert_eq!(edit("a", "", "b"), Err(Mismatch::Empty));
        assert!(matches!(
            edit("a\n", " \n\t", "b"),
            Err(Mismatch::Absent(_))
        ));
        let absent = edit("x\nfn total(items) {\n", "fn totals(item) {", "")
            .unwrap_err()
            .to_string();
        assert!(absent.ends_with("line 2:\nfn total(items) {\n"), "{absent}");
    }
}
