//! Implements the one review of changed files: a list of them, and the diff of the selected one.

use std::sync::Arc;

use ratatui::text::{Line, Span};

use super::review::Review;
use crate::agent::{Amendment, AmendmentKind};
use crate::effect::FileDiff;
use crate::text::diff::{Counts, Diff};
use crate::text::lines::Lines;
use crate::tui::render::theme::{RenderContext, Theme};
use crate::tui::render::viewport::Scroll;
use crate::tui::render::wrap::{Breaks, clip, wrap};

const MAX_LISTED: usize = 5;

/// Files under review, for a question, a stage and `/diff` alike.
pub struct ChangeReview {
    files: Vec<ReviewedFile>,
    selected: usize,
    /// Each diff has a selected line.
    has_cursor: bool,
}

/// Which hunks of each file are taken. A file that has not been shown has `None`.
pub struct TakenHunks(Vec<Option<Vec<bool>>>);

/// One file of a review.
struct ReviewedFile {
    proposed: FileDiff,
    /// This is made when the file is first selected. A file that is not text never has one.
    review: Option<Review>,
    is_edited: bool,
}

impl ChangeReview {
    pub fn new(files: Vec<FileDiff>) -> Self {
        Self::open(files, false)
    }

    pub fn with_cursor(files: Vec<FileDiff>) -> Self {
        Self::open(files, true)
    }

    fn open(files: Vec<FileDiff>, has_cursor: bool) -> Self {
        let files = files
            .into_iter()
            .map(|proposed| ReviewedFile {
                proposed,
                review: None,
                is_edited: false,
            })
            .collect();
        let mut review = Self {
            files,
            selected: 0,
            has_cursor,
        };
        review.select(0);
        review
    }

    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    pub fn file(&self, index: usize) -> Option<&FileDiff> {
        Some(&self.files.get(index)?.proposed)
    }

    /// A text file's added and removed lines, with the user's own edit.
    pub fn counts(&self, index: usize) -> Option<Counts> {
        Some(self.files.get(index)?.current_diff()?.counts())
    }

    /// Selects the next line or path that has this text, which is in lower case. After the last
    /// file it goes on from the first. Returns whether there is any.
    pub fn search(&mut self, sought: &str) -> bool {
        let has = |text: &str| !sought.is_empty() && text.to_lowercase().contains(sought);
        let after_cursor = self
            .diff()
            .and_then(Review::cursor_row)
            .map_or(0, |row| row + 1);
        for step in 0..=self.files.len() {
            let index = (self.selected + step) % self.files.len().max(1);
            let Some(file) = self.files.get(index) else {
                break;
            };
            let diff = file.current_diff();
            let first = if step == 0 { after_cursor } else { 0 };
            let row = diff.and_then(|diff| {
                (first..diff.rows.len()).find(|&row| has(diff.rows[row].text(&diff.old, &diff.new)))
            });
            if row.is_some() || (step > 0 && has(&file.proposed.path)) {
                self.select(index);
                if let (Some(row), Some(review)) = (row, self.diff_mut()) {
                    review.select_row(row);
                }
                return true;
            }
        }
        false
    }

    pub fn selected(&self) -> usize {
        self.selected
    }

    pub fn select_next(&mut self) {
        self.select(self.selected + 1);
    }

    pub fn select_previous(&mut self) {
        self.select((self.selected + self.files.len()).saturating_sub(1));
    }

    pub fn select(&mut self, index: usize) {
        self.selected = index % self.files.len().max(1);
        if let Some(ReviewedFile {
            proposed,
            review: review @ None,
            ..
        }) = self.files.get_mut(self.selected)
            && let Some(diff) = &proposed.diff
        {
            *review = Some(new_review(
                &proposed.path,
                Arc::clone(diff),
                self.has_cursor,
            ));
        }
    }

    /// The selected file's diff, if it is text.
    pub fn diff(&self) -> Option<&Review> {
        self.files.get(self.selected)?.review.as_ref()
    }

    pub fn diff_mut(&mut self) -> Option<&mut Review> {
        self.files.get_mut(self.selected)?.review.as_mut()
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        if let Some(diff) = self.diff_mut() {
            diff.scroll(scroll);
        }
    }

    pub fn replace_file(&mut self, index: usize, proposed: FileDiff) {
        self.files[index] = ReviewedFile {
            proposed,
            review: None,
            is_edited: false,
        };
        self.select(self.selected);
    }

