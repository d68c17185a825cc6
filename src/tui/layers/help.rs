//! Implements the list of keys.

use ratatui::text::{Line, Span};

use super::context::LayerContext;
use super::layer::{Layer, Outcome, Panel};
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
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

/// Shows what each key does, until any is pressed.
pub enum HelpLayer {
    General,
    /// Each of these is a key of some other layer, with what it does.
    Of(&'static [(&'static str, &'static str)]),
}

impl Layer for HelpLayer {
    fn on_key(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        let Some(scroll) = key.bound_scroll() else {
            return Outcome::Close;
        };
        self.scroll(scroll, context.transcript);
        Outcome::Consumed
    }

    fn hint(&self, _: &Keymap) -> String {
        "any key closes".into()
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        let keys: Vec<_> = match self {
            Self::General => TYPED.into_iter().chain(panel.keymap.help()).collect(),
            Self::Of(keys) => keys.to_vec(),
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
        Some(rows)
    }
}
