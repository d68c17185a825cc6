//! Finds out for undo what commands change in the project: by the journal where their calls can be
//! held, and else by a scan.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::git_guard::GitGuard;
use super::recorder::Method;
use super::sandbox::is_journaled;
use super::staging::add_changes;
use super::start::StartError;
use crate::config::Limits;
use crate::conversation::{CallId, Report, StageId, UndoRecord, WorktreeId};
use crate::effect::ChangeSet;
use crate::lock;
use crate::policy::Confinement;
use crate::process::{Job, Witness};
use crate::recording::{Ask, Logs, RecordContext, Recording, WriteLog, replay_all_but};
use crate::session::SavedOutput;
use crate::stage::{OpenStage, RunningInView};
use crate::worktree::Worktree;
use crate::worktree::context::{RunContext, RunEvent};

/// How a running command's changes are found.
pub(in crate::worktree) enum Tracking {
    /// The command can change nothing.
    NotNeeded,
    InStage(RunningInView),
    InProject(Method),
}

impl Worktree {
    /// From now on, what is recorded waits in this session's folder until a message holds it.
    pub fn record_for_session(&self, folder: &Path) {
        *lock(&self.recorder.logs) = Logs::of_session(folder);
        self.sandbox
            .set_saved_output(Some(SavedOutput::in_session(folder).folder()));
    }

    pub fn logs(&self) -> Logs {
        lock(&self.recorder.logs).clone()
    }

    /// Has later commands' changes to these files recorded as changes to sources.
    pub fn track(&self, changes: &ChangeSet) {
        let paths = changes
            .files()
            .iter()
            .map(|file| file.location.real().into());
        lock(&self.recorder.written).extend(paths);
    }

    /// Starts the copying for a command that will be scanned, which goes on while the guard lives.
    pub fn prepare_scan(&self, limits: &Limits) -> DropGuard {
        let stop = CancellationToken::new();
        if self.stage.is_none() {
            let (recorder, context) = (Arc::clone(&self.recorder), self.record_context(limits));
            let stop = stop.clone();
            tokio::task::spawn_blocking(move || lock(&recorder.scanner).prepare(&context, &stop));
        }
        stop.drop_guard()
    }

    /// Prepares for a command, which may start once this has returned.
    pub(in crate::worktree) async fn begin_tracking(
        &self,
        confinement: &Confinement,
        context: &RunContext<'_>,
    ) -> Result<Tracking, StartError> {
        if matches!(confinement, Confinement::ReadOnly { .. }) {
            return Ok(Tracking::NotNeeded);
        }
        if self.stage.is_some() {
            let running = self.begin_in_stage(OpenStage::begin_command).await?;
            return Ok(Tracking::InStage(running));
        }
        if is_journaled(confinement) {
            return Ok(Tracking::InProject(Method::Journal));
        }
        let (recorder, recording) = (
            Arc::clone(&self.recorder),
            self.record_context(context.limits),
        );
        let stop = context.stop.clone();
        let scan = crate::blocking(move || lock(&recorder.scanner).before(&recording, &stop));
        let running = context.stop.run_until_cancelled(scan).await.flatten();
        Ok(Tracking::InProject(Method::Scan {
            running: running.ok_or(StartError::Stopped)?,
            sandboxed: matches!(confinement, Confinement::Sandbox(_))
                .then(|| Arc::clone(&self.recorder.sandboxed_scans)),
        }))
    }

    /// Adds to a command's report what has changed by its end.
    pub(in crate::worktree) async fn end_tracking(
        &self,
        tracking: Tracking,
        report: &mut Report,
        context: &RunContext<'_>,
    ) {
        let method = match tracking {
            Tracking::NotNeeded => return,
            Tracking::InStage(running) => return add_changes(self, running, report, context).await,
            Tracking::InProject(method) => method,
        };
        if let Some(warning) = self.collect(method, context.limits).await {
            report.tell_model(format!("[Note: {warning}.]"));
            context.emit(RunEvent::Warning(warning));
        }
        report.for_undo = self.take_collected(context).await;
    }

    /// Collects a job's changes as soon as it ends. What the user saves later must not count as its
    /// work, and a hook that it has written must not stay until their next message.
    pub(super) fn end_tracking_with(
        &self,
        job: Arc<Job>,
        method: Method,
        context: &RunContext<'_>,
    ) {
        let (worktree, limits) = (self.clone(), *context.limits);
        let on_event = Arc::clone(&context.on_event);
        tokio::spawn(async move {
            job.ended().await;
            if let Some(warning) = worktree.collect(method, &limits).await {
                on_event(RunEvent::Warning(warning));
            }
        });
    }

