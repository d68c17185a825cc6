//! Defines a stage that is open, in which files can be read and commands run.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::backing::Backing;
use super::changes::StagedChanges;
use super::error::StageError;
use super::folder::StageFolder;
use super::make::{self, MakeOptions, Opened};
use super::record::RanCommand;
use super::staged_path::StagedPath;
use super::sync::{Depth, SyncContext, Syncer};
use crate::disk;
use crate::effect::ChangeSet;
use crate::lock;
use crate::process::{Container, JobCounter};
use crate::recording::{Recording, RunningCommand};
use crate::workspace::{View, Workspace};

/// An open stage. Its sub-agents share it. Every method that can fail blocks.
pub struct Stage {
    folder: StageFolder,
    view: View,
    container: Option<Arc<Container>>,
    why_no_overlay: Option<String>,
    syncer: Mutex<Syncer>,
    running: RunningCommand,
    /// The agent and each of its sub-agents have jobs of their own.
    jobs: Mutex<Vec<JobCounter>>,
    /// The front end sets this, since only it knows whether the user has seen a review.
    is_review_shown: Arc<AtomicBool>,
}

impl Stage {
    /// Opens the stage, and makes one if there is none. [`Self::recover`] has to come next.
    pub fn open(
        folder: &StageFolder,
        project: &Workspace,
        options: &MakeOptions<'_>,
    ) -> Result<Self, StageError> {
        if let Some(record) = folder.load()? {
            let folder = folder.make()?;
            return Ok(Self::new(
                make::reopen(record, &folder, project.root())?,
                folder,
            ));
        }
        // A kill may have left half of a stage.
        folder.remove()?;
        let folder = folder.make()?;
        let made = make::make(&folder, project, options)
            .and_then(|opened| folder.store(&opened.record).map(|()| opened));
        if made.is_err() {
            let _ = folder.remove();
        }
        Ok(Self::new(made?, folder))
    }

    fn new(opened: Opened, folder: StageFolder) -> Self {
        Self {
            syncer: Mutex::new(Syncer::new(
                opened.record,
                opened.view.clone(),
                folder.clone(),
            )),
            folder,
            view: opened.view,
            container: opened.container.map(Arc::new),
            why_no_overlay: opened.why_no_overlay,
            running: RunningCommand::default(),
            jobs: Mutex::default(),
            is_review_shown: Arc::default(),
        }
    }

    pub fn folder(&self) -> &StageFolder {
        &self.folder
    }

    pub fn view(&self) -> &View {
        &self.view
    }

    /// Commands have to run in this container, if there is one, or they would see the real project.
    pub fn container(&self) -> Option<&Arc<Container>> {
        self.container.as_ref()
    }

    pub fn why_no_overlay(&self) -> Option<&str> {
        self.why_no_overlay.as_deref()
    }

    /// Tells the stage of jobs that may write to it at any time.
    pub fn add_jobs(&self, jobs: JobCounter) {
        lock(&self.jobs).push(jobs);
    }

    pub fn is_alive(&self) -> bool {
        self.container
            .as_ref()
            .is_none_or(|container| container.is_alive())
    }

    pub fn count_files(&self) -> usize {
        lock(&self.syncer).count_files()
    }

    /// The bytes that count against the quota.
    pub fn growth(&self) -> u64 {
        let first_bytes = match lock(&self.syncer).record.backing {
            Backing::Overlay { .. } => 0,
            Backing::Copy { first_bytes, .. } => first_bytes,
        };
        self.folder.size().saturating_sub(first_bytes)
    }

    /// Notes what has changed in the view, and shows it the user's saves.
    pub fn sync(&self, context: &SyncContext) -> Result<(), StageError> {
        self.sync_then(Depth::Quick, context, |_| Ok(()))
    }

    pub fn begin_turn(&self, context: &SyncContext) -> Result<(), StageError> {
        self.sync_then(Depth::Full, context, |syncer| {
            syncer.is_unsaved |= syncer.record.is_review_shown;
            syncer.record.begin_turn();
            syncer.mark_changes_as_new();
            Ok(())
        })
    }

