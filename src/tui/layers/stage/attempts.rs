//! Holds what a review knows of the other attempts, and paints their table.

use std::collections::BTreeMap;
use std::sync::Arc;

use ratatui::text::{Line, Span};

use super::comments::Comments;
use crate::attempts::{Row, Table};
use crate::check::Verdict;
use crate::conversation::StageId;
use crate::session::Progress;
use crate::tui::components::transcript::Direction;
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::{Breaks, clip, wrap};

/// The attempts of a review. An ordinary review has none.
#[derive(Default)]
pub struct Attempts {
    pub table: Option<Arc<Table>>,
    shown: StageId,
    shown_before: Option<StageId>,
    /// The user has written these on attempts that are not shown now.
    comments: BTreeMap<StageId, Comments>,
}

impl Attempts {
    pub fn new(table: Option<Arc<Table>>, shown: StageId) -> Self {
        Self {
            table,
            shown,
            ..Self::default()
        }
    }

    /// Follows the review to this stage. The comments on the one that is left change places with its own.
    pub fn show(&mut self, table: Option<Arc<Table>>, stage: StageId, comments: &mut Comments) {
        self.table = table;
        if stage != self.shown {
            let own = self.comments.remove(&stage).unwrap_or_default();
            self.comments
                .insert(self.shown, std::mem::replace(comments, own));
            self.shown_before = Some(std::mem::replace(&mut self.shown, stage));
        }
    }

    pub fn has_comments(&self) -> bool {
        self.comments.values().any(Comments::has_own)
    }

    /// The user's comments on each of the other attempts, as text.
    pub fn take_comments(&mut self) -> Vec<String> {
        let mut texts = Vec::new();
        for (stage, comments) in std::mem::take(&mut self.comments) {
            let row = self.table.as_ref().and_then(|table| table.row_of(stage));
            if comments.has_own() {
                texts.push(format!(
                    "On attempt {}:\n{}",
                    row.map_or(0, |row| row.number),
                    comments.for_composer("")
                ));
            }
        }
        texts
    }

    /// The number of the nearest other attempt that has anything to review.
    pub fn neighbour(&self, direction: Direction) -> Option<usize> {
        let rows = &self.table.as_ref()?.rows;
        let (before, from) = rows.split_at(rows.iter().position(|row| row.stage == self.shown)?);
        let mut others = from
            .iter()
            .skip(1)
            .chain(before)
            .filter(|row| row.files > 0);
        let found = match direction {
            Direction::Forwards => others.next(),
            Direction::Backwards => others.next_back(),
        };
        Some(found?.number)
    }

    /// The number of the attempt that was shown before this one, or else of the best other.
    pub fn to_compare_with(&self) -> Option<usize> {
        let table = self.table.as_ref()?;
        let best_other = || {
            table
                .ranked()
                .into_iter()
                .find(|row| row.stage != self.shown)
        };
        let before = self.shown_before.and_then(|stage| table.row_of(stage));
        Some(before.or_else(best_other)?.number)
    }

    /// The shown attempt's row is always among them. Then come the reason for the order, and the others.
    pub fn rows(&self, width: usize, height: usize, theme: &Theme) -> Vec<Line<'static>> {
        let Some(table) = &self.table else {
            return Vec::new();
        };
        let why = [Span::styled(table.why_best(), theme.heading)];
        let mut rows = wrap(&why, width, Breaks::Words);
        if rows.len() + table.rows.len() > height {
            rows = Vec::from_iter((height > 1).then(|| clip(&why, width)));
        }
        let room = height.max(1) - rows.len();
        let shown = table
            .rows
            .iter()
            .position(|row| row.stage == self.shown)
            .unwrap_or(0);
        let first = shown
            .saturating_sub(room / 2)
            .min(table.rows.len().saturating_sub(room));
        for (row, cells) in table
            .rows
            .iter()
            .zip(table.columns())
            .skip(first)
            .take(room)
        {
            rows.push(clip(&self.spans_of(row, cells, theme), width));
        }
        rows
    }

    fn spans_of(&self, row: &Row, cells: [String; 6], theme: &Theme) -> Vec<Span<'static>> {
        let (mark, style) = if row.stage == self.shown {
            ('›', theme.accent.patch(theme.strong))
        } else {
            (' ', Default::default())
        };
        let of_outcome = match (&row.progress, row.present_verdict()) {
            (Progress::Failed(_), _) | (_, Verdict::Failed) => theme.error,
            _ if !row.has_changed => theme.quiet,
            (_, Verdict::Passed) => theme.good,
            _ => theme.warning,
        };
        let [outcome, problems, rest @ ..] = cells;
        vec![
            Span::styled(format!("{mark}{}", row.number), style),
            Span::styled(outcome, of_outcome),
            Span::styled(problems, theme.warning),
            Span::styled(
                rest.concat(),
                if row.stage == self.shown {
                    Default::default()
                } else {
                    theme.quiet
                },
            ),
        ]
    }
}
