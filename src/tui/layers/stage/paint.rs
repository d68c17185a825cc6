//! Lays a stage's review out: the attempts, the verdict, the tree, the selected diff and the keys.

use ratatui::text::{Line, Span};

use super::controls::Controls;
use super::state::ReviewState;
use super::{key_rows, tree_rows, verdict};
use crate::text::diff::Counts;
use crate::text::{count, head};
use crate::tui::components::diff::error_rows;
use crate::tui::components::transcript::markdown_rows;
use crate::tui::layers::Panel;
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::{Breaks, clip, hang, spread, wrap};

const MIN_WIDTH: usize = 24;
/// A diff needs its header, a line, and the row that says how much more there is.
const MIN_DIFF_ROWS: usize = 3;
/// With this many rows to spare, rules set the diff apart, and the keys may take several.
const ROOMY: usize = 18;
const MORE_KEY_ROWS: usize = 2;
const ANSWER_BYTES: usize = 2000;

/// Where the parts were in the last frame, which is what a click goes by.
#[derive(Default)]
pub struct Places {
    /// The first of the tree's visible rows that is in view.
    pub tree_top: usize,
    /// The tree is scrolled to its selection only when that is no longer this row.
    followed: Option<usize>,
    first_tree_row: usize,
    tree_rows: Vec<usize>,
    first_diff_row: usize,
}

impl Places {
    pub fn row_of_tree(&self, screen_row: usize) -> Option<usize> {
        self.tree_rows
            .get(screen_row.checked_sub(self.first_tree_row)?)
            .copied()
    }

    pub fn row_of_diff(&self, screen_row: usize) -> Option<usize> {
        screen_row.checked_sub(self.first_diff_row)
    }
}

/// What one frame of the review is painted from.
pub struct Painter<'a> {
    pub state: &'a mut ReviewState,
    pub places: &'a mut Places,
    pub answer: &'a str,
    pub controls: &'a Controls,
    pub is_armed: bool,
    pub panel: &'a Panel<'a>,
}

