//! Tells the agent's changes to a view from the user's, and records the agent's for undo.
//!
//! A view does not show who has changed a file. So a change counts as the work of whoever had a
//! program running. If both had, it is marked, and undo asks. Any program of the user's may have left
//! another behind, such as an editor, so it counts as running for the rest of the stage's life.
//!
//! Sources are recorded after each command. An ignored folder can have very many files, so it is recorded
//! only at the end of the turn, or before anyone else writes to the view.

use std::path::PathBuf;
use std::sync::Arc;

use super::book::Book;
use super::cautions;
use super::error::StageError;
use super::record::Record;
use super::view::ViewFiles;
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

/// How much of a view a recording covers.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// It covers the sources, and these paths wherever they lie.
    SourcesAnd(&'a [PathBuf]),
    Everything,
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
    unrecorded: Unrecorded,
    /// The next report takes all of these, so changes are stored in the order in which they were made.
    pub waiting: Vec<Recording>,
}

/// Where a view may have changes of the agent's that are not recorded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unrecorded {
    Nowhere,
    InIgnoredFolders,
    Anywhere,
}

/// A command keeps a copy of this until it ends or goes on as a job, so the copies count the commands.
/// The default one belongs to no view.
#[derive(Clone, Default)]
pub struct RunningInView(Arc<()>);

impl AgentsPrograms {
    pub fn left_by(earlier: &Record) -> Self {
        Self {
            running: RunningInView::default(),
            unrecorded: match earlier.has_agent_written {
                true => Unrecorded::Anywhere,
                false => Unrecorded::Nowhere,
            },
            waiting: Vec::new(),
        }
    }

    pub fn unrecorded(&self) -> Unrecorded {
        self.unrecorded
    }

    pub fn begin_command(&mut self) -> RunningInView {
        self.unrecorded = Unrecorded::Anywhere;
        self.running.clone()
    }

    pub fn begin_write_in_ignored_folder(&mut self) {
        if self.unrecorded == Unrecorded::Nowhere {
            self.unrecorded = Unrecorded::InIgnoredFolders;
        }
    }

    /// Returns what has changed since the last recording or look.
    pub fn record(
        &mut self,
        scope: Scope<'_>,
        book: &mut Book,
        view: &mut ViewFiles,
        has_jobs: bool,
        for_undo: &ForUndo,
    ) -> Result<Recording, StageError> {
        let blobs = &*for_undo.blobs;
        let _in_use = blobs.keep_in_use();
        let mut recording = Recording::default();
        book.record.may_have_unseen_changes = true;
        // Once the agent's sources are recorded, a further change to one is the user's.
        let covers_sources = self.unrecorded == Unrecorded::Anywhere;
        let left = match scope {
            Scope::SourcesAnd(paths) => {
                if covers_sources {
                    view.observe_sources(book, Some((&mut recording, blobs)))?;
                }
                view.observe_paths(book, paths, (&mut recording, blobs))?;
                Unrecorded::InIgnoredFolders
            }
            Scope::Everything => {
                let kept = covers_sources.then_some((&mut recording, blobs));
                let scan = view.observe_sources(book, kept)?;
                // Nobody undoes a check, and its reports would only crowd the history.
                let kept = (!book.folder.is_for_checks()).then_some((&mut recording, blobs));
                view.observe_folders(book, &scan, kept)?;
                Unrecorded::Nowhere
            }
        };
        // A view whose container has ended looks as if all had been deleted.
        if view.has_ended() {
            return Err(StageError::Ended);
        }
        let is_at_work = has_jobs || Arc::strong_count(&self.running.0) > 1;
        self.unrecorded = if is_at_work {
            Unrecorded::Anywhere
        } else {
            left
        };
        let may_be_users = may_user_have_written(book);
        for change in &mut recording.delta.0 {
            change.may_be_users = may_be_users;
            cautions::note_added_secret(book, &change.path, &for_undo.secrets);
        }
        // This has seen all that the next look would.
        if self.unrecorded == Unrecorded::Nowhere && !may_be_users {
            book.record.may_have_unseen_changes = false;
            book.record.has_agent_written = false;
            book.is_unsaved = true;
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
        writer == Writer::Agent && record.has_agent_written && record.may_have_unseen_changes;
    record.may_have_unseen_changes = true;
    match writer {
        Writer::Agent => record.has_agent_written = true,
        Writer::User => record.has_had_user = true,
    }
    book.is_unsaved |= !is_noted_already;
}

pub fn may_user_have_written(book: &Book) -> bool {
    book.record.has_had_user || book.folder.is_visited()
}

/// Takes in what the user's command has changed. That gets its cautions, and no undo.
pub fn end_users_command(
    book: &mut Book,
    view: &mut ViewFiles,
    secrets: &Secrets,
) -> Result<(), StageError> {
    let before = book.staged_states();
    book.record.may_have_unseen_changes = true;
    view.observe(book)?;
    for (path, state) in book.staged_states() {
        if before.get(&path) != Some(&state) {
            cautions::note_added_secret(book, &path, secrets);
        }
    }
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
