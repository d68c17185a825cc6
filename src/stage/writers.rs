//! Tells the agent's changes to a view from the user's, and records the agent's for undo.
//!
//! A view does not show who has changed a file. So a change counts as the work of whoever had a
//! program running. If both had, it is marked, and undo asks.

use std::sync::Arc;

use super::book::Book;
use super::cautions;
use super::error::StageError;
use super::open::OpenStage;
use super::record::Writers;
use super::view::{Depth, ViewFiles};
use crate::lock;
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

    fn has_any(&self) -> bool {
        self.commands > 0 || self.has_others
    }
}

impl OpenStage {
    /// Before a command of the agent's, what only the user can have changed is taken in as theirs.
    pub(super) fn note_command_of(&self, writer: Writer) -> Result<(), StageError> {
        if writer == Writer::User {
            return Ok(());
        }
        let mut agent = lock(&self.agent);
        let was_idle = !agent.has_any();
        agent.commands += 1;
        if was_idle && self.stage().state().book.may_user_have_written() {
            self.look()?;
        }
        Ok(())
    }

    /// Returns what has changed. Of commands that overlap, each gets the changes since the last one ended.
    pub fn end_command(&self, for_undo: &ForUndo) -> Result<Recording, StageError> {
        let mut agent = lock(&self.agent);
        agent.commands = agent.commands.saturating_sub(1);
        self.record_agents_changes(&mut agent, for_undo)
    }

    /// Returns what the agent's jobs have changed so far, or a call that redraft was killed in. This has to
    /// come before a look, which would take those changes in and keep nothing for undo.
    pub fn collect_changes(&self, for_undo: &ForUndo) -> Result<Recording, StageError> {
        let mut agent = lock(&self.agent);
        if !agent.has_any() {
            return Ok(Recording::default());
        }
        self.record_agents_changes(&mut agent, for_undo)
    }

    /// What the user has changed gets its cautions, and no undo.
    pub fn end_users_command(&self, for_undo: &ForUndo) -> Result<Recording, StageError> {
        self.with_view(|book, view| {
            observe(book, view, for_undo)?;
            let commands = &mut book.record.writers.users_commands;
            *commands = commands.saturating_sub(1);
            book.is_unsaved = true;
            Ok(Recording::default())
        })
    }

    /// Completes the recording of a file tool's change.
    pub fn note_what_project_lacks(&self, recording: &mut Recording, blobs: &BlobStore) {
        note_what_project_lacks(&self.stage().state().book, recording, blobs);
    }

    fn record_agents_changes(
        &self,
        agent: &mut AgentsPrograms,
        for_undo: &ForUndo,
    ) -> Result<Recording, StageError> {
        agent.has_others = self.has_jobs();
        self.with_view(|book, view| {
            let mut recording = observe(book, view, for_undo)?;
            let may_be_users = book.may_user_have_written();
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
        })
    }
}

impl Book {
    pub(super) fn note_writer(&mut self, writer: Writer) {
        let record = &mut self.record;
        let is_known =
            writer == Writer::Agent && record.writers.has_agent && record.may_have_unseen_changes;
        record.may_have_unseen_changes = true;
        match writer {
            Writer::Agent => record.writers.has_agent = true,
            Writer::User => record.writers.users_commands += 1,
        }
        self.is_unsaved |= !is_known;
    }

    fn may_user_have_written(&self) -> bool {
        self.record.writers.users_commands > 0 || self.folder.is_visited()
    }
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
fn note_what_project_lacks(book: &Book, recording: &mut Recording, blobs: &BlobStore) {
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
