//! Shows all that a stage's checks have found, and the output of each of their runs.

use std::sync::Arc;

use crossterm::event::KeyCode;
use ratatui::text::{Line, Span};

use super::context::LayerContext;
use super::layer::{Layer, Outcome, Panel, Placement};
use crate::check::{CheckReport, RunOn};
use crate::text::duration;
use crate::tui::components::text_view::TextView;
use crate::tui::components::transcript::TranscriptView;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
use crate::tui::render::viewport::{Scroll, Viewport};
use crate::tui::render::wrap::{Breaks, spread};

/// The runs of one report, of which one is open.
pub struct CheckOutputLayer {
    report: Arc<CheckReport>,
    selected: usize,
    text: TextView,
    viewport: Viewport,
}

impl CheckOutputLayer {
    /// It opens on the first run that has failed with the new code. The report has to have a run.
    pub fn new(report: Arc<CheckReport>) -> Self {
        let mut runs = report.runs.iter();
        let failed = runs
            .position(|run| !run.has_passed() && matches!(run.on, RunOn::Result | RunOn::OldTests));
        Self::at(report, failed.unwrap_or(0))
    }

    /// The view starts at the end, where a runner sums up, and where the report's own words follow.
    fn at(report: Arc<CheckReport>, selected: usize) -> Self {
        let text = format!(
            "{}\n\n{}",
            report.runs[selected].output,
            report.lines().join("\n")
        );
        Self {
            text: TextView::new(&text, Breaks::Code),
            viewport: Viewport::default(),
            report,
            selected,
        }
    }

    fn move_by(&mut self, steps: usize) {
        let selected = (self.selected + steps) % self.report.runs.len();
        *self = Self::at(Arc::clone(&self.report), selected);
    }
}

impl Layer for CheckOutputLayer {
    fn on_key(&mut self, key: KeyPress, _: &mut LayerContext<'_>) -> Outcome {
        match key.event.code {
            _ if let Some(scroll) = key.reading_scroll() => self.viewport.scroll(scroll),
            code if key.cancels() || matches!(code, KeyCode::Char('q' | 'o')) => {
                return Outcome::Close;
            }
            KeyCode::Tab | KeyCode::Right => self.move_by(1),
            KeyCode::BackTab | KeyCode::Left => self.move_by(self.report.runs.len() - 1),
            _ => {}
        }
        Outcome::Consumed
    }

    fn hint(&self, _: &Keymap) -> String {
        "↑↓ scroll · ←→ run · esc back".into()
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        let Panel {
            width,
            height,
            context: theme,
            ..
        } = *panel;
        let runs = &self.report.runs;
        let run = &runs[self.selected];
        let place = format!(
            "Run {} of {}: {}",
            self.selected + 1,
            runs.len(),
            run.on.words()
        );
        let style = if run.has_passed() {
            theme.good
        } else {
            theme.error
        };
        let ending = format!("{} · {}", run.ending(), duration(run.time));
        let mut rows = vec![
            spread(&[Span::styled(place, theme.heading)], &[], width),
            spread(
                &[Span::styled("$ ", style), Span::raw(&run.command)],
                &[Span::styled(ending, style)],
                width,
            ),
        ];
        let room = height.saturating_sub(rows.len());
        rows.extend(self.viewport.lay_out(&self.text, width, room).rows);
        rows.resize(height, Line::default());
        Some(rows)
    }

    fn placement(&self) -> Placement {
        Placement::FullScreen
    }

    fn scroll(&mut self, scroll: Scroll, _: &mut TranscriptView) {
        self.viewport.scroll(scroll);
    }
}
