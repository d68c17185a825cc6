//! Finds where the chunks of a patch belong in a text.

use std::ops::Range;

use super::Chunk;
use crate::text::diff::Kind;
use crate::text::lines::Lines;
use crate::text::matcher::{self, Mismatch, Replacement, Splice};
use crate::text::starts_with_words;

/// Why a chunk, which is counted from 1, has no place.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Misfit {
    #[error("the lines of chunk {0} are not in the file{1}")]
    Absent(usize, String),
    #[error("chunk {0} stands above the chunk before it; give the chunks in the file's order")]
    OutOfOrder(usize),
    #[error(
        "chunk {0} fits at line {1} and at line {2}; give more lines around it, or a heading after \
         @@"
    )]
    Ambiguous(usize, usize, usize),
    #[error("chunk {0} fits several places; give more lines around it, or a heading after @@")]
    Several(usize),
    #[error(
        "the lines of chunk {0} stand above its heading; give a heading that comes before them"
    )]
    AboveHeading(usize),
    #[error(
        "the heading of chunk {0} is not in the file, or not below the chunk before it; quote a \
         line that is, or give lines around the new ones"
    )]
    NoHeading(usize),
}

/// The chunks of one file, placed.
#[derive(Default)]
pub struct Placed {
    /// These are in order, and never overlap.
    pub splices: Vec<Splice>,
    /// Some chunk fitted only with whitespace, dashes or quotes forgiven.
    pub is_loose: bool,
}

/// `text` has to end with a newline, unless it is empty.
pub fn splices(text: &Lines, chunks: &[Chunk]) -> Result<Placed, Misfit> {
    let mut placed = Placed::default();
    let mut done = 0;
    // A chunk with no heading has to fit only once, up to where the next one does. So has one that
    // starts with its heading, since the format looks for a chunk only below that.
    let mut unsettled: Option<(usize, usize, Vec<&str>)> = None;
    for (number, chunk) in (1..)
        .zip(chunks)
        .filter(|(_, chunk)| !chunk.lines.is_empty())
    {
        let (heading, has_all_headings) = find_headings(text, &chunk.headings, done);
        let from = heading.unwrap_or(done);
        let mut old = chunk.old_lines();
        if !has_all_headings && old.is_empty() && !chunk.is_at_end {
            return Err(Misfit::NoHeading(number));
        }
        if chunk.ends_in_bare_line && !chunk.is_at_end {
            old = with_bare_line(text, old, heading, from)
                .map_err(|(one, other)| Misfit::Ambiguous(number, one + 1, other + 1))?;
        }
        let at_end = text
            .count()
            .checked_sub(old.len())
            .filter(|&start| start >= from && chunk.is_at_end);
        let start = match heading {
            Some(heading) if old.is_empty() && !chunk.is_at_end => Some(heading + 1),
            _ if old.is_empty() => Some(text.count()),
            _ => at_end
                .filter(|&start| fits(text, &old, start))
                .or_else(|| find(text, &old, from..text.count())),
        };

        let lines = match start {
            Some(start) => {
                placed.splices.extend(changed_runs(text, chunk, start));
                start..start + old.len()
            }
            None => {
                let loosely = match place_loosely(text, chunk, from) {
                    Ok(None) => place_with_plain_punctuation(text, chunk, from),
                    other => other,
                };
                let (splices, lines) = match loosely {
                    Ok(Some(found)) => found,
                    Err(Mismatch::Several(_)) => return Err(Misfit::Several(number)),
                    _ => return Err(misfit(text, chunk, &old, number, done)),
                };
                placed.splices.extend(splices);
                placed.is_loose = true;
                lines
            }
        };
        check_settled(text, unsettled.take(), lines.start)?;
        let is_below_heading =
            has_all_headings && heading.is_some_and(|heading| lines.start > heading);
        if start.is_some() && !is_below_heading && start != at_end && !old.is_empty() {
            unsettled = Some((number, lines.start, old));
        }
        done = lines.end;
    }
    check_settled(text, unsettled, text.count())?;
    Ok(placed)
}

