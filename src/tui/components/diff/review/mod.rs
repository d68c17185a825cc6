//! Shows a whole diff to move about in, and to take hunks out of.

mod layout;
mod paint;
mod selection;

use std::sync::Arc;

use layout::{CONTEXT, Layout, Options};
use paint::ReviewPainter;
use ratatui::text::{Line, Span};
use selection::Selection;

use super::paint::{Colours, Painter, header};
use crate::text::diff::Diff;
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::{Scroll, Viewport};
use crate::tui::render::wrap::{Breaks, hidden_lines, wrap};

/// A review holds one file's diff, which of its hunks the user takes, and how it is shown.
pub struct Review {
    path: String,
    diff: Arc<Diff>,
    selection: Selection,
    options: Options,
    pub full_screen: bool,
    layout: Layout,
    colours: Colours,
    viewport: Viewport,
}

impl Review {
    pub fn new(path: &str, diff: Arc<Diff>) -> Self {
        let selection = Selection::new(diff.hunks());
        let options = Options::default();
        Self {
            path: path.into(),
            layout: Layout::new(&diff, &selection.hunks, options),
            diff,
            selection,
            options,
            full_screen: false,
            colours: Colours::new(path),
            viewport: Viewport::at_start(),
        }
    }

    /// Lists the keys that only change the view, with their labels.
    pub fn keys(&self) -> Vec<(char, &'static str)> {
        let mut keys = Vec::new();
        if self.selection.has_several() {
            keys.extend([('j', "next"), ('k', "previous")]);
        }
        keys.push((
            'v',
            if self.options.side_by_side {
                "unified"
            } else {
                "side by side"
            },
        ));
        keys.push((
            'u',
            if self.options.unfolded {
                "fold"
            } else {
                "unfold"
            },
        ));
        keys
    }

    pub fn press(&mut self, key: char) {
        match key {
            'j' => self.selection.next(),
            'k' => self.selection.previous(),
            ' ' => self.selection.toggle(),
            'v' => self.arrange(Options {
                side_by_side: !self.options.side_by_side,
                ..self.options
            }),
            'u' => self.arrange(Options {
                unfolded: !self.options.unfolded,
                ..self.options
            }),
            'f' => {
                self.full_screen = !self.full_screen;
                return;
            }
            _ => return,
        }
        let start = self
            .layout
            .starts
            .get(self.selection.current)
            .copied()
            .unwrap_or(0);
        self.viewport
            .scroll(Scroll::To(start.saturating_sub(CONTEXT + 1)));
    }

    fn arrange(&mut self, options: Options) {
        self.options = options;
        self.layout = Layout::new(&self.diff, &self.selection.hunks, options);
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        self.viewport.scroll(scroll);
    }

    /// Returns how many hunks are taken, and how many there are.
    pub fn share(&self) -> (usize, usize) {
        (
            self.selection.taken_hunks().count(),
            self.selection.hunks.len(),
        )
    }

    /// Returns the file as it would be with the hunks that are taken.
    pub fn result(&self) -> String {
        self.diff
            .with_only(&self.selection.hunks, &self.selection.taken)
    }

    pub fn old(&self) -> &Arc<crate::text::lines::Lines> {
        &self.diff.old
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// Draws a header, the diff, and a last row that says how much is out of view.
    pub fn rows(
        &mut self,
        state: &str,
        width: usize,
        height: usize,
        context: &RenderContext<'_>,
    ) -> Vec<Line<'static>> {
        let selection = &self.selection;
        let place = if selection.has_several() {
            format!(
                "  hunk {} of {}",
                selection.current + 1,
                selection.hunks.len()
            )
        } else {
            String::new()
        };
        let state = format!("{place}  {state}");
        let state = Span::styled(state.trim_end(), context.quiet);
        let mut rows = vec![header(
            &self.path,
            selection.counts(),
            state,
            width,
            context,
        )];
        if !rows[0].to_string().contains(&self.path) {
            rows.extend(
                wrap(
                    &[Span::styled(&self.path, context.strong)],
                    width,
                    Breaks::Code,
                )
                .into_iter()
                .take(height / 3),
            );
        }
        if selection.hunks.is_empty() {
            rows.push(Line::styled(
                "The text is the same. Only its line ends, its encoding or its mode may differ.",
                context.warning,
            ));
        }
        let painter = Painter {
            old: &self.diff.old,
            new: &self.diff.new,
            colours: Some(&self.colours),
            context,
        };
        let items = ReviewPainter {
            diff: &self.diff,
            selection,
            items: &self.layout.items,
            painter,
        };
        let view = self
            .viewport
            .lay_out(&items, width, height.saturating_sub(rows.len() + 1));
        rows.extend(view.rows);
        rows.push(hidden_lines(
            view.items,
            self.layout.items.len(),
            context.warning,
        ));
        rows.truncate(height);
        rows
    }
}
