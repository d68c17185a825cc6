//! Helps the model to correct old text that fits nowhere.

use std::collections::HashMap;

use super::key;
use crate::text::lines::Lines;
use crate::text::{excerpt, head};

const MAX_LINES_QUOTED: usize = 12;
/// This bounds the search for the nearest text.
const MAX_COMPARISONS: usize = 200_000;

/// Says where the text most like `old` is, and quotes it.
pub fn describe(text: &Lines, old: &str) -> String {
    let old = Lines::new(old.trim().into());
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