fn check_settled(
    text: &Lines,
    chunk: Option<(usize, usize, Vec<&str>)>,
    end: usize,
) -> Result<(), Misfit> {
    if let Some((number, start, old)) = chunk
        && let Some(other) = find(text, &old, start + 1..end)
    {
        return Err(Misfit::Ambiguous(number, start + 1, other + 1));
    }
    Ok(())
}

/// Adds an empty line to `old` if the text has one there. An error has the two places of a chunk that
/// would go elsewhere if its bare line were only spacing.
fn with_bare_line<'a>(
    text: &Lines,
    old: Vec<&'a str>,
    heading: Option<usize>,
    from: usize,
) -> Result<Vec<&'a str>, (usize, usize)> {
    let longer = [&old[..], &[""]].concat();
    let Some(as_context) = find(text, &longer, from..text.count()) else {
        return Ok(old);
    };
    let as_spacing = match heading {
        None if old.is_empty() => text.count(),
        // The chunk has to fit only once anyway, and the empty line may be what tells its places apart.
        None => as_context,
        Some(heading) if old.is_empty() => heading + 1,
        Some(_) => find(text, &old, from..text.count()).unwrap_or(as_context),
    };
    if as_spacing == as_context {
        Ok(longer)
    } else {
        Err((as_spacing, as_context))
    }
}

/// Returns the line of the last heading that is in the text, and whether they all are.
fn find_headings(text: &Lines, headings: &[String], mut from: usize) -> (Option<usize>, bool) {
    let mut last = None;
    let mut has_all = true;
    for heading in headings {
        match find_heading(text, heading, from) {
            Some(line) => (last, from) = (Some(line), line + 1),
            None => has_all = false,
        }
    }
    (last, has_all)
}

/// The closest likeness counts first, since indentation tells a function from a method of the same
/// name. The start of a line will do only in whole words, and only if one line has it.
fn find_heading(text: &Lines, heading: &str, from: usize) -> Option<usize> {
    let lines = || (from..text.count()).map(|number| (number, text.line(number).trim_end()));
    let first = |fits: &dyn Fn(&str) -> bool| Some(lines().find(|(_, line)| fits(line))?.0);
    let only = |fits: &dyn Fn(&str) -> bool| {
        let mut fitting = lines().filter(|(_, line)| fits(line));
        let (number, _) = fitting.next()?;
        fitting.next().is_none().then_some(number)
    };
    let bare = heading.trim();
    first(&|line| line == heading)
        .or_else(|| first(&|line| line.trim() == bare))
        .or_else(|| first(&|line| plain(line.trim()).eq(plain(bare))))
        .or_else(|| only(&|line| starts_with_words(line, heading)))
        .or_else(|| only(&|line| starts_with_words(line.trim(), bare)))
}

/// The first place that lies wholly within these lines.
fn find(text: &Lines, old: &[&str], lines: Range<usize>) -> Option<usize> {
    (lines.start..(lines.end + 1).saturating_sub(old.len())).find(|&start| fits(text, old, start))
}

fn fits(text: &Lines, old: &[&str], start: usize) -> bool {
    (start..)
        .zip(old)
        .all(|(line, old)| text.line(line).strip_suffix('\n') == Some(old))
}

/// One splice for each run of changed lines, so that the lines between them keep their bytes.
fn changed_runs(text: &Lines, chunk: &Chunk, start: usize) -> Vec<Splice> {
    let mut splices = Vec::new();
    let mut line = start;
    for run in chunk
        .lines
        .chunk_by(|a, b| (a.0 == Kind::Same) == (b.0 == Kind::Same))
    {
        let end = line + run.iter().filter(|(kind, _)| *kind != Kind::Added).count();
        if run[0].0 != Kind::Same {
            let added = run.iter().filter(|(kind, _)| *kind == Kind::Added);
            splices.push(Splice {
                span: text.start(line)..text.start(end),
                text: added.flat_map(|(_, line)| [line, "\n"]).collect(),
            });
        }
        line = end;
    }
    splices
}

