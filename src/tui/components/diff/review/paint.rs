//! Paints the items of a review as screen rows.

use std::collections::BTreeMap;
use std::ops::Range;

use ratatui::text::{Line, Span};

use super::layout::{Item, text};
use super::selection::Selection;
use crate::text::count;
use crate::text::diff::{Diff, Hunk};
use crate::tui::components::diff::paint::{LinePart, Numbers, Painter};
use crate::tui::render::viewport::Items;
use crate::tui::render::wrap::{Breaks, hang, pad};

/// This holds what the items of a review need in one frame.
pub struct ReviewPainter<'a> {
    pub diff: &'a Diff,
    pub selection: &'a Selection,
    pub items: &'a [Item],
    pub cursor: Option<usize>,
    pub comments: &'a BTreeMap<usize, String>,
    pub painter: Painter<'a>,
}

impl ReviewPainter<'_> {
    fn line(
        &self,
        row: usize,
        bytes: Option<Range<usize>>,
        numbers: Numbers,
        width: usize,
    ) -> Vec<Line<'static>> {
        let line = text(self.diff, row);
        let bytes = bytes.unwrap_or(0..line.len());
        let note = if bytes.end == line.len() && !line.ends_with('\n') {
            "  (no final newline)"
        } else {
            ""
        };
        let end = Span::styled(note, self.painter.context.quiet);
        let mut part = LinePart {
            numbers,
            end,
            ..LinePart::new(self.diff.rows[row], bytes)
        };
        if let Some(hunk) = self.selection.hunk_of(row) {
            part.counterpart =
                counterpart(&self.selection.hunks[hunk], row).map(|other| text(self.diff, other));
            part.left_out = !self.selection.taken[hunk];
        }
        self.painter.rows(part, width)
    }

    fn pair(&self, left: Option<usize>, right: Option<usize>, width: usize) -> Vec<Line<'static>> {
        let half = width.saturating_sub(1) / 2;
        let side = |row: Option<usize>, numbers| {
            row.map(|row| self.line(row, None, numbers, half))
                .unwrap_or_default()
        };
        let mut left = side(left, Numbers::Old);
        let mut right = side(right, Numbers::New);
        let height = left.len().max(right.len());
        left.resize(height, Line::default());
        right.resize(height, Line::default());
        for (left, right) in left.iter_mut().zip(right) {
            pad(left, half, Default::default());
            left.push_span(Span::styled("│", self.painter.context.quiet));
            left.extend(right);
        }
        left
    }
}

/// Pairs the nth removed row of a hunk with its nth added row, and the other way round.
fn counterpart(hunk: &Hunk, row: usize) -> Option<usize> {
    let removed = hunk.old.len();
    let offset = row - hunk.rows.start;
    if offset < removed {
        if offset < hunk.new.len() {
            Some(row + removed)
        } else {
            None
        }
    } else if offset - removed < removed {
        Some(row - removed)
    } else {
        None
    }
}

impl Items for ReviewPainter<'_> {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let width = width.saturating_sub(1);
        let (mut rows, row) = match &self.items[index] {
            Item::Unchanged(lines) => (self.painter.gap(count(*lines, "unchanged line")), None),
            Item::Line { row, bytes } => (
                self.line(*row, Some(bytes.clone()), Numbers::Both, width),
                Some(*row),
            ),
            Item::Pair { left, right } => (self.pair(*left, *right, width), left.or(*right)),
        };
        let hunk = row.and_then(|row| self.selection.hunk_of(row));
        let is_current = hunk == Some(self.selection.current) && self.selection.has_several();
        let is_selected = self.cursor == Some(index);
        let mark = if is_selected {
            "›"
        } else if hunk.is_some_and(|hunk| !self.selection.taken[hunk]) {
            "✗"
        } else if is_current {
            "▌"
        } else {
            " "
        };
        let mark = Span::styled(
            mark,
            if is_current || is_selected {
                self.painter.context.accent
            } else {
                self.painter.context.quiet
            },
        );
        for row in &mut rows {
            if is_selected && let Some(numbers) = row.spans.first_mut() {
                numbers.style = self.painter.context.selected;
            }
            row.spans.insert(0, mark.clone());
        }
        for (_, comment) in self
            .comments
            .iter()
            .filter(|(row, _)| self.items[index].shows(**row))
        {
            let style = self.painter.context.user;
            for line in comment.lines() {
                rows.extend(hang(
                    Span::styled("  ┃ ", style),
                    &[Span::styled(line, style)],
                    width,
                    Breaks::Words,
                ));
            }
        }
        rows
    }
}
