//! Holds what a stage's review shows of its files: the tree, and the diff of the selected one.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::comments::Spot;
use super::tree::{Leaf, Tree};
use crate::check::is_program_code;
use crate::effect::FileDiff;
use crate::stage::{ByDefault, StagedChanges, StagedFile};
use crate::text::diff::Counts;
use crate::tui::components::diff::{ChangeReview, Review};

/// The staged files, as the user moves through them.
pub struct Files {
    pub staged: Arc<StagedChanges>,
    all: Listing,
    /// While this is there, only what has changed since the earlier review is shown.
    newer: Option<Listing>,
    /// The user wants to read these files, though they are generated.
    unfolded: BTreeSet<usize>,
}

/// Some files, with one of them or one of their folders selected.
pub struct Listing {
    pub tree: Tree,
    pub diffs: ChangeReview,
}

impl Files {
    pub fn new(staged: Arc<StagedChanges>) -> Self {
        let leaves = Vec::from_iter(staged.files.iter().map(|file| Leaf {
            path: &file.shown.path,
            moved_from: file.change.renamed_from.as_ref().map(|from| from.shown()),
        }));
        let shown = staged.files.iter().map(|file| match &file.conflict {
            Some(conflict) => conflict.shown_with(&[]),
            None => file.shown.clone(),
        });
        let all = Listing {
            tree: Tree::new(&leaves),
            diffs: ChangeReview::with_cursor(shown.collect()),
        };
        let mut files = Self {
            all,
            newer: None,
            unfolded: BTreeSet::new(),
            staged,
        };
        match most_important(&files.staged.files) {
            Some(file) if files.staged.files[file].is_only_moved() => {
                files.move_in_tree(|tree| tree.select_file_or_its_moved_folder(file))
            }
            Some(file) => files.select_file(file),
            None => {}
        }
        files
    }

    /// Stays where the user was in an earlier review, unless there is a conflict to go on to.
    pub fn stay_as_in(&mut self, earlier: &Self) {
        let most_important = self.all.tree.selected_file().unwrap_or_default();
        let is_on_same_folder = self.all.tree.look_like(&earlier.all.tree);
        if let Some(conflict) = self.conflict_to_go_to(earlier) {
            self.select_file(conflict);
        } else if let Some(old) = earlier.selected() {
            self.select_near(old, earlier.diff().and_then(Review::cursor_row));
        } else if !is_on_same_folder {
            self.select_file(most_important);
        }
    }

    /// That is a new one, or the next after the user has resolved one.
    fn conflict_to_go_to(&self, earlier: &Self) -> Option<usize> {
        let has_conflict = |files: &Self, file: &StagedFile| {
            files
                .index_of(&file.shown.path)
                .is_some_and(|index| files.staged.files[index].is_conflict())
        };
        let has_resolved = earlier
            .selected()
            .is_some_and(|old| old.is_conflict() && !has_conflict(self, old));
        self.staged
            .files
            .iter()
            .position(|file| file.is_conflict() && (has_resolved || !has_conflict(earlier, file)))
    }

    /// Selects this file of an earlier review, or else the one that has taken its place in the list.
    fn select_near(&mut self, old: &StagedFile, row: Option<usize>) {
        let files = &self.staged.files;
        let index = files
            .partition_point(|file| file.shown.path < old.shown.path)
            .min(files.len().saturating_sub(1));
        let is_same = files
            .get(index)
            .is_some_and(|file| file.version == old.version);
        self.select_file(index);
        if is_same && let (Some(diff), Some(row)) = (self.diff_mut(), row) {
            diff.select_row(row);
        }
    }

    pub fn index_of(&self, path: &str) -> Option<usize> {
        self.staged
            .files
            .binary_search_by(|file| file.shown.path.as_str().cmp(path))
            .ok()
    }

    pub fn shown(&self) -> &Listing {
        self.newer.as_ref().unwrap_or(&self.all)
    }

    fn shown_mut(&mut self) -> &mut Listing {
        self.newer.as_mut().unwrap_or(&mut self.all)
    }