/// The splices of a chunk, and the lines that they cover.
type Place = (Vec<Splice>, Range<usize>);

fn place_loosely(text: &Lines, chunk: &Chunk, from: usize) -> Result<Option<Place>, Mismatch> {
    let rest = Lines::new(text.range(from..text.count()).into());
    let edit = Replacement {
        old: &chunk.old_text(),
        new: &chunk.new_text(),
        everywhere: false,
    };
    let Some(found) = matcher::find_whole_lines(&rest, edit)? else {
        return Ok(None);
    };
    let mut splices = found.splices;
    let offset = text.start(from);
    for splice in &mut splices {
        splice.span = splice.span.start + offset..splice.span.end + offset;
    }
    let first = splices
        .first()
        .map_or(from, |splice| text.line_at(splice.span.start));
    let last = splices.last().map_or(from, |splice| {
        text.line_at(splice.span.end.saturating_sub(1)) + 1
    });
    Ok(Some((splices, first..last.max(first))))
}

/// Models type a plain dash or quote where the file has a typographic one.
fn place_with_plain_punctuation(
    text: &Lines,
    chunk: &Chunk,
    from: usize,
) -> Result<Option<Place>, Mismatch> {
    let old = chunk.old_lines();
    let fits = |start: &usize| {
        let mut pairs = (*start..).zip(&old);
        pairs.all(|(line, old)| plain(text.line(line).trim_end()).eq(plain(old.trim_end())))
    };
    let mut starts = (from..(text.count() + 1).saturating_sub(old.len())).filter(fits);
    match (starts.next(), starts.next()) {
        (None, _) => Ok(None),
        (Some(start), None) => Ok(Some((
            changed_runs(text, chunk, start),
            start..start + old.len(),
        ))),
        (Some(_), Some(_)) => Err(Mismatch::Several(String::new())),
    }
}

fn plain(line: &str) -> impl Iterator<Item = char> {
    line.chars().map(|character| match character {
        '‐'..='―' | '−' => '-',
        '‘'..='‛' => '\'',
        '“'..='‟' => '"',
        _ if character.is_whitespace() && !character.is_ascii() => ' ',
        _ => character,
    })
}

