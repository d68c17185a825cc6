//! Shows a whole diff to move about in, and to take hunks out of.

mod cursor;
mod layout;
mod paint;
mod selection;

use std::collections::BTreeMap;
use std::sync::Arc;

use cursor::Cursor;
use layout::{CONTEXT, Item, Layout, Options};
use paint::ReviewPainter;
use ratatui::text::{Line, Span};
use selection::Selection;

use super::paint::{Colours, Painter, header};
use crate::text::diff::{Diff, Kind};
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
    /// With a cursor, scrolling moves that, and the view follows.
    cursor: Option<Cursor>,
    /// The user's comments, by the row that each is on.
    comments: BTreeMap<usize, String>,
    /// The item on each row of the last frame, if it had one.
    shown: Vec<Option<usize>>,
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
            cursor: None,
            comments: BTreeMap::new(),
            shown: Vec::new(),
        }
    }

    /// Selects the first added line, or with none the first removed one.
    pub fn add_cursor(&mut self) {
        self.cursor = Some(Cursor::at(0));
        self.show_current_hunk();
        let is_added = |item: &Item| {
            item.row()
                .is_some_and(|row| self.diff.rows[row].kind == Kind::Added)
        };
        if let Some(item) = self.layout.items.iter().position(is_added) {
            self.scroll(Scroll::To(item));
        }
    }

    /// Selects the line on this row of the last frame.
    pub fn click(&mut self, screen_row: usize) {
        if let Some(&Some(item)) = self.shown.get(screen_row) {
            self.scroll(Scroll::To(item));
        }
    }

    pub fn has_shown_last_change(&self) -> bool {
        self.selection.hunks.last().is_none_or(|hunk| {
            let mut items = self
                .shown
                .iter()
                .flatten()
                .filter_map(|&item| self.layout.items.get(item));
            items.any(|item| item.shows(hunk.rows.end - 1))
        })
    }

    pub fn current_hunk(&self) -> usize {
        self.selection.current
    }

    /// With `None`, all hunks are taken.
    pub fn set_taken(&mut self, hunks: Option<Vec<bool>>) {
        self.selection.taken = hunks.unwrap_or_else(|| vec![true; self.selection.hunks.len()]);
    }

    /// The row of the diff that is selected.
    pub fn cursor_row(&self) -> Option<usize> {
        self.layout.items.get(self.cursor.as_ref()?.item)?.row()
    }

    /// Selects a row, and unfolds the diff if that is what it takes.
    pub fn select_row(&mut self, row: usize) {
        if !self.layout.items.iter().any(|item| item.shows(row)) {
            self.arrange(Options {
                unfolded: true,
                ..self.options
            });
        }
        if let Some(item) = self.layout.items.iter().position(|item| item.shows(row)) {
            self.viewport
                .scroll(Scroll::To(item.saturating_sub(CONTEXT)));
            self.scroll(Scroll::To(item));
        }
    }

    /// Shows each text under the row that it is for.
    pub fn set_comments(&mut self, comments: BTreeMap<usize, String>) {
        if self.comments != comments {
            self.comments = comments;
            // The selected line may have grown, and has to be brought into view again.
            if let Some(cursor) = &mut self.cursor {
                cursor.move_to(cursor.item);
            }
        }
    }

    pub fn taken(&self) -> Vec<bool> {
        self.selection.taken.clone()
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
        self.show_current_hunk();
    }

    fn show_current_hunk(&mut self) {
        let start = self
            .layout
            .starts
            .get(self.selection.current)
            .copied()
            .unwrap_or(0);
        self.viewport
            .scroll(Scroll::To(start.saturating_sub(CONTEXT + 1)));
        if let Some(cursor) = &mut self.cursor {
            cursor.move_to(start);
        }
    }

    fn arrange(&mut self, options: Options) {
        self.options = options;
        self.layout = Layout::new(&self.diff, &self.selection.hunks, options);
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        let Some(cursor) = &mut self.cursor else {
            return self.viewport.scroll(scroll);
        };
        cursor.scroll(scroll, &self.layout.items, &mut self.viewport);
        let item = cursor.item;
        self.selection.current = self
            .layout
            .starts
            .partition_point(|&start| start <= item)
            .saturating_sub(1);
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

    pub fn diff(&self) -> &Diff {
        &self.diff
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
            cursor: self.cursor.as_ref().map(|cursor| cursor.item),
            comments: &self.comments,
            painter,
        };
        let room = height.saturating_sub(rows.len() + 1);
        let view = match &mut self.cursor {
            Some(cursor) => cursor.lay_out(&mut self.viewport, &items, width, room),
            None => self.viewport.lay_out(&items, width, room),
        };
        self.shown = vec![None; rows.len()];
        self.shown.extend(view.owners.into_iter().map(Some));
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
