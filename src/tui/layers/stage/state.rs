//! Holds all that a stage's review shows, and keeps its parts in step with each other.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::attempts::Attempts;
use super::checks::ReviewChecks;
use super::comments::{Comments, Spot};
use super::files::Files;
use super::resolving::Resolving;
use super::ticks::Ticks;
use super::tree::Tree;
use crate::agent::{Resolution, Selection, StageChange, StageReview};
use crate::stage::{Choices, StagedChanges, StagedFile};
use crate::text::conflicts::{Side, is_marker};
use crate::tui::components::transcript::Direction;

/// What the keys of a review change, and what it is painted from.
pub struct ReviewState {
    pub files: Files,
    pub ticks: Ticks,
    pub comments: Comments,
    pub resolving: Resolving,
    pub checks: ReviewChecks,
    pub attempts: Attempts,
    last_jump: Option<Jump>,
}

/// A move to a comment. The cursor lands elsewhere if the comment's line has changed since.
struct Jump {
    comment: Spot,
    cursor: Option<Spot>,
}

impl ReviewState {
    /// The agent has to be sent the selection.
    pub fn new(review: StageReview) -> (Self, Selection) {
        let choices = review.staged.choices.clone();
        let (mut state, selection) = Self::with_choices(review, choices);
        let findings = &state.ticks.choices().findings;
        state
            .comments
            .set_findings(findings, &state.files.staged.files);
        let first = state.comments.after(None).next();
        match first {
            Some(spot)
                if !state
                    .files
                    .selected()
                    .is_some_and(|file| file.is_conflict()) =>
            {
                state.go_to(&spot)
            }
            _ => state.go_to_conflict(),
        }
        (state, selection)
    }

    fn with_choices(review: StageReview, choices: Choices) -> (Self, Selection) {
        review.staged.note_shown();
        let ticks = Ticks::new(Arc::clone(&review.staged), choices);
        let report = review.report_for(ticks.taken());
        let StageReview {
            staged, attempts, ..
        } = review;
        let (checks, selection) =
            ReviewChecks::new(Arc::clone(&staged), ticks.taken().to_vec(), report);
        let state = Self {
            attempts: Attempts::new(attempts, staged.stage),
            files: Files::new(staged),
            ticks,
            comments: Comments::default(),
            resolving: Resolving::default(),
            checks,
            last_jump: None,
        };
        (state, selection)
    }

    /// Shows other changes, with the same choices and comments if they are of the same attempt.
    /// Also returns the user's edits that have no place any more.
    pub fn refresh(&mut self, review: StageReview) -> (Selection, Vec<String>) {
        let is_same_stage = review.staged.stage == self.files.staged.stage;
        let choices = if is_same_stage {
            self.ticks.choices()
        } else {
            &review.staged.choices
        }
        .clone();
        let table = review.attempts.clone();
        let (new, selection) = Self::with_choices(review, choices);
        let earlier = std::mem::replace(self, new);
        let staged = Arc::clone(&self.files.staged);
        (self.comments, self.attempts) = (earlier.comments, earlier.attempts);
        self.attempts.show(table, staged.stage, &mut self.comments);
        self.comments
            .set_findings(&self.ticks.choices().findings, &staged.files);
        self.resolving = earlier.resolving;
        let nothing = StagedChanges::default();
        let edits = self.resolving.keep_only_for(
            if is_same_stage { &staged } else { &nothing },
            &earlier.files.staged,
        );
        for index in 0..staged.files.len() {
            self.show_progress(index);
        }
        self.files.stay_as_in(&earlier.files);
        self.go_to_conflict();
        (selection, edits)
    }

    /// The staged files that the selected row stands for.
    pub fn selected_files(&self) -> Option<Range<usize>> {
        let row = self.files.shown().tree.selected_row()?;
        Some(row.files.clone()).filter(|_| !self.files.shows_only_newer())
    }

    /// Takes or leaves the file or the folder of a row.
    pub fn toggle_row(&mut self, index: usize) {
        let row = self.files.shown().tree.row(index);
        match &row.folder {
            Some(folder) => self
                .ticks
                .toggle_several(row.files.clone(), Some(&folder.path)),
            None => self.ticks.toggle_file(row.files.start),
        }
    }

    pub fn toggle_hunk(&mut self) {
        if let (Some(file), Some(diff)) = (self.files.selected_index(), self.files.diff()) {
            self.ticks
                .toggle_hunk(file, diff.current_hunk(), diff.share().1);
        }
    }

    /// A click on a box takes or leaves, and one on a folder's name opens or folds that.
    pub fn click_row(&mut self, index: usize, is_on_box: bool) {
        let row = self.files.shown().tree.row(index);
        // A caution has to be in view before its file can be taken.
        let hides_caution = row.folder.is_none()
            && self.files.selected_index() != Some(row.files.start)
            && self
                .files
                .staged
                .files
                .get(row.files.start)
                .is_some_and(|file| !file.cautions.is_empty());
        self.files.move_in_tree(|tree| tree.select(index));
        if !is_on_box || self.files.shows_only_newer() {
            self.files.move_in_tree(Tree::toggle_fold);
        } else if !hides_caution {
            self.toggle_row(index);
        }
    }

