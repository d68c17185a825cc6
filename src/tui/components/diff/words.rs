//! Finds which words of a changed line are the change.

use std::ops::Range;

use similar::{Algorithm, DiffTag};
use unicode_segmentation::UnicodeSegmentation;

const MAX_LINE_BYTES: usize = 600;

/// Returns the bytes of `line` that `other` does not have, or nothing if the two are too unlike for
/// that to help.
pub fn changed(line: &str, other: &str) -> Vec<Range<usize>> {
    if line.len().max(other.len()) > MAX_LINE_BYTES {
        return Vec::new();
    }
    let words = |text| -> Vec<&str> {
        UnicodeSegmentation::split_word_bounds(text)
            .flat_map(|word| word.split_inclusive(['.', ':']))
            .collect()
    };
    let ours = words(line);
    let theirs = words(other);
    let offset = |word: usize| ours[..word].iter().map(|word| word.len()).sum::<usize>();
    let steps = similar::capture_diff_slices(Algorithm::Myers, &ours, &theirs)
        .into_iter()
        .filter(|step| step.tag() != DiffTag::Equal);
    let ranges: Vec<_> = steps
        .map(|step| offset(step.old_range().start)..offset(step.old_range().end))
        .filter(|range| !range.is_empty())
        .collect();
    let ink = |text: &str| text.split_whitespace().map(str::len).sum::<usize>();
    let kept = ink(line)
        - ranges
            .iter()
            .map(|range| ink(crate::text::span(line, range.clone())))
            .sum::<usize>();
    if kept * 5 >= ink(line).max(ink(other)) * 2 {
        ranges
    } else {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_differing_words_count_and_only_between_like_lines() {
        let words = |line: &'static str, other| {
            changed(line, other)
                .into_iter()
                .map(|range| line.get(range).unwrap())
                .collect::<Vec<_>>()
        };
        assert_eq!(words("let total = 10;", "let total = 20;"), ["10"]);
        assert_eq!(words("\tgo()  ", "    go()"), ["\t", "  "]);
        assert!(words("let total = 10;", "return other();").is_empty());
    }
}
