//! Paints a stage's review: the verdict, the files, the selected diff and the keys.

use ratatui::text::{Line, Span};

use super::checks::ReviewChecks;
use super::comments::Comments;
use super::controls::{Act, Control};
use super::files::Files;
use super::verdict;
use crate::text::count;
use crate::text::diff::Counts;
use crate::tui::components::diff::error_rows;
use crate::tui::render::theme::{RenderContext, Theme};
use crate::tui::render::wrap::{Breaks, clip, key_rows, spread, wrap};

const MIN_WIDTH: usize = 24;
/// A diff needs its header, a line, and the row that says how much more there is.
const MIN_DIFF_ROWS: usize = 3;
/// With this many rows to spare, rules set the diff apart.
const SPARE_FOR_RULES: usize = 16;

/// What one frame of the review is painted from.
pub struct Painter<'a> {
    pub files: &'a mut Files,
    pub answer: &'a str,
    pub comments: &'a Comments,
    pub checks: &'a ReviewChecks,
    pub controls: &'a [Control],
    pub is_armed: bool,
    pub width: usize,
    pub context: &'a RenderContext<'a>,
}

impl Painter<'_> {
    /// Returns `None` if there is no room for the warnings, the keys that answer and some of the
    /// diff.
    pub fn rows(&mut self, height: usize) -> Option<Vec<Line<'static>>> {
        let warnings = self.warning_rows();
        let answers = self.answer_keys();
        // The verdict, the title and one file always show.
        let spare = height.checked_sub(3 + warnings.len() + MIN_DIFF_ROWS + answers.len())?;
        if self.width < MIN_WIDTH {
            return None;
        }
        let mut other_keys = self.other_keys();
        other_keys.truncate(spare / 5);
        let mut rule = Vec::new();
        if spare >= SPARE_FOR_RULES {
            rule.push(Line::styled("─".repeat(self.width), self.context.quiet));
        }
        let mut notes = rule.clone();
        notes.extend(note_rows(
            &self.files.staged.notes,
            spare / 7,
            self.width,
            self.context,
        ));

        let mut rows = verdict::rows(
            &self.checks.state(),
            self.width,
            1 + spare / 4,
            self.context,
        );
        rows.extend(self.answer_rows(spare / 6));
        rows.push(self.title());
        rows.extend(self.list_rows(1 + spare / 5));
        rows.extend(rule);
        rows.extend(warnings);
        if let Some(file) = self.files.selected() {
            rows.extend(error_rows(
                &file.errors,
                self.width,
                spare / 8,
                self.context,
            ));
        }
        let end_of_diff = height - notes.len() - answers.len() - other_keys.len();
        rows.truncate(end_of_diff - MIN_DIFF_ROWS);
        rows.extend(self.diff_rows(end_of_diff - rows.len()));
        rows.resize(end_of_diff, Line::default());
        rows.extend([notes, answers, other_keys].concat());
        Some(rows)
    }

    fn answer_rows(&self, height: usize) -> Vec<Line<'static>> {
        if self.answer.is_empty() {
            return Vec::new();
        }
        let mut rows = wrap(&[self.answer.into()], self.width - 1, Breaks::Words);
        if rows.len() > height {
            rows.truncate(height);
            if let Some(last) = rows.last_mut() {
                last.push_span("…");
            }
        }
        rows
    }

    fn title(&self) -> Line<'static> {
        let shown = self.files.shown();
        let files = count(shown.file_count(), "file");
        let counts: Counts = (0..shown.file_count())
            .filter_map(|index| shown.counts(index))
            .sum();
        let title = match (self.files.shows_only_newer(), self.files.staged.is_copy) {
            (true, _) => format!("Since the last review: {files}"),
            (false, true) => format!("Staged in a copy: {files}, {counts}"),
            (false, false) => format!("Staged: {files}, {counts}"),
        };
        let place = match shown.file_count() {
            0 | 1 => String::new(),
            files => format!("file {} of {files}", shown.selected() + 1),
        };
        spread(
            &[Span::styled(title, self.context.heading)],
            &[Span::styled(place, self.context.quiet)],
            self.width,
        )
    }

    fn list_rows(&self, height: usize) -> Vec<Line<'static>> {
        let shown = self.files.shown();
        let last_top = shown.file_count().saturating_sub(height);
        let top = shown.selected().saturating_sub(height / 2).min(last_top);
        (top..top + height)
            .filter_map(|index| self.list_row(index))
            .collect()
    }

    fn list_row(&self, index: usize) -> Option<Line<'static>> {
        let theme = self.context;
        let file = self.files.shown().file(index)?;
        let staged = self.files.staged_file(index);
        let is_selected = index == self.files.shown().selected();
        let taken = match staged {
            None => "",
            Some(_) if self.files.is_taken_in_part(index) => "[~] ",
            Some(_) if self.files.is_taken(index) => "[x] ",
            Some(_) => "[ ] ",
        };
        let mut spans = vec![
            Span::styled(if is_selected { "› " } else { "  " }, theme.accent),
            Span::styled(taken, theme.quiet),
            Span::styled(
                &file.path,
                if is_selected {
                    theme.accent
                } else {
                    Default::default()
                },
            ),
        ];
        match staged {
            Some(staged) if staged.is_conflict => {
                spans.push(Span::styled("  conflict", theme.error))
            }
            Some(staged) if !staged.cautions.is_empty() => {
                spans.push(Span::styled("  caution", theme.warning))
            }
            _ => {}
        }
        for finding in self
            .checks
            .report()
            .iter()
            .flat_map(|report| &report.findings)
        {
            let old_name = staged.and_then(|staged| staged.change.renamed_from.as_ref());
            let is_about = |path: &String| {
                *path == file.path || old_name.is_some_and(|old| old.shown() == path)
            };
            if finding.paths.iter().any(is_about) {
                spans.push(Span::styled(
                    format!("  {}", finding.label()),
                    theme.warning,
                ));
            }
        }
        if let Some(counts) = self.files.shown().counts(index)
            && counts != Counts::default()
        {
            spans.push(Span::styled(format!("  +{}", counts.added), theme.good));
            spans.push(Span::styled(format!(" -{}", counts.removed), theme.error));
        }
        if let Some(errors @ 1..) = staged.map(|staged| staged.errors.len()) {
            spans.push(Span::styled(
                format!("  {}", count(errors, "error")),
                theme.error,
            ));
        }
        if !file.label.is_empty() {
            spans.push(Span::styled(format!("  {}", file.label), theme.quiet));
        }
        if let comments @ 1.. = self.comments.on_file(&file.path) {
            spans.push(Span::styled(
                format!("  {}", count(comments, "comment")),
                theme.user,
            ));
        }
        Some(clip(&spans, self.width))
    }

    fn warning_rows(&self) -> Vec<Line<'static>> {
        let mut rows = Vec::new();
        for warning in self
            .files
            .selected()
            .map(|file| file.warnings())
            .unwrap_or_default()
        {
            rows.extend(wrap(
                &[Span::styled(
                    format!("! Careful: {warning}."),
                    self.context.warning,
                )],
                self.width,
                Breaks::Words,
            ));
        }
        rows
    }

    fn diff_rows(&mut self, height: usize) -> Vec<Line<'static>> {
        let theme = self.context;
        let shown = self.files.shown();
        let counts = shown.counts(shown.selected()).unwrap_or_default();
        let remark = match shown.file(shown.selected()) {
            None => "Nothing has changed since the last review.".to_owned(),
            Some(file) if self.files.is_folded() => {
                format!("{} is generated, so it is folded.", file.path)
            }
            Some(file) if !file.label.is_empty() && counts == Counts::default() => {
                format!("{}: {}.", file.path, file.label)
            }
            Some(_) => return self.files.shown_mut().file_rows(self.width, height, theme),
        };
        let mut rows = vec![Line::default()];
        rows.extend(wrap(
            &[Span::styled(remark, theme.quiet)],
            self.width,
            Breaks::Words,
        ));
        rows
    }

    /// The keys that answer turn bold when they arm.
    fn answer_keys(&self) -> Vec<Line<'static>> {
        let theme = self.context;
        let can_apply = self
            .controls
            .iter()
            .any(|control| control.act == Act::Apply);
        let asks = match (self.checks.is_apply_asked, self.checks.report()) {
            _ if !can_apply => "Approve: no file is taken.",
            (true, Some(_)) => "Approve, though the checks fail?",
            (true, None) => "Approved, and applies if the checks pass.",
            (false, _) => "Approve?",
        };
        let style = if self.is_armed {
            theme.accent.patch(theme.strong)
        } else {
            theme.quiet
        };
        let asks = Span::styled(asks, theme.strong);
        key_rows(asks, self.keys(true), style, Default::default(), self.width)
    }

    fn other_keys(&self) -> Vec<Line<'static>> {
        let theme = self.context;
        key_rows(
            Span::default(),
            self.keys(false),
            theme.accent,
            theme.quiet,
            self.width,
        )
    }

    fn keys(&self, that_answer: bool) -> impl Iterator<Item = (String, String)> {
        let controls = self
            .controls
            .iter()
            .filter(move |control| control.act.answers() == that_answer);
        controls.map(|control| match control.key {
            ' ' => ("space".into(), control.label.clone()),
            key => (key.to_string(), control.label.clone()),
        })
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
