//! Defines what stands in the place of a secret.

use std::fmt;
use std::ops::Range;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::text::{head, span};
use crate::tree::Digest;

const START: &str = "[secret:";
const TAG_DIGITS: usize = 6;
const MAX_NAME_BYTES: usize = 48;
const MAX_BYTES: usize = START.len() + MAX_NAME_BYTES + TAG_DIGITS + 2;

/// A mask is written `[secret:NAME:TAG]`. Its name is for the reader, and its tag tells one value from
/// another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mask {
    name: String,
    tag: String,
}

impl Mask {
    pub(super) fn new(name: &str, value: &str, salt: &str) -> Self {
        let name = name.replace(|character| !is_in_name(character), "_");
        Self {
            name: head(&name, MAX_NAME_BYTES).into(),
            tag: head(Digest::of([salt, value].concat()).short(), TAG_DIGITS).into(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn tag(&self) -> &str {
        &self.tag
    }

    /// Each mask that a text has, with its place. One whose tag a model has left out or made up counts too.
    pub fn all_in(text: &str) -> impl Iterator<Item = (Range<usize>, Self)> {
        memmem::find_iter(text.as_bytes(), START).filter_map(|at| {
            let (whole, _) = head(span(text, at..), MAX_BYTES).split_once(']')?;
            let inner = whole.strip_prefix(START)?;
            let (name, tag) = inner.split_once(':').unwrap_or((inner, ""));
            let is_mask = !name.is_empty() && name.chars().chain(tag.chars()).all(is_in_name);
            let mask = Self {
                name: name.into(),
                tag: tag.into(),
            };
            is_mask.then_some((at..at + whole.len() + 1, mask))
        })
    }

    /// The part of a streaming text that ends in no unfinished mask.
    pub fn finished_part(text: &str) -> &str {
        let earliest = text.ceil_char_boundary(text.len().saturating_sub(MAX_BYTES));
        let Some(at) = span(text, earliest..).rfind('[') else {
            return text;
        };
        let rest = span(text, earliest + at..);
        if START.starts_with(rest) || (rest.starts_with(START) && !rest.contains(']')) {
            span(text, ..earliest + at)
        } else {
            text
        }
    }
}

impl fmt::Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.tag.is_empty() { "" } else { ":" };
        write!(f, "{START}{}{colon}{}]", self.name, self.tag)
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}
