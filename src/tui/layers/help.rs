//! Implements the list of keys.

use ratatui::text::{Line, Span};

use super::context::LayerContext;
use super::layer::{Layer, Outcome, Panel};
use crate::tui::components::transcript::TranscriptView;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
use crate::tui::render::viewport::{Scroll, Viewport};
use crate::tui::render::wrap::{clip, pad};

const COLUMN_WIDTH: usize = 39;
/// These are typed in the composer, so they are not in the keymap.
const TYPED: [(&str, &str); 7] = [
    ("@", "attach a file, or path:3-9"),
    ("/", "commands"),
    ("!", "run a command yourself"),
    ("!!", "the same, not in a stage"),
    ("↑", "history, or take back"),
    ("esc esc", "go to an earlier prompt"),
    ("shift+drag", "select text (fn/⌥ on a Mac)"),
];

/// Shows what each key does, until any other than those for scrolling is pressed.
pub struct HelpLayer {
    /// These are the keys of some other layer, with what each does. With none, the usual ones are shown.
    keys: Option<&'static [(&'static str, &'static str)]>,
    viewport: Viewport,
}

impl HelpLayer {
    pub fn new(keys: Option<&'static [(&'static str, &'static str)]>) -> Self {
        Self {
            keys,
            viewport: Viewport::at_start(),
        }
    }
}

impl Layer for HelpLayer {
    fn on_key(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        let Some(scroll) = key.bound_scroll() else {
            return Outcome::Close;
        };
        self.scroll(scroll, context.transcript);
        Outcome::Consumed
    }

    fn scroll(&mut self, scroll: Scroll, _: &mut TranscriptView) {
        self.viewport.scroll(scroll);
    }

    fn hint(&self, _: &Keymap) -> String {
        "any key closes".into()
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        let keys: Vec<_> = match self.keys {
            None => TYPED.into_iter().chain(panel.keymap.help()).collect(),
            Some(keys) => keys.to_vec(),
        };
        let columns = (panel.width / COLUMN_WIDTH).max(1);
        let mut rows = vec![Line::default(); keys.len().div_ceil(columns)];
        for (index, (key, help)) in keys.into_iter().enumerate() {
            let mut cell = clip(
                &[
                    Span::styled(format!("{key:<11}"), panel.context.accent),
                    help.into(),
                ],
                COLUMN_WIDTH,
            );
            pad(&mut cell, COLUMN_WIDTH, Default::default());
            let row = index % rows.len();
            rows[row].extend(cell);
        }
        if rows.len() <= panel.height {
            return Some(rows);
        }
        Some(
            self.viewport
                .window_on(&rows, panel.height, panel.context.quiet),
        )
    }
}