    pub fn go_to_file(&mut self, direction: Direction) {
        let staged = Arc::clone(&self.files.staged);
        let is_only_moved = |file: usize| {
            staged
                .files
                .get(file)
                .is_some_and(StagedFile::is_only_moved)
        };
        self.files
            .move_in_tree(|tree| tree.go_to_file(direction, is_only_moved));
        self.go_to_conflict();
    }

    /// A comment on a file that has left the stage has nowhere to be shown, so it is passed over.
    pub fn go_to_next_comment(&mut self) {
        let cursor = self.files.spot();
        let from = match self.last_jump.take() {
            Some(jump) if jump.cursor == cursor => Some(jump.comment),
            _ => cursor,
        };
        let is_in_review = |spot: &Spot| {
            let mut files = self.files.staged.files.iter();
            files.any(|file| Path::new(&file.shown.path).starts_with(&spot.path))
        };
        let next = self.comments.after(from.as_ref()).find(is_in_review);
        if let Some(comment) = next {
            self.go_to(&comment);
            let cursor = self.files.spot();
            self.last_jump = Some(Jump { comment, cursor });
        }
    }

    pub fn go_to(&mut self, spot: &Spot) {
        let Some(file) = self.files.index_of(&spot.path) else {
            return self
                .files
                .move_in_tree(|tree| tree.select_folder(&spot.path));
        };
        self.files.select_file(file);
        self.files.unfold();
        if let Some(diff) = self.files.diff_mut()
            && let Some(row) = spot.row_in(diff.diff())
        {
            diff.select_row(row);
        }
    }

    /// Returns the change to the stage, once the selected file has no conflict left.
    pub fn choose_side(&mut self, side: Side) -> Option<StageChange> {
        let file = self.files.selected()?;
        let resolution = self
            .resolving
            .choose(&file.shown.path, file.conflict.as_ref()?, side);
        self.after_step(resolution)
    }

    /// Like [`Self::choose_side`], for a text from the editor.
    pub fn resolve_with(&mut self, text: String) -> Option<StageChange> {
        let resolution = self
            .resolving
            .on_edited(&self.files.selected()?.shown.path, text);
        self.after_step(resolution)
    }

    fn after_step(&mut self, resolution: Option<Resolution>) -> Option<StageChange> {
        let file = self.files.selected_index()?;
        if resolution.is_none() {
            self.show_progress(file);
            self.go_to_conflict();
        }
        Some(StageChange::Resolve {
            file,
            resolution: resolution?,
        })
    }

    fn show_progress(&mut self, index: usize) {
        let file = &self.files.staged.files[index];
        if let Some(conflict) = &file.conflict {
            let shown = self.resolving.shown(&file.shown.path, conflict);
            self.files.diffs_mut().replace_file(index, shown);
        }
    }

    /// Selects the first conflict that is still open in the selected file.
    fn go_to_conflict(&mut self) {
        if self.files.selected().is_some_and(|file| file.is_conflict())
            && let Some(review) = self.files.diff_mut()
        {
            let diff = review.diff();
            if let Some(row) = diff
                .rows
                .iter()
                .position(|row| is_marker(row.text(&diff.old, &diff.new)))
            {
                review.select_row(row);
            }
        }
    }

    /// Gives the diff its ticks and comments. Returns the comments that are on none of its lines.
    pub fn mark_diff(&mut self) -> Option<String> {
        let path = self.files.spot()?.path;
        let mut comments = self
            .comments
            .by_row(&path, self.files.diff().map(|diff| diff.diff()));
        let on_the_whole = comments.remove(&None);
        let file = self.files.selected().filter(|file| !file.is_conflict());
        let hunks = file.and_then(|file| self.ticks.choices().taken_hunks(file));
        if let Some(diff) = self.files.diff_mut() {
            diff.set_taken(hunks);
            diff.set_comments(
                comments
                    .into_iter()
                    .filter_map(|(row, text)| Some((row?, text)))
                    .collect(),
            );
        }
        on_the_whole
    }

    /// Notes what the last frame has shown to its end. Returns whether any of that is new.
    pub fn note_viewed(&mut self) -> bool {
        let (Some(files), Some(row)) = (
            self.selected_files(),
            self.files.shown().tree.selected_row(),
        ) else {
            return false;
        };
        let is_viewed = |&file: &usize| match &row.folder {
            Some(folder) => {
                folder.moved_from.is_some() && self.files.staged.files[file].is_only_moved()
            }
            None => self
                .files
                .diff()
                .is_none_or(|diff| diff.has_shown_last_change()),
        };
        self.ticks.set_viewed(files.filter(is_viewed))
    }
}
