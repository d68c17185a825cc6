//! Tells the agent's changes to a view from the user's, and records the agent's for undo.
//!
//! A view does not show who has changed a file. So a change counts as the work of whoever had a
//! program running. If both had, it is marked, and undo asks. A program that the user has left behind
//! cannot be seen, so after their first one, that goes for each long command of the agent's too.

use std::sync::Arc;
use std::time::Instant;

use super::book::Book;
use super::cautions;
use super::error::StageError;
use super::record::Writers;
use super::view::{Depth, ViewFiles};
use crate::recording::{LONG_ENOUGH_TO_SAVE, Logs, Recording};
use crate::secrets::Secrets;
use crate::store::BlobStore;
use crate::tree::{Contents, Digest};

/// Whose command runs in a view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    Agent,
    User,
}

/// What it takes to record a stage's changes.
pub struct ForUndo {
    pub blobs: Arc<BlobStore>,
    pub logs: Logs,
    pub secrets: Secrets,
}

/// The agent's programs in one view, and the changes of theirs that no report has taken yet.
pub struct AgentsPrograms {
    /// Each running command holds a copy of this.
    running: RunningInView,
    may_have_written: bool,
    /// When the first of them began, unless that was before a kill.
    began: Option<Instant>,
    /// The next report takes all of these, so changes are stored in the order in which they were made.
    pub waiting: Vec<Recording>,
}

/// A command keeps a copy of this until it ends or goes on as a job, so the copies count the commands.
/// The default one belongs to no view.
#[derive(Clone, Default)]
pub struct RunningInView(Arc<()>);

impl AgentsPrograms {
    pub fn left_by(earlier: &Writers) -> Self {
        Self {
            running: RunningInView::default(),
            may_have_written: earlier.has_agent,
            began: None,
            waiting: Vec::new(),
        }
    }

    /// Whether the view may have changes of the agent's that are not recorded.
    pub fn may_have_written(&self) -> bool {
        self.may_have_written
    }

    pub fn begin_command(&mut self) -> RunningInView {
        if !self.may_have_written {
            self.began = Some(Instant::now());
        }
        self.may_have_written = true;
        self.running.clone()
    }

    /// Returns what has changed since the last recording or look.
    pub fn record(
        &mut self,
        book: &mut Book,
        view: &mut ViewFiles,
        has_jobs: bool,
        for_undo: &ForUndo,
    ) -> Result<Recording, StageError> {
        let blobs = &*for_undo.blobs;
        let _in_use = blobs.keep_in_use();
        let mut recording = Recording::default();
        book.record.may_have_unseen_changes = true;
        view.observe(book, Depth::Sources, Some((&mut recording, blobs)))?;
        // A view whose container has ended looks as if all had been deleted.
        if view.has_ended() {
            return Err(StageError::Ended);
        }
        self.may_have_written = has_jobs || Arc::strong_count(&self.running.0) > 1;
        let is_long = self
            .began
            .is_none_or(|began| began.elapsed() >= LONG_ENOUGH_TO_SAVE);
        let may_be_users = may_user_have_written(book) || (book.record.has_had_user && is_long);
        for change in &mut recording.delta.0 {
            change.may_be_users = may_be_users;
            cautions::note_added_secret(book, &change.path, &for_undo.secrets);
        }
        note_what_project_lacks(book, &mut recording, blobs);
        recording.sync(blobs);
        // No look finds these changes again once the record is stored, so the log comes first.
        if !book.folder.is_for_checks() {
            for_undo.logs.keep(&mut recording);
        }
        Ok(recording)
    }
}

/// Notes who is about to write to the view, in case redraft is killed meanwhile.
pub fn note_writer(book: &mut Book, writer: Writer) {
    let record = &mut book.record;
    let is_noted_already =
        writer == Writer::Agent && record.writers.has_agent && record.may_have_unseen_changes;
    record.may_have_unseen_changes = true;
    match writer {
        Writer::Agent => record.writers.has_agent = true,
        Writer::User => {
            record.writers.users_commands += 1;
            record.has_had_user = true;
        }
    }
    book.is_unsaved |= !is_noted_already;
}

/// Whether the user has ever had a program in the view.
pub fn has_had_user(book: &Book) -> bool {
    book.record.has_had_user || may_user_have_written(book)
}

fn may_user_have_written(book: &Book) -> bool {
    book.record.writers.users_commands > 0 || book.folder.is_visited()
}

/// Takes in what the user's command has changed. That gets its cautions, and no undo.
pub fn end_users_command(
    book: &mut Book,
    view: &mut ViewFiles,
    secrets: &Secrets,
) -> Result<(), StageError> {
    let before = book.staged_states();
    book.record.may_have_unseen_changes = true;
    view.observe(book, Depth::Sources, None)?;
    for (path, state) in book.staged_states() {
        if before.get(&path) != Some(&state) {
            cautions::note_added_secret(book, &path, secrets);
        }
    }
    let commands = &mut book.record.writers.users_commands;
    *commands = commands.saturating_sub(1);
    book.is_unsaved = true;
    Ok(())
}

/// Marks the changes of which the project has no part. If it has one by the time of their undo, the user
/// has copied that there, and the staged way back gets a caution.
pub fn note_what_project_lacks(book: &Book, recording: &mut Recording, blobs: &BlobStore) {
    let stored = |digest: &Digest| {
        book.pins
            .bytes(digest, u64::MAX)
            .or_else(|| blobs.get(digest))
    };
    for change in &mut recording.delta.0 {
        let path = book.extent().seen_from_top(&change.path);
        if let Some(entry) = path.and_then(|path| book.record.entries.get(&path)) {
            change.was_only_staged =
                !change.is_partly_in(&entry.base, &mut Contents::over(&stored));
        }
    }
}