    /// Shows the user's own text in the place of the selected file's.
    pub fn replace_text(&mut self, text: String) {
        if let Some(ReviewedFile {
            review: Some(review),
            is_edited,
            ..
        }) = self.files.get_mut(self.selected)
            && review.result() != text
        {
            let diff = Diff::new(Arc::clone(&review.diff().old), Arc::new(Lines::new(text)));
            *review = new_review(review.path(), Arc::new(diff), self.has_cursor);
            *is_edited = true;
        }
    }

    pub fn taken_hunks(&self) -> TakenHunks {
        let of_file = |file: &ReviewedFile| file.review.as_ref().map(Review::taken);
        TakenHunks(self.files.iter().map(of_file).collect())
    }

    /// No file's text may have been replaced since then.
    pub fn go_back_to(&mut self, earlier: TakenHunks) {
        for (file, taken) in self.files.iter_mut().zip(earlier.0) {
            if let Some(review) = &mut file.review {
                review.set_taken(taken);
            }
        }
    }

    /// Whether the user has edited any file or left out any hunk.
    pub fn is_amended(&self) -> bool {
        self.files
            .iter()
            .any(|file| file.amendment_kind().is_some())
    }

    pub fn amendments(&self) -> Vec<Amendment> {
        let mut amendments = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            if let (Some(kind), Some(review)) = (file.amendment_kind(), &file.review) {
                amendments.push(Amendment {
                    file: index,
                    text: Arc::new(Lines::new(review.result())),
                    kind,
                });
            }
        }
        amendments
    }

    /// What the user has changed in an editor, as patches of what was proposed.
    pub fn edits_as_patch(&self) -> String {
        const MAX_PATCH_BYTES: usize = 10_000;
        let mut patch = String::new();
        for file in self.files.iter().filter(|file| file.is_edited) {
            if let (Some(proposed), Some(review)) = (&file.proposed.diff, &file.review) {
                let edited = Arc::new(Lines::new(review.result()));
                patch += &Diff::new(Arc::clone(&proposed.new), edited).patch(1, MAX_PATCH_BYTES);
            }
        }
        patch
    }

    /// Lists the files around the selected one. A single file needs no list.
    pub fn list_rows(&self, width: usize, height: usize, theme: &Theme) -> Vec<Line<'static>> {
        if self.files.len() < 2 {
            return Vec::new();
        }
        let shown = height.min(MAX_LISTED);
        let first = (self.selected + 1).saturating_sub(shown);
        let mut rows = Vec::new();
        for (index, file) in self.files.iter().enumerate().skip(first).take(shown) {
            let FileDiff { path, label, .. } = &file.proposed;
            let counts = file
                .current_diff()
                .map(|diff| format!("  {}", diff.counts()))
                .unwrap_or_default();
            let (mark, style) = if index == self.selected {
                ("›", theme.accent)
            } else {
                (" ", theme.quiet)
            };
            let row = format!(
                "{mark} {}/{} {path}{counts}  {label}",
                index + 1,
                self.files.len()
            );
            rows.push(clip(&[Span::styled(row.trim_end(), style)], width));
        }
        rows
    }

    /// Shows the selected file in at most `height` rows.
    pub fn file_rows(
        &mut self,
        width: usize,
        height: usize,
        context: &RenderContext<'_>,
    ) -> Vec<Line<'static>> {
        let Some(file) = self.files.get_mut(self.selected) else {
            return Vec::new();
        };
        let FileDiff { path, label, .. } = &file.proposed;
        if let Some(review) = &mut file.review {
            return review.rows(
                if file.is_edited {
                    "edited by you"
                } else {
                    label
                },
                width,
                height,
                context,
            );
        }
        let header = [
            Span::styled(path, context.strong),
            Span::styled(format!("  {label}"), context.quiet),
        ];
        wrap(&header, width, Breaks::Code)
            .into_iter()
            .take(height)
            .collect()
    }
}

fn new_review(path: &str, diff: Arc<Diff>, has_cursor: bool) -> Review {
    let mut review = Review::new(path, diff);
    if has_cursor {
        review.add_cursor();
    }
    review
}

impl ReviewedFile {
    /// The proposed diff, or the one that the user's edit has made of it.
    fn current_diff(&self) -> Option<&Diff> {
        match &self.review {
            Some(review) => Some(review.diff()),
            None => self.proposed.diff.as_deref(),
        }
    }

    fn amendment_kind(&self) -> Option<AmendmentKind> {
        let (taken, hunks) = self.review.as_ref()?.share();
        if self.is_edited {
            Some(AmendmentKind::Edited)
        } else if taken < hunks {
            Some(AmendmentKind::HunksLeftOut)
        } else {
            None
        }
    }
}
