//! Finds old text that is in the file as it was quoted.
//!
//! A quote that starts inside a line's indentation is in the file too. The new lines then get the
//! indentation that the quote left out, unless they show that the model knew of it.

use memchr::memmem::Finder;

use super::indent::{columns, indent};
use super::{Match, Mismatch, Replacement, Splice, several};
use crate::text::lines::Lines;
use crate::text::span;

/// One place where the old text is.
#[derive(Clone, Copy)]
struct Place<'a> {
    start: usize,
    line: usize,
    /// What the line has before the place.
    before: &'a str,
    /// The old text reaches to the end of its last line.
    ends_line: bool,
}

impl<'a> Place<'a> {
    fn new(text: &'a Lines, start: usize, old: &str) -> Self {
        let line = text.line_at(start);
        let after = span(text.text(), start + old.len()..);
        Self {
            start,
            line,
            before: span(text.text(), text.start(line)..start),
            ends_line: old.ends_with('\n') || after.is_empty() || after.starts_with('\n'),
        }
    }

    fn is_inside_indentation(&self) -> bool {
        !self.before.is_empty() && indent(self.before) == self.before
    }
}

pub fn find(text: &Lines, edit: Replacement<'_>, limit: usize) -> Result<Option<Match>, Mismatch> {
    let finder = Finder::new(edit.old);
    let bytes = text.text().as_bytes();
    let Some(first) = finder.find(bytes) else {
        return Ok(None);
    };
    let place = |start| Place::new(text, start, edit.old);

    let places = if edit.everywhere {
        if finder
            .find_iter(bytes)
            .count()
            .saturating_mul(edit.new.len())
            > limit
        {
            return Err(Mismatch::TooLarge);
        }
        finder.find_iter(bytes).map(place).collect()
    } else {
        // Overlapping places count too: "aa" fits "aaa" twice.
        let next = |&at: &usize| Some(at + 1 + finder.find(&bytes[at + 1..])?);
        vec![the_one_meant(
            std::iter::successors(Some(first), next).map(place),
        )?]
    };
    if let Some(start) = start_of_new_text(text, places[0], edit)
        && places
            .iter()
            .all(|&place| start_of_new_text(text, place, edit).is_some())
    {
        return Err(Mismatch::AlreadyMade(text.line_at(start) + 1));
    }

    let mut found = Match {
        splices: Vec::new(),
        loose: false,
    };
    for place in places {
        let end = place.start + edit.old.len();
        let line_start = place.start - place.before.len();
        let is_line_free = found
            .splices
            .last()
            .is_none_or(|last| last.span.end <= line_start);
        found.splices.push(
            match at_the_files_depth(place, edit).filter(|_| is_line_free) {
                Some(text) => {
                    found.loose = true;
                    Splice {
                        span: line_start..end,
                        text,
                    }
                }
                None => Splice {
                    span: place.start..end,
                    text: edit.new.into(),
                },
            },
        );
    }
    Ok(Some(found))
}

/// Of several places, whole lines are meant if the others are only the ends of deeper lines.
fn the_one_meant<'a>(
    places: impl Iterator<Item = Place<'a>> + Clone,
) -> Result<Place<'a>, Mismatch> {
    if let [only] = places.clone().take(2).collect::<Vec<_>>()[..] {
        return Ok(only);
    }
    let not_deeper = places
        .clone()
        .filter(|place| !(place.is_inside_indentation() && place.ends_line));
    match not_deeper.take(2).collect::<Vec<_>>()[..] {
        [whole] if whole.before.is_empty() && whole.ends_line => Ok(whole),
        _ => Err(several(places.map(|place| place.line))),
    }
}

/// An edit that only adds to its old text still finds that after it has been made. Returns where
/// the new text starts in that case.
fn start_of_new_text(text: &Lines, place: Place<'_>, edit: Replacement<'_>) -> Option<usize> {
    let start = place.start.checked_sub(edit.new.find(edit.old)?)?;
    let adds_words = edit.new.trim() != edit.old.trim();
    (adds_words && text.text().as_bytes()[start..].starts_with(edit.new.as_bytes()))
        .then_some(start)
}

/// Returns the new text from the start of its line on, if it cannot go in as it is.
fn at_the_files_depth(place: Place<'_>, edit: Replacement<'_>) -> Option<String> {
    let quoted = edit.old.lines().next()?;
    if !place.is_inside_indentation() || quoted.trim().is_empty() {
        return None;
    }
    if edit.new.is_empty() {
        return place.ends_line.then(String::new);
    }

    let shallow_lines = shallow_lines(quoted, place.before, edit);
    let mut text = String::new();
    for (number, line) in edit.new.split_inclusive('\n').enumerate() {
        let is_empty = line.ends_with('\n') && line.trim().is_empty();
        if number < shallow_lines && !is_empty {
            text += place.before;
        }
        text += line;
    }
    (text.strip_prefix(place.before) != Some(edit.new)).then_some(text)
}

/// Counts the new text's first lines that lack the `missing` indentation, as the `quoted` line
/// does.
fn shallow_lines(quoted: &str, missing: &str, edit: Replacement<'_>) -> usize {
    let position_of = |wanted: &str| edit.new.lines().skip(1).position(|line| line == wanted);
    let later_old_lines = || edit.old.lines().skip(1);

    // Further old lines have matched at their true depth, so the model knows that for all but the
    // first.
    if later_old_lines().any(|line| !line.trim().is_empty()) {
        let repeated = position_of(quoted).filter(|_| later_old_lines().all(|line| line != quoted));
        return repeated.map_or(1, |position| position + 2);
    }
    let is_shallow = if position_of(&[missing, quoted].concat()).is_some() {
        false
    } else {
        position_of(quoted).is_some() || goes_on_shallow(edit.new, indent(quoted), missing)
    };
    if is_shallow { usize::MAX } else { 1 }
}

/// Whether the second line of `new` fits the depth that was quoted better than the true one.
fn goes_on_shallow(new: &str, quoted: &str, missing: &str) -> bool {
    let mut lines = new
        .lines()
        .enumerate()
        .filter(|(_, line)| !line.trim().is_empty());
    let Some((first_number, first)) = lines.next() else {
        return false;
    };
    let quoted_depth = columns(quoted);
    let true_depth = quoted_depth + columns(missing);
    if first_number > 0 {
        return columns(indent(first)) < true_depth;
    }
    let Some((second_number, second)) = lines.next() else {
        return false;
    };
    let depth = columns(indent(second));

    let is_comment_or_item = |line: &str| line.trim_start().starts_with(['#', '/', '*', '-']);
    if first.trim_end().ends_with([':', '{', '(', '['])
        && !is_comment_or_item(first)
        && depth > quoted_depth
    {
        // What a line opens lies deeper than that line, except for the items of a list.
        return depth < true_depth
            || (depth == true_depth && !second.trim_start().starts_with('-'));
    }
    if second.trim_start().starts_with(['}', ')', ']']) {
        return depth < quoted_depth;
    }
    if quoted.is_empty() {
        // To start at a line's first word is usual, and a blank line may lead back to the margin.
        return depth == 0 && second_number == 1;
    }
    depth < true_depth
}
