//! Diffs as screen rows: one that is still streaming, and a whole one under review.

use std::ops::Range;
use std::sync::Arc;

use ratatui::text::{Line, Span};

use super::theme::Theme;
use super::viewport::Items;
use super::wrap::{Breaks, hang};
use crate::text::diff::{Diff, Kind, Row};
use crate::text::lines::Lines;
use crate::text::live_diff::LiveDiff;
use crate::text::{count, head, segments, span, tail};

const CONTEXT: usize = 3;
/// A longer line is laid out a segment at a time, so that a frame's cost has a bound.
const SEGMENT: usize = 2000;

struct Painter<'a> {
    theme: &'a Theme,
    digits: usize,
}

impl<'a> Painter<'a> {
    fn new(theme: &'a Theme, old: &Lines, new: &Lines) -> Self {
        Self { theme, digits: (old.count().max(new.count()).max(100).ilog10() + 1) as usize }
    }

    fn line(&self, row: Row, text: &str, end: Span<'_>, width: usize) -> Vec<Line<'static>> {
        let (sign, style) = match row.kind {
            Kind::Same => (" ", Default::default()),
            Kind::Removed => ("-", self.theme.removed),
            Kind::Added => ("+", self.theme.added),
        };
        let number =
            |absent: Kind, index: u32| if row.kind == absent { String::new() } else { (index + 1).to_string() };
        let (old, new, digits) = (number(Kind::Added, row.old), number(Kind::Removed, row.new), self.digits);
        let gutter = Span::styled(format!("{old:>digits$} {new:>digits$} "), self.theme.quiet);
        let spans = [Span::styled(text.strip_suffix('\n').unwrap_or(text), style), end];
        let mut rows = hang(gutter, &spans, width.saturating_sub(2), Breaks::Anywhere);
        rows.iter_mut().for_each(|row| row.spans.insert(1, Span::styled(format!("{sign} "), style)));
        rows
    }

    fn gap(&self, text: String) -> Vec<Line<'static>> {
        vec![Line::styled(format!("{:>width$} {text}", "···", width = 2 * self.digits + 3), self.theme.quiet)]
    }
}

/// The finished lines, then the line being written, then what is not reached.
pub struct Streaming<'a>(pub &'a LiveDiff, pub &'a Theme);

impl Items for Streaming<'_> {
    fn count(&self) -> usize {
        self.0.rows().len() + 1 + usize::from(self.0.not_reached() > 0)
    }

    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let (Self(diff, theme), (old, new)) = (self, self.0.sides());
        let painter = Painter::new(theme, old, new);
        if let Some(&row) = diff.rows().get(index) {
            let text = row.text(old, new);
            let more = Span::styled(if text.len() > SEGMENT { "…" } else { "" }, theme.quiet);
            return painter.line(row, head(text, SEGMENT), more, width);
        }
        if index > diff.rows().len() {
            return painter.gap(format!("{} not reached yet", count(diff.not_reached(), "line")));
        }
        let text = new.unfinished();
        let newest = tail(text, SEGMENT);
        painter.line(Row::new(Kind::Added, 0, new.finished()), newest, Span::styled("▌", theme.accent), width)
    }
}

enum Item {
    /// A row of the diff, and the bytes of its line that this item shows.
    Line(usize, Range<usize>),
    Unchanged(usize),
}

pub struct Review {
    pub diff: Arc<Diff>,
    items: Vec<Item>,
}

impl Review {
    pub fn new(diff: Arc<Diff>) -> Self {
        let (mut items, mut start) = (Vec::new(), 0);
        for run in diff.rows.chunk_by(|a, b| a.kind == b.kind) {
            let end = start + run.len();
            let (lead, trail) =
                (if start == 0 { 0 } else { CONTEXT }, if end == diff.rows.len() { 0 } else { CONTEXT });
            let folds = run[0].kind == Kind::Same && run.len() > lead + trail + 1;
            let folded = if folds { start + lead..end - trail } else { end..end };
            let lines = |rows: Range<usize>| {
                rows.flat_map(|row| {
                    segments(diff.rows[row].text(&diff.old, &diff.new), SEGMENT)
                        .map(move |bytes| Item::Line(row, bytes))
                })
            };
            items.extend(
                lines(start..folded.start)
                    .chain(folds.then_some(Item::Unchanged(folded.len())))
                    .chain(lines(folded.end..end)),
            );
            start = end;
        }
        Self { diff, items }
    }
}

pub struct Reviewing<'a>(pub &'a Review, pub &'a Theme);

impl Items for Reviewing<'_> {
    fn count(&self) -> usize {
        self.0.items.len()
    }

    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let Self(Review { diff, items }, theme) = self;
        let painter = Painter::new(theme, &diff.old, &diff.new);
        match &items[index] {
            Item::Unchanged(lines) => painter.gap(count(*lines, "unchanged line")),
            Item::Line(row, bytes) => {
                let text = diff.rows[*row].text(&diff.old, &diff.new);
                let end = if bytes.end == text.len() && !text.ends_with('\n') { "  (no final newline)" } else { "" };
                painter.line(diff.rows[*row], span(text, bytes.clone()), Span::styled(end, theme.quiet), width)
            }
        }
    }
}
