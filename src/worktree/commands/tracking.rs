//! Finds out for undo what commands change in the project: by the journal where their calls can be
//! held, and else by a scan.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::git_guard::{self, GitGuard};
use super::sandbox::is_journaled;
use super::staging::record_in_stage;
use super::start::StartError;
use crate::config::Limits;
use crate::conversation::{CallId, Report, UndoRecord};
use crate::effect::ChangeSet;
use crate::lock;
use crate::policy::Confinement;
use crate::process::Witness;
use crate::recording::{
    Ask, Journal, Logs, RecordContext, Recording, RunningCommand, Scanner, WriteLog, replay,
};
use crate::worktree::Worktree;
use crate::worktree::context::{RunContext, RunEvent};

/// What records the commands of one session. Sub-agents share it, so that no change is recorded
/// twice.
#[derive(Clone)]
pub struct Tracking {
    began: SystemTime,
    journal: Journal,
    scanner: Arc<Mutex<Scanner>>,
    logs: Arc<Mutex<Logs>>,
    /// The real paths that file tools have written.
    written: Arc<Mutex<BTreeSet<PathBuf>>>,
}

/// How one running command is followed.
pub enum Tracked {
    ByJournal,
    ByScan {
        _running: RunningCommand,
        is_sandboxed: bool,
    },
}

impl Tracking {
    pub fn begin() -> Self {
        Self {
            began: SystemTime::now(),
            journal: Journal::default(),
            scanner: Arc::default(),
            logs: Arc::default(),
            written: Arc::default(),
        }
    }

    /// redraft itself has written these.
    pub fn pass_over(&self, changes: &ChangeSet) {
        let paths = changes.by_path();
        self.journal
            .forget(paths.iter().map(|change| change.location.real()));
    }
}

impl Worktree {
    /// From now on, what is recorded waits in this session's folder until a message holds it.
    pub fn record_for_session(&self, folder: &Path) {
        *lock(&self.tracking.logs) = Logs::of_session(folder);
    }

    pub fn logs(&self) -> Logs {
        lock(&self.tracking.logs).clone()
    }

    /// Has later commands' changes to these files recorded as changes to sources.
    pub fn track(&self, changes: &ChangeSet) {
        let paths = changes
            .files()
            .iter()
            .map(|file| file.location.real().into());
        lock(&self.tracking.written).extend(paths);
    }

    /// Starts the copying for a command that will be scanned, which goes on while the guard lives.
    pub fn prepare_scan(&self, limits: &Limits) -> DropGuard {
        let stop = CancellationToken::new();
        if self.stage.is_none() {
            let (scanner, context) = (
                Arc::clone(&self.tracking.scanner),
                self.record_context(limits),
            );
            let stop = stop.clone();
            tokio::task::spawn_blocking(move || lock(&scanner).prepare(&context, &stop));
        }
        stop.drop_guard()
    }

    /// Prepares for a command in the project, which may start once this has returned.
    pub(in crate::worktree) async fn begin_tracking(
        &self,
        confinement: &Confinement,
        context: &RunContext<'_>,
    ) -> Result<Tracked, StartError> {
        if is_journaled(confinement) {
            return Ok(Tracked::ByJournal);
        }
        let (scanner, recording) = (
            Arc::clone(&self.tracking.scanner),
            self.record_context(context.limits),
        );
        let stop = context.stop.clone();
        let scan = crate::blocking(move || lock(&scanner).before(&recording, &stop));
        let running = context.stop.run_until_cancelled(scan).await.flatten();
        Ok(Tracked::ByScan {
            _running: running.ok_or(StartError::Stopped)?,
            is_sandboxed: matches!(confinement, Confinement::Sandbox(_)),
        })
    }

    /// Adds to a command's report what has changed by its end.
    pub(in crate::worktree) async fn end_tracking(
        &self,
        tracked: Tracked,
        report: &mut Report,
        context: &RunContext<'_>,
    ) {
        let (record, taken_back) = self.take_record(tracked, context).await;
        report.for_undo = record;
        if let Some(warning) = taken_back {
            report.for_model.output += &format!("\n[Note: {warning}.]");
        }
    }

    async fn take_record(
        &self,
        tracked: Tracked,
        context: &RunContext<'_>,
    ) -> (UndoRecord, Option<String>) {
        let (worktree, limits) = (self.clone(), *context.limits);
        let (recording, taken_back) =
            crate::blocking(move || worktree.take_recording(tracked, &limits)).await;
        if let Some(warning) = &taken_back {
            context.emit(RunEvent::Warning(warning.clone()));
        }
        (context.finish_recording(recording, self).await, taken_back)
    }

