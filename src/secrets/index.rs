//! Finds the known secrets in a text, in time that follows the text's length alone.
//!
//! Any run of eight bytes of a random value counts, so a value is found when it is cut, wrapped or
//! printed in part. A value that a person has made up counts only nearly whole, since its parts are words.

use std::collections::HashSet;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Found;
use super::settings::Secret;
use super::values::{different_bytes, follows_word, looks_random};
use crate::text::{head, span, tail};

const RUN_BYTES: usize = 8;
type Run = [u8; RUN_BYTES];

const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');
/// Python leaves slashes as they are.
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED_IN_URL.remove(b'/');
/// JavaScript leaves these.
const ESCAPED_IN_COMPONENT: &AsciiSet = &ESCAPED_IN_URL
    .remove(b'!')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

/// The known secrets, ready for a search.
#[derive(Default)]
pub struct Index {
    secrets: Vec<Secret>,
    whole: Option<AhoCorasick>,
    /// For each pattern of `whole`, this is the index of its secret.
    owners: Vec<usize>,
    runs: foldhash::HashMap<Run, u32>,
}

impl Index {
    /// Returns `None` if all of these are known already.
    pub fn with(&self, mut more: Vec<Secret>) -> Option<Self> {
        if more.is_empty() {
            return None;
        }
        let known: HashSet<&str> = self.secrets.iter().map(|it| it.value.as_str()).collect();
        let mut new = HashSet::new();
        more.retain(|secret| {
            !known.contains(secret.value.as_str()) && new.insert(secret.value.clone())
        });
        (!more.is_empty()).then(|| Self::new([self.secrets.clone(), more].concat()))
    }

    fn new(secrets: Vec<Secret>) -> Self {
        let mut index = Self::default();
        let mut patterns = Vec::new();
        for (owner, Secret { value, .. }) in secrets.iter().enumerate() {
            for spelling in spellings(value) {
                for part in random_parts(&spelling) {
                    index.add_runs(part, owner);
                }
                patterns.push(spelling);
                index.owners.push(owner);
            }
            for most in most_of(value) {
                patterns.push(most.into());
                index.owners.push(owner);
            }
            for spelling in in_base64(value) {
                index.add_runs(&spelling, owner);
            }
        }
        let whole = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(patterns);
        // This fails only past billions of states, and no file that large is read.
        index.whole = whole.ok();
        index.secrets = secrets;
        index
    }

    fn add_runs(&mut self, text: &str, owner: usize) {
        for run in text.as_bytes().array_windows::<RUN_BYTES>() {
            // Ordinary text has `00000000` and `12345678` too.
            let counts_up = run
                .windows(2)
                .filter(|pair| pair[1] == pair[0].wrapping_add(1));
            if different_bytes(run) >= 4 && counts_up.count() < 5 {
                self.runs.entry(*run).or_insert(owner as u32);
            }
        }
    }

    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    pub fn find(&self, text: &str) -> Vec<Found<'_>> {
        let mut found = Vec::new();
        for hit in self.whole.iter().flat_map(|whole| whole.find_iter(text)) {
            let secret = &self.secrets[self.owners[hit.pattern()]];
            let is_inside_word = follows_word(text, hit.start())
                || span(text, hit.end()..).starts_with(|next: char| next.is_ascii_alphanumeric());
            if !is_inside_word || hit.len() >= RUN_BYTES + 4 {
                found.push(Found {
                    range: hit.range(),
                    name: &secret.name,
                });
            }
        }
        if self.runs.is_empty() {
            return found;
        }
        for (at, run) in text.as_bytes().array_windows::<RUN_BYTES>().enumerate() {
            if let Some(&owner) = self.runs.get(run) {
                let name = &self.secrets[owner as usize].name;
                found.push(Found {
                    range: at..at + RUN_BYTES,
                    name,
                });
            }
        }
        found
    }
}

/// The value as it is, and as addresses and JSON write it.
fn spellings(value: &str) -> Vec<String> {
    let mut spellings = vec![value.to_owned()];
    for escaped in [ESCAPED_IN_URL, ESCAPED_IN_PATH, ESCAPED_IN_COMPONENT] {
        let spelling = utf8_percent_encode(value, escaped).to_string();
        spellings.extend([spelling.replace("%20", "+"), spelling]);
    }
    spellings.push(value.replace('\\', "\\\\").replace('"', "\\\""));
    // Python's JSON has only ASCII.
    let in_ascii = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    spellings.push(value.encode_utf16().map(in_ascii).collect());
    // A command prints a file of an older encoding so.
    spellings.push(value.replace(|character: char| !character.is_ascii(), "\u{fffd}"));
    spellings.sort();
    spellings.dedup();
    spellings
}

/// A long value that a person has made up may be cut at either end. A smaller part than three quarters
/// could be the project's own name.
fn most_of(value: &str) -> Vec<&str> {
    if looks_random(value) || value.len() > 100 {
        return Vec::new();
    }
    let lengths = (value.len() * 3 / 4).max(RUN_BYTES + 4)..value.len();
    lengths
        .flat_map(|length| [head(value, length), tail(value, length)])
        .collect()
}

/// What base64 makes of the value depends on how many bytes come before it. The digits that it
/// shares with its neighbours are left out.
fn in_base64(value: &str) -> Vec<String> {
    let mut spellings = Vec::new();
    for before in 0..3 {
        let bytes = [&[0; 2][..before], value.as_bytes()].concat();
        let own_digits = (before * 8).div_ceil(6)..bytes.len() * 8 / 6;
        for alphabet in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            spellings.push(span(&alphabet.encode(&bytes), own_digits.clone()).into());
        }
    }
    spellings.dedup();
    spellings
}

/// A start such as `sk-ant-api03-` is in the code of every program that uses such a key.
fn random_parts(value: &str) -> impl Iterator<Item = &str> {
    let parts =
        value.split(|character: char| character.is_whitespace() || "\"',:{}".contains(character));
    parts
        .map(without_leading_words)
        .filter(|part| looks_random(part))
}

fn without_leading_words(mut text: &str) -> &str {
    while let Some((first, rest)) = text.split_once(['-', '_'])
        && let word = first.trim_end_matches(|character: char| character.is_ascii_digit())
        && !word.is_empty()
        && word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
    {
        text = rest;
    }
    text
}
