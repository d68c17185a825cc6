//! A whole diff to move about in, and to take hunks out of.

use std::ops::Range;
use std::sync::Arc;

use ratatui::text::{Line, Span};

use super::paint::{Colours, LinePart, Numbers, Painter, SEGMENT, header};
use crate::text::diff::{Counts, Diff, Hunk};
use crate::text::{count, segments};
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::{Items, Scroll, Viewport};
use crate::tui::render::wrap::{Breaks, hidden_lines, pad, wrap};

const CONTEXT: usize = 3;

enum Item {
    /// A row of the diff, and the bytes of its line that this item shows.
    Line(usize, Range<usize>),
    /// The rows on the left and on the right.
    Pair([Option<usize>; 2]),
    Unchanged(usize),
}

pub struct Review {
    path: String,
    diff: Arc<Diff>,
    hunks: Vec<Hunk>,
    taken: Vec<bool>,
    current: usize,
    side_by_side: bool,
    unfolded: bool,
    pub full_screen: bool,
    items: Vec<Item>,
    /// The first item of each hunk.
    starts: Vec<usize>,
    colours: Colours,
    viewport: Viewport,
}

impl Review {
    pub fn new(path: &str, diff: Arc<Diff>) -> Self {
        let (hunks, colours, viewport) = (diff.hunks(), Colours::new(path), Viewport::at_start());

        let taken = vec![true; hunks.len()];
        let mut review = Self {
            path: path.into(),
            diff,
            hunks,
            taken,
            current: 0,
            side_by_side: false,
            unfolded: false,
            full_screen: false,
            items: Vec::new(),
            starts: Vec::new(),
            colours,
            viewport,
        };
        review.arrange();
        review
    }

    fn arrange(&mut self) {
        (self.items, self.starts) = Default::default();
        let mut done = 0;
        for index in 0..self.hunks.len() {
            let Hunk { rows, old, new } = self.hunks[index].clone();
            self.add_unchanged(done..rows.start);
            self.starts.push(self.items.len());
            if self.side_by_side && self.are_short(rows.clone()) {
                let pair = |n| {
                    Item::Pair([
                        (n < old.len()).then_some(rows.start + n),
                        (n < new.len()).then_some(rows.start + old.len() + n),
                    ])
                };
                self.items.extend((0..old.len().max(new.len())).map(pair));
            } else {
                self.add_lines(rows.clone(), false);
            }
            done = rows.end;
        }
        self.add_unchanged(done..self.diff.rows.len());
    }

    fn text(&self, row: usize) -> &str {
        self.diff.rows[row].text(&self.diff.old, &self.diff.new)
    }

    fn are_short(&self, mut rows: Range<usize>) -> bool {
        rows.all(|row| self.text(row).len() <= SEGMENT)
    }

    fn add_lines(&mut self, rows: Range<usize>, paired: bool) {
        for row in rows {
            match self.diff.rows[row].text(&self.diff.old, &self.diff.new) {
                text if paired && text.len() <= SEGMENT => self.items.push(Item::Pair([Some(row); 2])),
                text => self.items.extend(segments(text, SEGMENT).map(|bytes| Item::Line(row, bytes))),
            }
        }
    }

    fn add_unchanged(&mut self, rows: Range<usize>) {
        let [lead, trail] =
            [rows.start == 0, rows.end == self.diff.rows.len()].map(|at_edge| if at_edge { 0 } else { CONTEXT });
        if self.unfolded || rows.len() <= lead + trail + 1 {
            return self.add_lines(rows, self.side_by_side);
        }
        self.add_lines(rows.start..rows.start + lead, self.side_by_side);
        self.items.push(Item::Unchanged(rows.len() - lead - trail));
        self.add_lines(rows.end - trail..rows.end, self.side_by_side);
    }

    /// The keys that only change the view, with their labels.
    pub fn keys(&self) -> Vec<(char, &'static str)> {
        let jumps = (self.hunks.len() > 1).then_some([('j', "next"), ('k', "previous")]).into_iter().flatten();
        let views = [
            ('v', if self.side_by_side { "unified" } else { "side by side" }),
            ('u', if self.unfolded { "fold" } else { "unfold" }),
        ];
        jumps.chain(views).collect()
    }

    pub fn press(&mut self, key: char) {
        match key {
            'j' => self.current = (self.current + 1).min(self.hunks.len().saturating_sub(1)),
            'k' => self.current = self.current.saturating_sub(1),
            'v' => self.side_by_side ^= true,
            'u' => self.unfolded ^= true,
            'f' => return self.full_screen ^= true,
            ' ' => {
                if let Some(taken) = self.taken.get_mut(self.current) {
                    *taken ^= true;
                }
            }
            _ => return,
        }
        if "vu".contains(key) {
            self.arrange();
        }
        self.viewport
            .scroll(Scroll::To(self.starts.get(self.current).map_or(0, |start| start.saturating_sub(CONTEXT + 1))));
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        self.viewport.scroll(scroll);
    }

    /// How many hunks are taken, of how many.
    pub fn share(&self) -> (usize, usize) {
        (self.taken.iter().filter(|taken| **taken).count(), self.hunks.len())
    }