    /// What it returns has a log, so it is found later if it is dropped. It comes with a warning if
    /// some of it had to be taken back. This blocks.
    pub(super) fn take_recording(
        &self,
        tracked: Tracked,
        limits: &Limits,
    ) -> (Recording, Option<String>) {
        let context = self.record_context(limits);
        let (mut recording, is_sandboxed) = match tracked {
            Tracked::ByJournal => (self.tracking.journal.take(&context), true),
            Tracked::ByScan {
                _running: running,
                is_sandboxed,
            } => {
                drop(running);
                (lock(&self.tracking.scanner).take(&context), is_sandboxed)
            }
        };
        let taken_back =
            is_sandboxed.then(|| git_guard::take_back(&mut recording, self, self.tracking.began));
        (recording, taken_back.flatten())
    }

    /// Returns what jobs in a stage or under the journal have changed so far, which has to be recorded before a file tool's
    /// change is.
    pub async fn take_changes_of_jobs(&self, context: &RunContext<'_>) -> UndoRecord {
        if self.stage.is_some() && !self.jobs.all().is_empty() {
            return record_in_stage(self, context).await;
        }
        match self.tracking.journal.live_log() {
            Some(_) => self.take_record(Tracked::ByJournal, context).await.0,
            None => UndoRecord::default(),
        }
    }

    /// Returns all that has changed and is in no message: what jobs have done, and what a kill has
    /// kept from being reported. No call may be running. `stored` are the logs that messages hold.
    pub async fn take_late_changes(
        &self,
        stored: Vec<CallId>,
        context: &RunContext<'_>,
    ) -> UndoRecord {
        let newest = self.take_changes_of_jobs(context).await;
        self.tracking.journal.end_turn();
        let mut skipped = stored;
        skipped.extend(
            newest
                .operations
                .iter()
                .filter_map(|operation| operation.id.clone()),
        );
        let (tracking, recording) = (self.tracking.clone(), self.record_context(context.limits));
        let recordings = crate::blocking(move || {
            let mut scanner = lock(&tracking.scanner);
            scanner.recover(&recording);
            scanner.take(&recording);
            let mut logs = recording.logs.list();
            skipped.extend(tracking.journal.live_log());
            logs.retain(|id| !skipped.contains(id));
            Vec::from_iter(logs.into_iter().map(|id| replay(id, &recording)))
        });
        let mut record = UndoRecord::default();
        for recording in recordings.await {
            record.append(context.finish_recording(recording, self).await);
        }
        record.append(newest);
        record
    }

    /// Keeps a scan beside a job from taking what an undo has just done for the job's work.
    pub async fn pass_over_landing(&self, limits: &Limits) {
        let (scanner, context) = (
            Arc::clone(&self.tracking.scanner),
            self.record_context(limits),
        );
        crate::blocking(move || lock(&scanner).start_afresh(&context)).await;
    }

    /// Leaves the last changes of jobs in logs, and removes the copies that were made in case.
    pub async fn close_tracking(&self, limits: &Limits) {
        let (worktree, limits) = (self.clone(), *limits);
        crate::blocking(move || {
            worktree.take_recording(Tracked::ByJournal, &limits);
            let context = worktree.record_context(&limits);
            let mut scanner = lock(&worktree.tracking.scanner);
            scanner.take(&context);
            scanner.close(&context);
        })
        .await;
    }

    /// What hears of a sandboxed command's calls. A stage has other means.
    pub(super) fn witness(
        &self,
        confinement: &Confinement,
        context: &RunContext<'_>,
    ) -> std::io::Result<Option<Box<dyn Witness>>> {
        if self.stage.is_some() || !is_journaled(confinement) {
            return Ok(None);
        }
        let on_event = Arc::clone(&context.on_event);
        let runtime = tokio::runtime::Handle::current();
        let ask: Ask = Box::new(move |choice| {
            let (reply, answer) = oneshot::channel();
            let _in_runtime = runtime.enter();
            on_event(RunEvent::Question(choice, reply));
            answer.blocking_recv().ok()
        });
        let journal = self
            .tracking
            .journal
            .witness(self.record_context(context.limits), ask)?;
        Ok(Some(Box::new(GitGuard::new(self.workspace(), journal))))
    }

    pub fn record_context(&self, limits: &Limits) -> RecordContext {
        RecordContext {
            workspace: self.workspace(),
            blobs: Arc::clone(self.blobs()),
            write_log: WriteLog::of(self.project()),
            logs: self.logs(),
            written: lock(&self.tracking.written).clone(),
            max_file_bytes: limits.file_bytes() as u64,
        }
    }
}
