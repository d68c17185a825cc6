//! Finds the lines of private keys. Each is masked by itself, so a text keeps its number of lines.
//!
//! A key may be cut at either end, stand in a string with escaped line ends, or have a path or the
//! sign of a diff before each line.

use std::ops::Range;

use memchr::memmem;

use super::Found;
use super::values::looks_random;
use crate::text::{span, tail};

const NAME: &str = "private-key";
const DASHES: &str = "-----";
/// A key's lines are longer than this, except for its last.
const MIN_LINE_BYTES: usize = 20;
/// No more than this stands between two lines of a key.
const MAX_GAP_BYTES: usize = 300;

pub fn find(text: &str) -> Vec<Found<'static>> {
    let mut lines = Vec::new();
    let mut searched = 0;
    for at in memmem::find_iter(text.as_bytes(), "PRIVATE KEY") {
        let before = tail(span(text, ..at), 24);
        let after = span(text, at..).trim_start_matches("PRIVATE KEY");
        let after = after.strip_prefix(" BLOCK").unwrap_or(after);
        let (Some(dashes), Some(after)) = (before.rfind(DASHES), after.strip_prefix(DASHES)) else {
            continue;
        };
        let marker = at - before.len() + dashes..text.len() - after.len();
        if span(text, marker.clone()).starts_with("-----BEGIN") {
            let end = marker.end + after.find(DASHES).unwrap_or(after.len());
            lines.extend(lines_from(marker.end, runs(text, marker.end..end), text));
        } else {
            let runs = runs(text, searched.min(marker.start)..marker.start);
            lines.extend(lines_from(marker.start, runs.into_iter().rev(), text));
        }
        searched = marker.end;
    }
    let short_ends = Vec::from_iter(lines.iter().filter_map(|line| short_end_after(line, text)));
    let all = lines.into_iter().chain(short_ends);
    all.map(|range| Found { range, name: NAME }).collect()
}

/// The places of the words that base64 could have written.
fn runs(text: &str, within: Range<usize>) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let is_in_run = |at: usize| {
        let is_escape = at > 0 && bytes[at - 1] == b'\\' && b"nrt".contains(&bytes[at]);
        (bytes[at].is_ascii_alphanumeric() || b"+/=".contains(&bytes[at])) && !is_escape
    };
    let mut runs: Vec<Range<usize>> = Vec::new();
    for at in within.filter(|&at| is_in_run(at)) {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}

/// Takes the random runs that follow each other closely, going away from a marker.
fn lines_from(
    marker: usize,
    runs: impl IntoIterator<Item = Range<usize>>,
    text: &str,
) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut last = marker..marker;
    for run in runs {
        let gap = run
            .start
            .abs_diff(last.end)
            .min(run.end.abs_diff(last.start));
        if gap > MAX_GAP_BYTES {
            break;
        }
        if run.len() >= MIN_LINE_BYTES && looks_random(span(text, run.clone())) {
            last = run.clone();
            lines.push(run);
        }
    }
    lines
}

/// The last line of a key may be too short to look random, and is known by the marker behind it.
fn short_end_after(line: &Range<usize>, text: &str) -> Option<Range<usize>> {
    let near = line.end..text.len().min(line.end + MAX_GAP_BYTES);
    let marker = line.end + memmem::find(&text.as_bytes()[near], b"-----END")?;
    let ends_line = |run: &Range<usize>| {
        let rest = span(text, run.end..).trim_start_matches(['"', '\'']);
        rest.starts_with(['\n', '\r', '\\']) || rest.starts_with(" -----")
    };
    runs(text, line.end..marker).into_iter().rfind(ends_line)
}