/// `done` is the line after the chunk before this one.
fn misfit(text: &Lines, chunk: &Chunk, old: &[&str], number: usize, done: usize) -> Misfit {
    if find(text, old, done..text.count()).is_some() {
        return Misfit::AboveHeading(number);
    }
    if find(text, old, 0..text.count()).is_some() {
        return Misfit::OutOfOrder(number);
    }
    Misfit::Absent(number, matcher::describe_nearest(text, &chunk.old_text()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::file::TextFile;
    use crate::text::patch::{Action, parse};

    const TWICE: &str = "def a():\n    x = 1\n\ndef b():\n    x = 1\n";

    fn patched(text: &str, chunks: &str) -> Result<String, Misfit> {
        let files = parse(&format!(
            "*** Begin Patch\n*** Update File: f\n{chunks}\n*** End Patch"
        ))
        .unwrap();
        let Action::Update { chunks, .. } = &files[0].action else {
            panic!()
        };
        let mut revision = TextFile::decode(text.into()).unwrap().revise();
        revision.apply(&splices(&revision.text, chunks)?.splices);
        Ok(revision.text.text().into())
    }

    #[test]
    fn a_chunk_goes_where_its_heading_its_order_and_its_end_say() {
        let both = "@@\n-    x = 1\n+    x = 2\n@@\n-    x = 1\n+    x = 3";
        for (chunks, result) in [
            (
                "@@ def b():\n-    x = 1\n+    x = 2",
                "def a():\n    x = 1\n\ndef b():\n    x = 2\n",
            ),
            (
                "@@ def b\n def b():\n-    x = 1",
                "def a():\n    x = 1\n\ndef b():\n",
            ),
            (
                "-    x = 1\n*** End of File",
                "def a():\n    x = 1\n\ndef b():\n",
            ),
            (both, "def a():\n    x = 2\n\ndef b():\n    x = 3\n"),
            (
                "@@ def a():\n+    y = 0",
                "def a():\n    y = 0\n    x = 1\n\ndef b():\n    x = 1\n",
            ),
            ("+end", "def a():\n    x = 1\n\ndef b():\n    x = 1\nend\n"),
            (
                "@@ def b():\n-x = 1 \n+x = 2",
                "def a():\n    x = 1\n\ndef b():\n    x = 2\n",
            ),
        ] {
            assert_eq!(patched(TWICE, chunks).as_deref(), Ok(result), "{chunks}");
        }
    }

    #[test]
    fn indentation_empty_lines_and_punctuation_are_read_as_the_format_means_them() {
        let nested = "class A:\n  def f():\n    go\ndef f():\n    go\n";
        for (text, chunks, result) in [
            (
                nested,
                "@@ def f():\n-    go",
                "class A:\n  def f():\n    go\ndef f():\n",
            ),
            (
                nested,
                "@@ def f\n-    go",
                "class A:\n  def f():\n    go\ndef f():\n",
            ),
            (
                nested,
                "@@   def f():\n-    go",
                "class A:\n  def f():\ndef f():\n    go\n",
            ),
            ("a\nb\na\n\nc\n", "-a\n+x\n", "a\nb\nx\n\nc\n"),
            ("a\nb\n", "-a\n+x\n", "x\nb\n"),
            (
                "get_all:\n x\nget:\n x\n",
                "@@ get\n- x",
                "get_all:\n x\nget:\n",
            ),
            ("“a” – b\nit’s\n", " \"a\" - b\n-it's\n+x", "“a” – b\nx\n"),
        ] {
            assert_eq!(patched(text, chunks).as_deref(), Ok(result), "{chunks}");
        }
        assert_eq!(
            patched("f\na\nf\na\n", "@@ f\n f\n-a"),
            Err(Misfit::Ambiguous(1, 1, 3))
        );
        assert_eq!(patched("–\n—\n", "--"), Err(Misfit::Several(1)));
        for (text, chunks, one, other) in [
            ("f:\n x\ng:\n x\n\n", "@@ f:\n- x\n", 2, 4),
            ("a\n\nb\n", "+end\n", 4, 2),
            ("B:\n g\n  x\n f\n  x\n", "@@ B:\n@@  f(y)\n-  x", 3, 5),
            ("f(a)\n x\nf(b)\n x\n", "@@ f\n- x", 2, 4),
        ] {
            assert_eq!(
                patched(text, chunks),
                Err(Misfit::Ambiguous(1, one, other)),
                "{chunks}"
            );
        }
    }

    #[test]
    fn a_chunk_with_no_one_place_is_refused() {
        assert_eq!(
            patched(TWICE, "-    x = 1\n+y"),
            Err(Misfit::Ambiguous(1, 2, 5))
        );
        assert_eq!(
            patched(TWICE, "@@ def c():\n-    x = 1\n+y"),
            Err(Misfit::Ambiguous(1, 2, 5))
        );
        assert_eq!(
            patched(TWICE, "-def b():\n@@\n-def a():"),
            Err(Misfit::OutOfOrder(2))
        );
        assert_eq!(patched(TWICE, "-x = 1 \n+y"), Err(Misfit::Several(1)));
        assert_eq!(
            patched(TWICE, "@@ def b():\n-def a():"),
            Err(Misfit::AboveHeading(1))
        );
        assert!(matches!(
            patched("max = 1\n", "-x = 1\n+y"),
            Err(Misfit::Absent(1, _))
        ));
    }
}