    /// What jobs have changed so far has to be recorded before a file tool's change is.
    pub async fn collect_changes_before(&self, changes: &Arc<ChangeSet>, context: &RunContext<'_>) {
        if self.stage.is_some() {
            let (changes, workspace) = (Arc::clone(changes), self.workspace());
            let collect =
                move |stage: &OpenStage| stage.collect_changes_before(&changes, &workspace);
            if let Err(error) = self.in_stage(collect).await {
                context.emit(RunEvent::Warning(error.to_string()));
            }
        } else if self.recorder.journal.live_log().is_some()
            && let Some(warning) = self.collect(Method::Journal, context.limits).await
        {
            context.emit(RunEvent::Warning(warning));
        }
    }

    /// Returns all that has been collected, for the caller to store.
    pub async fn take_collected(&self, context: &RunContext<'_>) -> UndoRecord {
        let (recorder, stage) = (Arc::clone(&self.recorder), self.stage.clone());
        let take = move || match stage {
            Some(stage) => stage.take_recordings(),
            None => recorder.take_waiting(),
        };
        let mut record = UndoRecord::default();
        for recording in crate::blocking(take).await {
            record.append(context.finish_recording(recording, self).await);
        }
        record
    }

    /// Returns all that has changed and is in no message: what jobs have done, and what a kill has
    /// kept from being reported. No call may be running. `stored` are the logs that messages hold.
    pub async fn take_late_changes(
        &self,
        stored: Vec<CallId>,
        context: &RunContext<'_>,
    ) -> UndoRecord {
        let (worktree, recording) = (self.clone(), self.record_context(context.limits));
        let collect = move || {
            worktree
                .recorder
                .collect_all(stored, &recording, &|recording| {
                    worktree.take_back(recording)
                })
        };
        for warning in crate::blocking(collect).await {
            context.emit(RunEvent::Warning(warning));
        }
        self.take_collected(context).await
    }

    /// Returns what the logs of one of this project's stages hold, but for the `stored` ones. The stage
    /// need not be open.
    pub async fn read_logs_of_stage(
        &self,
        stage: StageId,
        stored: Vec<CallId>,
        limits: &Limits,
    ) -> UndoRecord {
        let mut context = self.record_context(limits);
        context.logs = context.logs.of_stage(stage);
        crate::blocking(move || {
            let package = context.workspace.extent().package();
            let mut record = UndoRecord::default();
            for recording in replay_all_but(&stored, &context) {
                record.append(recording.into_record(WorktreeId::Stage, package, &context.blobs));
            }
            record
        })
        .await
    }

    /// Keeps a scan beside a job from taking what an undo has just done for the job's work.
    pub async fn pass_over_landing(&self, limits: &Limits) {
        let (recorder, context) = (Arc::clone(&self.recorder), self.record_context(limits));
        crate::blocking(move || lock(&recorder.scanner).start_afresh(&context)).await;
    }

    /// Leaves the last changes of jobs in logs, and removes the copies that were made in case. Returns
    /// a warning if some change had to be taken back.
    pub async fn close_tracking(&self, limits: &Limits) -> Option<String> {
        let warning = self.collect(Method::Journal, limits).await;
        let (recorder, context) = (Arc::clone(&self.recorder), self.record_context(limits));
        crate::blocking(move || lock(&recorder.scanner).close(&context)).await;
        warning
    }

    async fn collect(&self, method: Method, limits: &Limits) -> Option<String> {
        let (worktree, context) = (self.clone(), self.record_context(limits));
        crate::blocking(move || {
            worktree
                .recorder
                .collect(method, &context, &|recording| worktree.take_back(recording))
        })
        .await
    }

    fn take_back(&self, recording: &mut Recording) -> Option<String> {
        self.recorder
            .users_versions
            .take_back_others(recording, self)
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
            .recorder
            .journal
            .witness(self.record_context(context.limits), ask)?;
        Ok(Some(Box::new(GitGuard::new(
            self.workspace(),
            &self.recorder.users_versions,
            journal,
        ))))
    }

    pub fn record_context(&self, limits: &Limits) -> RecordContext {
        RecordContext {
            workspace: self.workspace(),
            blobs: Arc::clone(self.blobs()),
            write_log: WriteLog::of(self.project()),
            logs: self.logs(),
            written: lock(&self.recorder.written).clone(),
            max_file_bytes: limits.file_bytes() as u64,
        }
    }
}
