//! Tells the agent's changes to a view from the user's, and records the agent's for undo.
//!
//! A view does not show who has changed a file. So a change counts as the work of whoever had a
//! program running. If both had, it is marked, and undo asks.

use std::sync::Arc;

use super::book::Book;
use super::cautions;
use super::error::StageError;
use super::record::Writers;
use super::view::{Depth, ViewFiles};
use crate::recording::{Logs, Recording};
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

/// The agent's programs whose changes have yet to be recorded.
pub struct AgentsPrograms {
    commands: usize,
    /// A job was running at the last recording, or redraft was killed after that.
    has_others: bool,
}

impl AgentsPrograms {
    pub fn left_by(earlier: &Writers) -> Self {
        Self {
            commands: 0,
            has_others: earlier.has_agent,
        }
    }

    pub fn has_any(&self) -> bool {
        self.commands > 0 || self.has_others
    }

    pub fn begin_command(&mut self) {
        self.commands += 1;
    }

    pub fn end_command(&mut self) {
        self.commands = self.commands.saturating_sub(1);
    }

    /// Returns what has changed since the last recording or look.
    pub fn record(
        &mut self,
        book: &mut Book,
        view: &mut ViewFiles,
        has_jobs: bool,
        for_undo: &ForUndo,
    ) -> Result<Recording, StageError> {
        let mut recording = observe(book, view, for_undo)?;
        self.has_others = has_jobs;
        let may_be_users = may_user_have_written(book);
        for change in &mut recording.delta.0 {
            change.may_be_users = may_be_users;
        }
        note_what_project_lacks(book, &mut recording, &for_undo.blobs);
        recording.sync(&for_undo.blobs);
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
    let is_known =
        writer == Writer::Agent && record.writers.has_agent && record.may_have_unseen_changes;
    record.may_have_unseen_changes = true;
    match writer {
        Writer::Agent => record.writers.has_agent = true,
        Writer::User => record.writers.users_commands += 1,
    }
    book.is_unsaved |= !is_known;
}

pub fn may_user_have_written(book: &Book) -> bool {
    book.record.writers.users_commands > 0 || book.folder.is_visited()
}

/// What the user has changed gets its cautions, and no undo.
pub fn end_users_command(
    book: &mut Book,
    view: &mut ViewFiles,
    for_undo: &ForUndo,
) -> Result<(), StageError> {
    observe(book, view, for_undo)?;
    let commands = &mut book.record.writers.users_commands;
    *commands = commands.saturating_sub(1);
    book.is_unsaved = true;
    Ok(())
}

fn observe(
    book: &mut Book,
    view: &mut ViewFiles,
    for_undo: &ForUndo,
) -> Result<Recording, StageError> {
    book.record.may_have_unseen_changes = true;
    let mut recording = Recording::default();
    view.observe(
        book,
        Depth::Sources,
        Some((&mut recording, &for_undo.blobs)),
    )?;
    for change in recording.delta.iter() {
        cautions::note_added_secret(book, &change.path, &for_undo.secrets);
    }
    Ok(recording)
}

/// The project has a change that only takes back staged work. Any other that it has by the time of an
/// undo has come there through the user.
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
