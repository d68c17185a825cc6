//! Decides how deep new lines go when old text starts inside a line's indentation.
//!
//! Take a line that is 8 deep and is quoted as 4 deep. The model may believe in 4, and then all its
//! new lines lack 4. Or it knows of the 8, and has only started late, and then its later lines are
//! right as they are. The new text usually shows which it is.

use super::Replacement;
use super::indent::{columns, indent};

/// A line that starts with one of these begins a definition, which may well be at the margin.
const DEFINITIONS: [&str; 9] = [
    "@",
    "#[",
    "async ",
    "class ",
    "def ",
    "fn ",
    "func ",
    "function ",
    "pub ",
];

/// Which of the new lines lack the indentation that the quote has left out.
enum Shallow {
    None,
    /// These are the first ones, and this many.
    First(usize),
    All,
    Unclear,
}

/// The depths of the quoted line, in columns.
#[derive(Clone, Copy)]
struct Depths {
    quoted: isize,
    real: isize,
}

/// Returns the new text as it is to stand from the start of its line, or `None` if that is unclear.
/// `missing` is the indentation before the quote.
pub fn from_line_start(edit: Replacement<'_>, missing: &str, ends_line: bool) -> Option<String> {
    if edit.new.is_empty() {
        return Some(if ends_line { "" } else { missing }.into());
    }
    let shallow_lines = match shallow(edit, missing) {
        Shallow::None => 0,
        Shallow::First(lines) => lines,
        Shallow::All => edit.new.lines().count(),
        Shallow::Unclear => return None,
    };

    let mut text = String::new();
    for (number, line) in edit.new.split_inclusive('\n').enumerate() {
        let is_empty = line.ends_with('\n') && is_blank(line);
        if number < shallow_lines && !is_empty {
            text += missing;
        }
        text += line;
    }
    Some(text)
}

fn shallow(edit: Replacement<'_>, missing: &str) -> Shallow {
    let quoted = edit.old.lines().next().unwrap_or_default();
    let Some(first) = edit.new.lines().find(|line| !is_blank(line)) else {
        return Shallow::First(1);
    };
    if is_blank(quoted) {
        return Shallow::First(1);
    }
    let depths = Depths {
        quoted: depth(quoted),
        real: columns(missing) + depth(quoted),
    };

    // A changed line that is at the real depth was written for the start of the line.
    if depth(first) == depths.real && first.trim() != quoted.trim() {
        return Shallow::None;
    }
    if opens_string(first) {
        return Shallow::First(1);
    }
    if edit.old.lines().skip(1).any(|line| !is_blank(line)) {
        return Shallow::First(lines_before_known_ones(edit, depths));
    }
    // The quoted line may come again further down, at the depth that the model believes in.
    for line in edit.new.lines().skip(1) {
        if line == quoted {
            return Shallow::All;
        }
        if line.strip_prefix(missing) == Some(quoted) {
            return Shallow::First(1);
        }
    }
    by_second_line(edit.new, depths)
}

/// The later old lines have matched, so the model knows their depth. Only new lines that it has put
/// beside the first one are as shallow as that.
fn lines_before_known_ones(edit: Replacement<'_>, depths: Depths) -> usize {
    let is_at_quoted_depth = |line: &&str| !is_blank(line) && depth(line) == depths.quoted;
    if edit
        .old
        .lines()
        .skip(1)
        .any(|line| is_at_quoted_depth(&line))
    {
        return 1;
    }
    edit.new
        .lines()
        .take_while(is_at_quoted_depth)
        .count()
        .max(1)
}

/// Judges by whether the second new line fits the quoted depth or the real one.
fn by_second_line(new: &str, depths: Depths) -> Shallow {
    let mut lines = new.lines().enumerate().filter(|(_, line)| !is_blank(line));
    let (first, (second_number, second)) = match (lines.next(), lines.next()) {
        (Some((1.., _)), _) => return Shallow::All,
        (Some((_, first)), Some(second)) => (first, second),
        _ => return Shallow::First(1),
    };
    let all_if = |are_shallow: bool| {
        if are_shallow {
            Shallow::All
        } else {
            Shallow::First(1)
        }
    };
    let words = second.trim_start();

    // After `if x:`, the second line has to be deeper than the first.
    if depth(second) > depths.quoted && belongs_under(first.trim(), words) {
        return all_if(depth(second) <= depths.real);
    }
    // After a statement, `}` has to be shallower.
    if words.starts_with(['}', ')', ']']) {
        return all_if(depth(second) < depths.quoted);
    }
    // Nobody starts halfway through an indentation on purpose, but many start at the first word.
    if depths.quoted > 0 || depth(second) >= depths.real {
        return all_if(depth(second) < depths.real);
    }
    let follows_blank_line = second_number > 1;
    let is_definition = DEFINITIONS.iter().any(|start| words.starts_with(start));
    if follows_blank_line && (is_definition || depth(second) > 0) {
        Shallow::First(1)
    } else {
        Shallow::Unclear
    }
}

/// Whether `second` is by its syntax a part of `first`. Both are trimmed.
fn belongs_under(first: &str, second: &str) -> bool {
    if first.starts_with(['#', '/', '*']) || second.starts_with('-') {
        return false;
    }
    let code = first
        .split(" //")
        .next()
        .and_then(|code| code.split(" #").next());
    let opens_block = code
        .unwrap_or(first)
        .trim_end()
        .ends_with([':', '{', '(', '[', '|', '=', '\\']);
    opens_block || first.starts_with("- ") || second.starts_with('.')
}

/// A docstring's lines go with the code's depth, so one that stands alone does not count.
fn opens_string(line: &str) -> bool {
    let has_odd = |quote: &str| line.matches(quote).count() % 2 == 1;
    let is_docstring = line.trim_start().starts_with("\"\"\"");
    !is_docstring && (has_odd("\"") || has_odd("`") || has_odd("'''"))
}

fn depth(line: &str) -> isize {
    columns(indent(line))
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}
