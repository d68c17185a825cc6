//! Turns each new guess at a file's text into a preview that holds only what differs from the last.

use std::sync::Arc;

use super::target::Target;
use crate::effect::Preview;
use crate::text::span;

/// The text that the previews so far add up to.
#[derive(Default)]
pub struct Previews(String);

impl Previews {
    pub fn next(&mut self, target: &Target, text: String) -> Preview {
        let common = if text.starts_with(&self.0) {
            self.0.len()
        } else {
            self.0
                .bytes()
                .zip(text.bytes())
                .take_while(|(shown, new)| shown == new)
                .count()
        };
        let keep = text.floor_char_boundary(common);
        let preview = Preview {
            path: target.path().into(),
            old: Arc::clone(target.text()),
            keep,
            text: span(&text, keep..).into(),
        };
        self.0 = text;
        preview
    }
}
