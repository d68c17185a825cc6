//! Holds the files of a stage's review: which are taken, which are folded, and which is selected.

use std::sync::Arc;

use super::comments::Spot;
use crate::effect::FileDiff;
use crate::files::Node;
use crate::stage::{ByDefault, StagedChanges, StagedFile, Taken};
use crate::tui::components::diff::{ChangeReview, Review};

/// The user's choices among the staged files.
pub struct Files {
    pub staged: Arc<StagedChanges>,
    all: ChangeReview,
    /// While this is there, only what has changed since the earlier review is shown.
    newer: Option<ChangeReview>,
    /// The files that the user has taken or left themselves.
    choices: Vec<Option<bool>>,
    is_taken: Vec<bool>,
    is_folded: Vec<bool>,
}

impl Files {
    pub fn new(staged: Arc<StagedChanges>) -> Self {
        let files = &staged.files;
        let mut all =
            ChangeReview::with_cursor(files.iter().map(|file| file.shown.clone()).collect());
        // The review opens on something to read, and not on a lock file or a binary.
        let is_readable = |file: &StagedFile| {
            !file.is_generated && file.by_default == ByDefault::Taken && file.shown.diff.is_some()
        };
        all.select(files.iter().position(is_readable).unwrap_or(0));
        Self {
            all,
            newer: None,
            choices: vec![None; files.len()],
            is_taken: staged.taken_with(|_| None),
            is_folded: files.iter().map(|file| file.is_generated).collect(),
            staged,
        }
    }

    pub fn shown(&self) -> &ChangeReview {
        self.newer.as_ref().unwrap_or(&self.all)
    }

    pub fn shown_mut(&mut self) -> &mut ChangeReview {
        self.newer.as_mut().unwrap_or(&mut self.all)
    }

    pub fn shows_only_newer(&self) -> bool {
        self.newer.is_some()
    }

    pub fn toggle_only_newer(&mut self) {
        self.newer = match self.newer {
            Some(_) => None,
            None => self
                .staged
                .since_review
                .clone()
                .map(ChangeReview::with_cursor),
        };
    }

    /// The staged file at this row of the list. The list of newer changes has none.
    pub fn staged_file(&self, index: usize) -> Option<&StagedFile> {
        self.staged
            .files
            .get(index)
            .filter(|_| !self.shows_only_newer())
    }

    pub fn selected(&self) -> Option<&StagedFile> {
        self.staged_file(self.all.selected())
    }

    pub fn is_folded(&self) -> bool {
        self.selected().is_some() && self.is_folded[self.all.selected()]
    }

    pub fn unfold(&mut self) {
        if self.is_folded() {
            self.is_folded[self.all.selected()] = false;
        }
    }

    /// The selected file's diff, if its lines are in view.
    pub fn diff(&self) -> Option<&Review> {
        self.shown().diff().filter(|_| !self.is_folded())
    }

    /// Whether the selected file can be edited, or taken in part.
    pub fn has_text_to_amend(&self) -> bool {
        let is_text_file = |file: &StagedFile| {
            matches!(
                (&file.change.before, &file.change.after),
                (Node::Absent | Node::File { .. }, Node::File { .. })
            )
        };
        self.diff().is_some() && self.selected().is_some_and(is_text_file)
    }

    pub fn toggle_file(&mut self) {
        let selected = self.all.selected();
        if let Some(choice) = self.choices.get_mut(selected) {
            *choice = Some(!self.is_taken[selected]);
            self.is_taken = self.staged.taken_with(|index| self.choices[index]);
        }
    }

    pub fn is_taken(&self, index: usize) -> bool {
        self.is_taken[index] && !matches!(self.all.share(index), Some((0, 1..)))
    }

    pub fn is_taken_in_part(&self, index: usize) -> bool {
        self.is_taken(index)
            && self
                .all
                .share(index)
                .is_some_and(|(taken, hunks)| taken < hunks)
    }

    /// Whether the user has left out any hunk of the selected file.
    pub fn has_hunks_left_out(&self) -> bool {
        let share = self.all.share(self.all.selected());
        share.is_some_and(|(taken, hunks)| taken < hunks)
    }

    pub fn count_taken(&self) -> usize {
        (0..self.is_taken.len())
            .filter(|&index| self.is_taken(index))
            .count()
    }

    pub fn taken(&self) -> Vec<Taken> {
        let amendments = self.all.amendments();
        let mut taken = Vec::new();
        for file in (0..self.is_taken.len()).filter(|&index| self.is_taken(index)) {
            let amendment = amendments.iter().find(|amendment| amendment.file == file);
            taken.push(Taken {
                file,
                text: amendment.map(|amendment| Arc::clone(&amendment.text)),
            });
        }
        taken
    }

    /// Where a comment would go now.
    pub fn spot(&self) -> Option<Spot> {
        let FileDiff { path, .. } = self.shown().file(self.shown().selected())?;
        Some(
            match self
                .diff()
                .and_then(|diff| Some((diff.diff(), diff.cursor_row()?)))
            {
                Some((diff, row)) => Spot::of_row(path, diff, row),
                None => Spot::of_file(path),
            },
        )
    }
}
