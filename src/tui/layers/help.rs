//! Implements the list of keys.

use ratatui::text::{Line, Span};

use super::layer::{Layer, Outcome, Panel};
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
use crate::tui::render::wrap::{clip, pad};
use crate::tui::session_view::SessionView;
use crate::tui::window::Window;

const COLUMN_WIDTH: usize = 39;
/// These are typed in the composer, so they are not in the keymap.
const TYPED: [(&str, &str); 6] = [
    ("@", "attach a file, or path:3-9"),
    ("/", "commands"),
    ("!", "run a command yourself"),
    ("↑", "history, or take back"),
    ("esc esc", "go to an earlier prompt"),
    ("shift+drag", "select text (fn/⌥ on a Mac)"),
];

/// Shows what each key does, until any is pressed.
pub struct HelpLayer;

impl Layer for HelpLayer {
    fn on_key(&mut self, key: KeyPress, view: &mut SessionView, _: &mut Window) -> Outcome {
        let Some(scroll) = key.bound_scroll() else {
            return Outcome::Close;
        };
        self.scroll(scroll, view);
        Outcome::Consumed
    }

    fn hint(&self, _: &Keymap) -> String {
        "any key closes".into()
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Vec<Line<'static>> {
        let keys: Vec<_> = TYPED
            .into_iter()
            .chain(panel.window.keymap.help())
            .collect();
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
        rows
    }
}