    pub fn begin_command(&self, context: &SyncContext) -> Result<RunningCommand, StageError> {
        self.sync_then(Depth::Quick, context, |syncer| {
            syncer.for_undo.get_or_insert_default();
            Ok(self.running.clone())
        })
    }

    /// Returns what has changed for undo. Of commands that overlap, each gets the changes since the
    /// last one ended. `ran` is what a review is to say of the command, if anything.
    pub fn end_command(
        &self,
        command: RunningCommand,
        ran: Option<RanCommand>,
        context: &SyncContext,
    ) -> Result<Recording, StageError> {
        self.sync_then(Depth::Quick, context, |syncer| {
            if let Some(ran) = ran {
                syncer.record.evidence.add_command(ran);
                syncer.is_unsaved = true;
            }
            let mut recording = syncer
                .for_undo
                .replace(Recording::default())
                .unwrap_or_default();
            drop(command);
            recording.sync(&context.blobs);
            Ok(recording)
        })
    }

    /// Has the record follow changes that have just landed in the view.
    pub fn note_written(
        &self,
        changes: &ChangeSet,
        context: &SyncContext,
    ) -> Result<(), StageError> {
        // A sync must come first where it can, since it knows of saves that came in between.
        self.sync_then(Depth::Quick, context, |syncer| {
            syncer.note_written(changes, &context.project.seen_through(&self.view))?;
            syncer.sync(SystemTime::now(), Depth::Quick, context)
        })
    }

    /// An error is a few words on why the path cannot be read.
    pub fn staged_path(&self, path: &Path) -> Result<StagedPath, String> {
        lock(&self.syncer).staged_path(path)
    }

    /// Stores these paths as one step. The view shows them after the next sync, which has to wait
    /// until the project holds the new bases.
    pub fn set_staged_paths<'a>(
        &self,
        paths: impl Iterator<Item = (&'a Path, &'a StagedPath)>,
    ) -> Result<(), StageError> {
        let mut syncer = lock(&self.syncer);
        for (path, staged) in paths {
            syncer.set_staged_path(path, staged)?;
        }
        syncer.save()
    }

    /// Takes back the writes to the view that a kill has left half done. Returns what the user has
    /// to know.
    pub fn recover(&self) -> Vec<String> {
        let locate = |path: &Path| self.view.path_of_earlier_run(path);
        let root = self.view.root().join("").display().to_string();
        let warnings = disk::recover_moved(&self.folder.journal(), &locate);
        warnings
            .iter()
            .map(|warning| format!("in the stage, {}", warning.replace(&root, "")))
            .collect()
    }

    pub fn changes(&self, context: &SyncContext) -> Result<StagedChanges, StageError> {
        self.sync_then(Depth::Quick, context, |syncer| {
            Ok(StagedChanges {
                is_shown: Arc::clone(&self.is_review_shown),
                ..StagedChanges::new(&syncer.record, &self.folder, &context.project)
            })
        })
    }

    fn is_idle(&self) -> bool {
        !self.running.is_held_by_any() && lock(&self.jobs).iter().all(|jobs| jobs.running() == 0)
    }

    fn sync_then<T>(
        &self,
        depth: Depth,
        context: &SyncContext,
        then: impl FnOnce(&mut Syncer) -> Result<T, StageError>,
    ) -> Result<T, StageError> {
        let mut syncer = lock(&self.syncer);
        if !self.running.is_held_by_any() {
            syncer.for_undo = None;
        }
        if self.is_review_shown.swap(false, Ordering::Relaxed) {
            syncer.record.is_review_shown = true;
            syncer.is_unsaved = true;
        }
        let is_idle = self.is_idle();
        let now = SystemTime::now();
        if let Some(container) = &self.container {
            container
                .refresh_overlay(self.view.project())
                .map_err(|_| StageError::Ended)?;
        }
        syncer.sync(now, depth, context)?;
        if is_idle {
            syncer.record.idle_at = Some(now);
        }
        let result = then(&mut syncer)?;
        // A view whose container has ended looks empty, which must not be stored as deletions.
        if !self.is_alive() {
            return Err(StageError::Ended);
        }
        syncer.save()?;
        Ok(result)
    }
}
