//! Implements `/diff`, which shows the changes that have been made.

use crossterm::event::KeyCode;
use ratatui::text::{Line, Span};

use super::context::LayerContext;
use super::layer::{Layer, Outcome, Panel, Placement};
use crate::effect::FileDiff;
use crate::tui::components::diff::{ChangeReview, Review};
use crate::tui::components::transcript::TranscriptView;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::Keymap;
use crate::tui::render::viewport::Scroll;
use crate::tui::render::wrap::{key_rows, spread};

/// A review that is only looked at.
pub struct ChangesLayer {
    title: String,
    review: ChangeReview,
}

impl ChangesLayer {
    pub fn new(title: String, files: Vec<FileDiff>) -> Self {
        Self {
            title,
            review: ChangeReview::new(files),
        }
    }
}

impl Layer for ChangesLayer {
    fn on_key(&mut self, key: KeyPress, _: &mut LayerContext<'_>) -> Outcome {
        match key.event.code {
            _ if let Some(scroll) = key.reading_scroll() => self.review.scroll(scroll),
            code if key.cancels() || code == KeyCode::Char('q') => return Outcome::Close,
            KeyCode::Tab | KeyCode::Right => self.review.select_next(),
            KeyCode::BackTab | KeyCode::Left => self.review.select_previous(),
            KeyCode::Char(pressed) => {
                if let Some(diff) = self.review.diff_mut()
                    && diff.keys().iter().any(|(offered, _)| *offered == pressed)
                {
                    diff.press(pressed);
                }
            }
            _ => {}
        }
        Outcome::Consumed
    }

    fn hint(&self, _: &Keymap) -> String {
        "↑↓ scroll".into()
    }

    fn rows(
        &mut self,
        &Panel {
            width,
            height,
            context,
            ..
        }: &Panel<'_>,
    ) -> Option<Vec<Line<'static>>> {
        let place = format!(
            "file {} of {}",
            self.review.selected() + 1,
            self.review.file_count()
        );
        let mut rows = vec![spread(
            &[Span::styled(&self.title, context.strong)],
            &[Span::styled(place, context.quiet)],
            width,
        )];
        rows.extend(self.review.list_rows(width, height / 5, context));
        rows.push(Line::default());

        let mut keys = vec![("tab".to_owned(), "next file".to_owned())];
        keys.extend(
            self.review
                .diff()
                .into_iter()
                .flat_map(Review::keys)
                .map(|(key, label)| (key.into(), label.into())),
        );
        keys.push(("esc".into(), "close".into()));
        let keys = key_rows(
            Span::default(),
            keys.into_iter(),
            context.accent,
            context.quiet,
            width,
        );

        rows.extend(self.review.file_rows(
            width,
            height.saturating_sub(rows.len() + keys.len()),
            context,
        ));
        rows.resize(height.saturating_sub(keys.len()), Line::default());
        rows.extend(keys);
        Some(rows)
    }

    fn placement(&self) -> Placement {
        Placement::FullScreen
    }

    fn scroll(&mut self, scroll: Scroll, _: &mut TranscriptView) {
        self.review.scroll(scroll);
    }
}