    /// The diff follows the selection.
    pub fn move_in_tree(&mut self, step: impl FnOnce(&mut Tree)) {
        let Listing { tree, diffs } = self.shown_mut();
        step(tree);
        if let Some(file) = tree.selected_file() {
            diffs.select(file);
        }
    }

    /// Selects one of the staged files.
    pub fn select_file(&mut self, file: usize) {
        self.newer = None;
        self.move_in_tree(|tree| tree.select_file(file));
    }

    /// Selects the next line or path that has this text, which is in lower case.
    pub fn search(&mut self, sought: &str) -> bool {
        let Listing { tree, diffs } = self.shown_mut();
        let is_found = diffs.search(sought);
        if is_found {
            tree.select_file(diffs.selected());
            self.unfold();
        }
        is_found
    }

    pub fn shows_only_newer(&self) -> bool {
        self.newer.is_some()
    }

    pub fn toggle_only_newer(&mut self) {
        if self.newer.take().is_none()
            && let Some(mut files) = self.staged.since_review.clone()
        {
            files.sort_by(|a, b| a.path.cmp(&b.path));
            let leaves = Vec::from_iter(files.iter().map(|file| Leaf {
                path: &file.path,
                moved_from: None,
            }));
            let mut tree = Tree::new(&leaves);
            tree.select_file(0);
            self.newer = Some(Listing {
                tree,
                diffs: ChangeReview::with_cursor(files),
            });
        }
    }

    /// The place of the selected file among the staged ones. The list of newer changes has none.
    pub fn selected_index(&self) -> Option<usize> {
        self.all
            .tree
            .selected_file()
            .filter(|_| !self.shows_only_newer())
    }

    pub fn selected(&self) -> Option<&StagedFile> {
        self.staged.files.get(self.selected_index()?)
    }

    pub fn is_folded(&self) -> bool {
        self.selected_index().is_some_and(|index| {
            let file = &self.staged.files[index];
            file.is_generated && !file.is_conflict() && !self.unfolded.contains(&index)
        })
    }

    pub fn unfold(&mut self) {
        self.unfolded.extend(self.selected_index());
    }

    /// The selected file's diff, if its lines are in view.
    pub fn diff(&self) -> Option<&Review> {
        let Listing { tree, diffs } = self.shown();
        diffs
            .diff()
            .filter(|_| tree.selected_file().is_some() && !self.is_folded())
    }

    pub fn diff_mut(&mut self) -> Option<&mut Review> {
        self.diff()?;
        self.shown_mut().diffs.diff_mut()
    }

    pub fn diffs_mut(&mut self) -> &mut ChangeReview {
        &mut self.shown_mut().diffs
    }

    /// Whether the selected file can be edited, or taken in part.
    pub fn has_text_to_amend(&self) -> bool {
        let is_amendable = |file: &StagedFile| !file.is_conflict() && file.stays_a_file();
        self.diff().is_some() && self.selected().is_some_and(is_amendable)
    }

    /// Where a comment would go now.
    pub fn spot(&self) -> Option<Spot> {
        let Listing { tree, diffs } = self.shown();
        if let Some(folder) = &tree.selected_row()?.folder {
            return Some(Spot::of_file(&format!("{}/", folder.path)));
        }
        let FileDiff { path, .. } = diffs.file(diffs.selected())?;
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

/// What needs a decision comes first, and then the largest change to the program itself. Of equals, the
/// first one wins.
fn most_important(files: &[StagedFile]) -> Option<usize> {
    (0..files.len()).rev().max_by_key(|&index| {
        let file = &files[index];
        let is_readable = !file.is_generated
            && file.by_default == ByDefault::Taken
            && file.counts() != Counts::default();
        (
            file.is_conflict(),
            !file.cautions.is_empty() && file.by_default != ByDefault::Left,
            !file.errors.is_empty(),
            is_readable,
            is_program_code(file.shown.path.as_ref()),
            file.counts().added,
        )
    })
}
