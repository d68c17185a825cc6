//! Shows plain text of any length.

use ratatui::text::Line;

use crate::text::{segments, span};
use crate::tui::render::viewport::Items;
use crate::tui::render::wrap::{Breaks, wrap};

const SEGMENT: usize = 2000;

/// This holds a text in segments, so that only those in view are laid out.
pub struct TextView {
    segments: Vec<String>,
    breaks: Breaks,
}

impl TextView {
    pub fn new(text: &str, breaks: Breaks) -> Self {
        let parts = |line| {
            segments(line, SEGMENT)
                .map(move |part| span(line, part).trim_end_matches('\n').to_owned())
        };
        Self {
            segments: text.split_inclusive('\n').flat_map(parts).collect(),
            breaks,
        }
    }
}

impl Items for TextView {
    fn count(&self) -> usize {
        self.segments.len()
    }

    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        wrap(&[self.segments[index].as_str().into()], width, self.breaks)
    }
}
