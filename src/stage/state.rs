//! Defines a stage that this process has in hand, with or without its view.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::book::Book;
use super::error::StageError;
use super::folder::StageFolder;
use super::review::{self, RowCounts, StagedChanges};
use super::view::ViewFiles;
use super::{commits, installs, tidy, visit};
use crate::disk::FileLock;
use crate::lock;
use crate::workspace::Workspace;

/// A stage. Every method that can fail blocks.
pub struct Stage {
    folder: StageFolder,
    state: Mutex<State>,
    /// The front end sets this, since only it knows whether the user has seen a review.
    is_review_shown: Arc<AtomicBool>,
    /// The kernel would let a second overlay use the same files.
    lock: Mutex<Option<FileLock>>,
}

/// What the lock of a stage guards.
pub struct State {
    pub book: Book,
    /// This is there while the stage is open.
    pub view: Option<ViewFiles>,
    /// The number of rows in a review, until the record changes.
    counted_rows: Option<RowCounts>,
}

impl Stage {
    /// Reads the stage's record, or starts an empty one. This makes no view.
    pub fn load(folder: &StageFolder, project: Arc<Workspace>) -> Result<Self, StageError> {
        let (folder, held) = folder.claim()?;
        visit::close_entrance(&folder);
        Ok(Self {
            state: Mutex::new(State {
                book: Book::load(&folder, project)?,
                view: None,
                counted_rows: None,
            }),
            folder,
            is_review_shown: Arc::default(),
            lock: Mutex::new(Some(held)),
        })
    }

    pub fn folder(&self) -> &StageFolder {
        &self.folder
    }

    /// Whether to drop the stage would lose anything, or might.
    pub fn holds_work(&self) -> bool {
        let record = &self.state().book.record;
        record.holds_work() || record.may_have_unseen_changes || self.folder.is_visited()
    }

    /// Whether a kill has left a view that has to be opened for a look.
    pub fn needs_a_look(&self) -> bool {
        let state = self.state();
        state.view.is_none()
            && (state.book.record.may_have_unseen_changes || self.folder.is_visited())
    }

    /// Whether the agent may have written to the view since the last look.
    pub fn has_agent_written(&self) -> bool {
        let record = &self.state().book.record;
        record.has_agent_written && record.view.is_some()
    }

    pub fn count_rows(&self) -> RowCounts {
        let mut state = self.state();
        let count = state
            .counted_rows
            .unwrap_or_else(|| review::count_rows(&state.book));
        *state.counted_rows.insert(count)
    }

    /// Updates the record from the view, if that is open. It merges nothing in, and keeps nothing for undo.
    pub fn look(&self, has_jobs: bool) -> Result<(), StageError> {
        let is_visited = self.folder.is_visited();
        // While this is held, no visitor is in the view and none can enter.
        let visitors = is_visited.then(|| self.folder.lock_out_visitors());
        let has_visitor = matches!(visitors, Some(None));
        let has_looked = self.change(|book, view| match view {
            Some(view)
                if book.record.may_have_unseen_changes
                    || book.record.has_had_user
                    || is_visited =>
            {
                book.record.has_had_user |= is_visited;
                view.observe(book)?;
                book.record.may_have_unseen_changes = has_jobs || has_visitor;
                if !has_jobs {
                    book.record.has_agent_written = false;
                }
                book.is_unsaved = true;
                Ok(true)
            }
            _ => Ok(false),
        })?;
        if has_looked && is_visited && !has_visitor {
            visit::forget(&self.folder);
        }
        Ok(())
    }

    pub fn stamp(&self) -> u64 {
        self.state().book.stamp()
    }

    /// A sentence for a user who has switched branches since the stage began.
    pub fn note_on_branch(&self) -> Option<String> {
        self.state().book.note_on_branch()
    }

    /// What the record would change in the project as that is now.
    pub fn changes(&self) -> StagedChanges {
        let mut state = self.state();
        // The project may have changed since the last count.
        state.counted_rows = None;
        StagedChanges {
            is_shown: Arc::clone(&self.is_review_shown),
            ..StagedChanges::new(&state.book)
        }
    }

    /// A sentence on each install that the stage has made outside the project.
    pub fn installs_to_repeat(&self) -> Vec<String> {
        installs::to_repeat(&self.folder)
    }

    /// Puts what was committed in the stage into a new folder below this one, before the stage goes.
    /// Returns what the user has to know.
    pub fn keep_commits(&self, folder: &Path) -> Result<Option<String>, StageError> {
        commits::keep(&self.state().book, folder)
    }

    /// Deletes the stage's build output and caches, for the room that they take. It has to be closed.
    pub fn free_room(&self) -> Result<(), StageError> {
        self.folder.remove_caches()?;
        tidy::remove_output(&self.state().book)
    }

    /// Lets go of the view, and stores what is only in memory.
    pub fn close(&self) -> Result<(), StageError> {
        visit::close_entrance(&self.folder);
        let stored = self.change(|book, view| match view {
            Some(view) => {
                book.drop_unneeded_contents();
                view.save_index()
            }
            None => Ok(()),
        });
        self.state().view = None;
        stored
    }

    /// Drops the stage with all that is in it. It has to be closed.
    pub fn remove(&self) -> Result<(), StageError> {
        let _state = self.state();
        self.folder.remove(lock(&self.lock).take())
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Runs a step that may change the record, and stores that.
    pub(super) fn change<T>(
        &self,
        step: impl FnOnce(&mut Book, &mut Option<ViewFiles>) -> Result<T, StageError>,
    ) -> Result<T, StageError> {
        let mut state = self.state();
        let State {
            book,
            view,
            counted_rows,
        } = &mut *state;
        if self.is_review_shown.swap(false, Ordering::Relaxed) {
            book.record.is_review_shown = true;
            book.is_unsaved = true;
        }
        *counted_rows = None;
        let has_ended = |view: &Option<ViewFiles>| view.as_ref().is_some_and(ViewFiles::has_ended);
        if has_ended(view) {
            return Err(StageError::Ended);
        }
        let result = step(book, view);
        // A view whose container has ended looks empty, which must not be stored as deletions.
        if has_ended(view) {
            *book = Book::load(&self.folder, Arc::clone(&book.workspace))?;
            return Err(StageError::Ended);
        }
        let saved = book.save();
        let value = result?;
        saved.map(|()| value)
    }
}
