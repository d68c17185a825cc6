//! Finds old text that is in the file as it was quoted.

use memchr::memmem::Finder;

use super::depth;
use super::indent::indent;
use super::{Fit, Match, Mismatch, Replacement, Splice, several};
use crate::text::lines::Lines;
use crate::text::span;

/// One place where the old text is.
#[derive(Clone, Copy)]
struct Occurrence<'a> {
    start: usize,
    line: usize,
    /// What the line has before the place.
    before: &'a str,
    /// The old text reaches to the end of its last line.
    ends_line: bool,
}

impl<'a> Occurrence<'a> {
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
    let place = |start| Occurrence::new(text, start, edit.old);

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
        fit: Fit::Exact,
    };
    for place in places {
        let end = place.start + edit.old.len();
        let line_start = place.start - place.before.len();
        let is_line_free = found
            .splices
            .last()
            .is_none_or(|last| last.span.end <= line_start);
        let mut splice = Splice {
            span: place.start..end,
            text: edit.new.into(),
        };
        if place.is_inside_indentation() && is_line_free {
            let whole_lines = depth::from_line_start(edit, place.before, place.ends_line)
                .ok_or(Mismatch::UnclearDepth(place.line + 1))?;
            if whole_lines.strip_prefix(place.before) != Some(edit.new) {
                found.fit = Fit::Reindented;
                splice = Splice {
                    span: line_start..end,
                    text: whole_lines,
                };
            }
        }
        found.splices.push(splice);
    }
    Ok(Some(found))
}

/// Of several places, whole lines are meant if the others are only the ends of deeper lines.
fn the_one_meant<'a>(
    places: impl Iterator<Item = Occurrence<'a>> + Clone,
) -> Result<Occurrence<'a>, Mismatch> {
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
fn start_of_new_text(text: &Lines, place: Occurrence<'_>, edit: Replacement<'_>) -> Option<usize> {
    let start = place.start.checked_sub(edit.new.find(edit.old)?)?;
    let adds_words = edit.new.trim() != edit.old.trim();
    (adds_words && text.text().as_bytes()[start..].starts_with(edit.new.as_bytes()))
        .then_some(start)
}
