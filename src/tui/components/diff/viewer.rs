//! `/diff`: several files' changes, one at a time.

use std::sync::Arc;

use crossterm::event::KeyCode;
use ratatui::text::{Line, Span};

use super::Review;
use crate::text::diff::Diff;
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::Scroll;
use crate::tui::render::wrap::{clip, key_rows, spread};

const MAX_LISTED: usize = 5;

pub struct Viewer {
    title: String,
    files: Vec<(String, Option<Arc<Diff>>)>,
    current: usize,
    review: Option<Review>,
}

impl Viewer {
    pub fn new(title: String, files: Vec<(String, Option<Arc<Diff>>)>) -> Self {
        let mut viewer = Self { title, files, current: 0, review: None };
        viewer.open(0);
        viewer
    }

    fn open(&mut self, index: usize) {
        self.current = index % self.files.len().max(1);
        self.review = self.files.get(self.current).and_then(|(path, diff)| Some(Review::new(path, diff.clone()?)));
    }

    pub fn press(&mut self, key: KeyCode) {
        match (key, &mut self.review) {
            (KeyCode::Tab | KeyCode::Right, _) => self.open(self.current + 1),
            (KeyCode::BackTab | KeyCode::Left, _) => self.open((self.current + self.files.len()).saturating_sub(1)),
            (KeyCode::Char(key), Some(review)) if review.keys().iter().any(|(known, _)| *known == key) => {
                review.press(key)
            }
            _ => {}
        }
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        if let Some(review) = &mut self.review {
            review.scroll(scroll);
        }
    }

    pub fn rows(&mut self, width: usize, height: usize, context: &RenderContext<'_>) -> Vec<Line<'static>> {
        let place = Span::styled(format!("file {} of {}", self.current + 1, self.files.len()), context.quiet);
        let mut rows = vec![spread(&[Span::styled(&self.title, context.strong)], &[place], width)];
        let shown = MAX_LISTED.min(height / 5);
        for (index, (path, diff)) in
            self.files.iter().enumerate().skip((self.current + 1).saturating_sub(shown)).take(shown)
        {
            let counts = diff.as_ref().map_or("binary, or no longer kept".into(), |diff| diff.counts().to_string());
            let (mark, style) = if index == self.current { ("›", context.accent) } else { (" ", context.quiet) };
            rows.push(clip(&[Span::styled(format!("{mark} {path}  {counts}"), style)], width));
        }
        rows.push(Line::default());
        let mut keys = vec![("tab".to_owned(), "next file".to_owned())];
        keys.extend(self.review.iter().flat_map(Review::keys).map(|(key, label)| (key.into(), label.into())));
        let keys = key_rows(
            Span::default(),
            keys.into_iter().chain([("esc".into(), "close".into())]),
            context.accent,
            context.quiet,
            width,
        );
        let room = height.saturating_sub(rows.len() + keys.len());
        rows.extend(self.review.as_mut().map(|review| review.rows("", width, room, context)).unwrap_or_default());
        rows.resize(height.saturating_sub(keys.len()), Line::default());
        rows.extend(keys);
        rows
    }
}