impl Painter<'_> {
    /// Returns `None` if there is no room for the warnings, the keys that answer and some of the diff.
    pub fn rows(&mut self) -> Option<Vec<Line<'static>>> {
        let Panel {
            width,
            height,
            context: theme,
            ..
        } = *self.panel;
        self.places.tree_rows.clear();
        let warnings = self.warning_rows();
        let keys =
            |more| key_rows::rows(self.state, self.controls, self.is_armed, more, self.panel);
        // The verdict, the title and one file always show.
        let spare = height.checked_sub(3 + warnings.len() + MIN_DIFF_ROWS + keys(0).len())?;
        if width < MIN_WIDTH {
            return None;
        }
        let mut rows = self.state.attempts.rows(width, spare * 2 / 5, theme);
        let spare = spare.checked_sub(rows.len())?;
        let is_roomy = spare >= ROOMY;
        let rule = is_roomy.then(|| Line::styled("─".repeat(width), theme.quiet));
        let staged = &self.state.files.staged;
        let mut bottom = Vec::from_iter(rule.clone());
        let jobs = staged.jobs.iter().take(spare.div_ceil(12));
        bottom.extend(jobs.map(|job| clip(&[Span::styled(job, theme.accent)], width)));
        bottom.extend(note_rows(&staged.notes, spare / 7, width, theme));
        bottom.extend(keys(if is_roomy { MORE_KEY_ROWS } else { 0 }));

        if !rows.is_empty() {
            rows.extend(rule.clone());
        }
        rows.extend(verdict::rows(
            &self.state.checks.state(),
            width,
            1 + spare / 4,
            theme,
        ));
        rows.extend(self.answer_rows(spare / 6));
        rows.push(self.title());
        let end_of_diff = height - bottom.len();
        let left = end_of_diff
            .saturating_sub(rows.len() + warnings.len() + MIN_DIFF_ROWS + rule.iter().len());
        self.places.first_tree_row = rows.len();
        rows.extend(self.tree_rows((1 + spare / 3).min(left).max(1)));
        rows.extend(rule);
        rows.extend(warnings);
        if let Some(file) = self.state.files.selected() {
            rows.extend(error_rows(&file.errors, width, spare / 8, theme));
        }
        let comment = self.state.mark_diff().unwrap_or_default();
        let comment = comment.lines().flat_map(|line| {
            hang(
                Span::styled("┃ ", theme.user),
                &[Span::styled(line, theme.user)],
                width,
                Breaks::Words,
            )
        });
        rows.extend(comment.take(spare / 3));
        rows.truncate(end_of_diff - MIN_DIFF_ROWS);
        self.places.first_diff_row = rows.len();
        rows.extend(self.diff_rows(end_of_diff - rows.len()));
        rows.resize(end_of_diff, Line::default());
        rows.extend(bottom);
        Some(rows)
    }

    /// The start of the model's answer, while the transcript is out of view.
    fn answer_rows(&self, height: usize) -> Vec<Line<'static>> {
        let Panel {
            width,
            context: theme,
            hides_transcript,
            ..
        } = *self.panel;
        if !hides_transcript {
            return Vec::new();
        }
        let mut rows = markdown_rows(head(self.answer, ANSWER_BYTES), width, theme);
        rows.retain(|row| row.width() > 0);
        if rows.len() > height {
            rows.truncate(height);
            if let Some(last) = rows.last_mut() {
                *last = spread(
                    &last.spans,
                    &[
                        Span::styled("m", theme.accent),
                        Span::styled(" more", theme.quiet),
                    ],
                    width,
                );
            }
        }
        rows
    }

    fn title(&self) -> Line<'static> {
        let (files, theme) = (&self.state.files, self.panel.context);
        let (shown, all) = (files.shown(), files.shown().diffs.file_count());
        let title = match (files.shows_only_newer(), files.staged.is_copy) {
            (true, _) => format!("Since the last review: {}", count(all, "file")),
            (false, true) => format!("Staged in a copy: {}", files.staged.summary()),
            (false, false) => format!("Staged: {}", files.staged.summary()),
        };
        let mut place = Vec::new();
        if all > 1 && !files.shows_only_newer() {
            place.push(format!("{} viewed", self.state.ticks.count_viewed(0..all)));
        }
        if let Some(file) = shown.tree.selected_file().filter(|_| all > 1) {
            place.push(format!("file {} of {all}", file + 1));
        }
        spread(
            &[Span::styled(title, theme.heading)],
            &[Span::styled(place.join(" · "), theme.quiet)],
            self.panel.width,
        )
    }

    fn tree_rows(&mut self, height: usize) -> Vec<Line<'static>> {
        let (tree, places) = (&self.state.files.shown().tree, &mut *self.places);
        let visible = tree.visible();
        if places.followed.replace(tree.selected()) != Some(tree.selected()) {
            let at = visible.partition_point(|&row| row < tree.selected());
            // A neighbour on each side shows where a key would lead.
            let margin = usize::from(height > 2);
            places.tree_top = places
                .tree_top
                .min(at.saturating_sub(margin))
                .max((at + margin + 1).saturating_sub(height));
        }
        places.tree_top = places.tree_top.min(visible.len().saturating_sub(height));
        places.tree_rows = visible
            .iter()
            .copied()
            .skip(places.tree_top)
            .take(height)
            .collect();
        let Panel {
            width,
            context: theme,
            ..
        } = *self.panel;
        let mut rows = Vec::from_iter(
            places
                .tree_rows
                .iter()
                .map(|&row| tree_rows::tree_row(self.state, row, width, theme)),
        );
        let (above, below) = (
            places.tree_top,
            visible.len() - places.tree_top - rows.len(),
        );
        for (index, arrow, hidden) in [(0, '↑', above), (rows.len().saturating_sub(1), '↓', below)]
        {
            if hidden > 0 {
                rows[index] = spread(
                    &rows[index].spans,
                    &[Span::styled(format!("{arrow} {hidden}"), theme.quiet)],
                    width,
                );
            }
        }
        rows
    }

    fn warning_rows(&self) -> Vec<Line<'static>> {
        let mut rows = Vec::new();
        for warning in self
            .state
            .files
            .selected()
            .map(|file| file.warnings())
            .unwrap_or_default()
        {
            let text = Span::styled(format!("! Careful: {warning}."), self.panel.context.warning);
            rows.extend(wrap(&[text], self.panel.width, Breaks::Words));
        }
        rows.extend(key_rows::for_conflict(
            self.state,
            self.controls,
            self.panel,
        ));
        rows
    }

    fn diff_rows(&mut self, height: usize) -> Vec<Line<'static>> {
        let Panel {
            width,
            context: theme,
            ..
        } = *self.panel;
        let shown = self.state.files.shown();
        let counts = shown
            .diffs
            .counts(shown.diffs.selected())
            .unwrap_or_default();
        let remark = match shown.diffs.file(shown.diffs.selected()) {
            None => "Nothing has changed since the last review.".to_owned(),
            Some(_) if shown.tree.selected_file().is_none() => {
                let mut rows = vec![Line::default()];
                rows.extend(tree_rows::folder_rows(self.state, width, height - 1, theme));
                return rows;
            }
            Some(file) if self.state.files.is_folded() => {
                format!("{} is generated, so it is folded.", file.path)
            }
            Some(file) if !file.label.is_empty() && counts == Counts::default() => {
                format!("{}: {}.", file.path, file.label)
            }
            Some(_) => return self.state.files.diffs_mut().file_rows(width, height, theme),
        };
        let mut rows = vec![Line::default()];
        rows.extend(wrap(
            &[Span::styled(remark, theme.quiet)],
            width,
            Breaks::Words,
        ));
        rows
    }
}

/// The last row says how many notes have found no room.
fn note_rows(notes: &[String], height: usize, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let warning = |text: String| [Span::styled(text, theme.warning)];
    let shown = notes.iter().take(height);
    let mut rows = Vec::from_iter(shown.map(|note| clip(&warning(format!("! {note}")), width)));
    if notes.len() > height
        && let Some(last) = rows.last_mut()
    {
        *last = spread(
            &last.spans,
            &warning(format!(" +{}", notes.len() - height)),
            width,
        );
    }
    rows
}