    /// The file as it would be with the hunks that are taken.
    pub fn result(&self) -> String {
        self.diff.with_only(&self.hunks, &self.taken)
    }

    pub fn old(&self) -> &Arc<crate::text::lines::Lines> {
        &self.diff.old
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// A header, the diff, and a last row that says how much is out of view.
    pub fn rows(
        &mut self,
        state: &str,
        width: usize,
        height: usize,
        context: &RenderContext<'_>,
    ) -> Vec<Line<'static>> {
        let taken = || self.hunks.iter().zip(&self.taken).filter(|(_, taken)| **taken).map(|(hunk, _)| hunk);
        let counts = Counts {
            added: taken().map(|hunk| hunk.new.len()).sum(),
            removed: taken().map(|hunk| hunk.old.len()).sum(),
        };
        let place = if self.hunks.len() > 1 {
            format!("  hunk {} of {}", self.current + 1, self.hunks.len())
        } else {
            String::new()
        };
        let mut rows = vec![header(
            &self.path,
            counts,
            Span::styled(format!("{place}  {state}").trim_end(), context.quiet),
            width,
            context,
        )];
        if !rows[0].to_string().contains(&self.path) {
            rows.extend(
                wrap(&[Span::styled(&self.path, context.strong)], width, Breaks::Code).into_iter().take(height / 3),
            );
        }
        if self.hunks.is_empty() {
            rows.push(Line::styled(
                "The text is the same. Only its line ends, its encoding or its mode may differ.",
                context.warning,
            ));
        }
        let mut viewport = std::mem::take(&mut self.viewport);
        let painter = Painter { old: &self.diff.old, new: &self.diff.new, colours: Some(&self.colours), context };
        let view = viewport.lay_out(&Reviewing { review: self, painter }, width, height.saturating_sub(rows.len() + 1));
        self.viewport = viewport;
        rows.extend(view.rows);
        rows.push(hidden_lines(view.items, self.items.len(), context.warning));
        rows.truncate(height);
        rows
    }

    fn hunk_of(&self, row: usize) -> Option<usize> {
        Some(self.hunks.partition_point(|hunk| hunk.rows.end <= row))
            .filter(|&at| self.hunks.get(at).is_some_and(|hunk| hunk.rows.contains(&row)))
    }
}

struct Reviewing<'a> {
    review: &'a Review,
    painter: Painter<'a>,
}

impl Reviewing<'_> {
    fn line(&self, row: usize, bytes: Option<Range<usize>>, numbers: Numbers, width: usize) -> Vec<Line<'static>> {
        let (review, text, hunk) = (self.review, self.review.text(row), self.review.hunk_of(row));
        let counterpart = hunk.map(|hunk| &review.hunks[hunk]).and_then(|Hunk { rows, old, .. }| {
            let other = if row - rows.start < old.len() { row + old.len() } else { row - old.len() };
            (other < rows.end && (other > row || other < rows.start + old.len()) && other != row)
                .then(|| review.text(other))
        });
        let bytes = bytes.unwrap_or(0..text.len());
        let end = Span::styled(
            if bytes.end == text.len() && !text.ends_with('\n') { "  (no final newline)" } else { "" },
            self.painter.context.quiet,
        );
        let left_out = hunk.is_some_and(|hunk| !review.taken[hunk]);
        self.painter.rows(
            LinePart { counterpart, numbers, left_out, end, ..LinePart::new(review.diff.rows[row], bytes) },
            width,
        )
    }

    fn pair(&self, [left, right]: [Option<usize>; 2], width: usize) -> Vec<Line<'static>> {
        let half = width.saturating_sub(1) / 2;
        let side = |row: Option<usize>, numbers| row.map(|row| self.line(row, None, numbers, half)).unwrap_or_default();
        let (mut left, mut right) = (side(left, Numbers::Old), side(right, Numbers::New));
        let height = left.len().max(right.len());
        for side in [&mut left, &mut right] {
            side.resize(height, Line::default());
        }
        for (left, right) in left.iter_mut().zip(right) {
            pad(left, half, Default::default());
            left.extend(std::iter::once(Span::styled("│", self.painter.context.quiet)).chain(right));
        }
        left
    }
}

impl Items for Reviewing<'_> {
    fn count(&self) -> usize {
        self.review.items.len()
    }

    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let (review, width) = (self.review, width.saturating_sub(1));
        let (mut rows, row) = match &review.items[index] {
            Item::Unchanged(lines) => (self.painter.gap(count(*lines, "unchanged line")), None),
            Item::Line(row, bytes) => (self.line(*row, Some(bytes.clone()), Numbers::Both, width), Some(*row)),
            Item::Pair(rows) => (self.pair(*rows, width), rows[0].or(rows[1])),
        };
        let hunk = row.and_then(|row| review.hunk_of(row));
        let is_current = hunk == Some(review.current) && review.hunks.len() > 1;
        let mark = if hunk.is_some_and(|hunk| !review.taken[hunk]) {
            "✗"
        } else if is_current {
            "▌"
        } else {
            " "
        };
        let mark =
            Span::styled(mark, if is_current { self.painter.context.accent } else { self.painter.context.quiet });
        for row in &mut rows {
            row.spans.insert(0, mark.clone());
        }
        rows
    }
}
