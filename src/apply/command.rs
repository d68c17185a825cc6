//! Runs commands, custom tools and hooks.

use std::sync::Arc;

use super::checks::LanguageServers;
use super::context::{Applied, ApplyContext, ApplyEvent};
use super::exit_report::{NO_OUTPUT, supervise};
use super::jobs::{self, Launched};
use super::rerun::{Finished, offer_if_blocked};
use super::sandbox::Sandbox;
use super::staging;
use super::start::{StartError, start};
use super::tracking::Tracking;
use super::watch::Watch;
use crate::conversation::Report;
use crate::effect::{JobAction, Run};
use crate::policy::{Approved, Confinement};
use crate::process::{Exit, JobCounter, JobError, Jobs};
use crate::stage::Stage;
use crate::workspace::Workspace;

/// What lasts from one command to the next in a workspace.
pub struct CommandRunner {
    pub(super) jobs: Jobs,
    pub(super) tracking: Tracking,
    sandbox: Arc<Sandbox>,
    language_servers: LanguageServers,
    watch: Watch,
    stage: Option<Arc<Stage>>,
}

impl CommandRunner {
    /// With a stage, all of its commands run there.
    pub fn new(stage: Option<Arc<Stage>>) -> Self {
        let sandbox = Arc::default();
        let jobs = Jobs::default();
        if let Some(stage) = &stage {
            stage.add_jobs(jobs.counter());
        }
        Self {
            jobs,
            tracking: Tracking::default(),
            language_servers: LanguageServers::new(Arc::clone(&sandbox)),
            sandbox,
            watch: Watch::default(),
            stage,
        }
    }

    pub fn language_servers(&self) -> &LanguageServers {
        &self.language_servers
    }

    pub fn stage(&self) -> Option<&Arc<Stage>> {
        self.stage.as_ref()
    }

    /// Makes a runner with jobs of its own, in the same sandbox.
    pub fn for_sub_agent(&self) -> Self {
        Self {
            tracking: self.tracking.clone(),
            sandbox: Arc::clone(&self.sandbox),
            language_servers: self.language_servers.for_sub_agent(),
            ..Self::new(self.stage.clone())
        }
    }

    /// Carries out the user's own `/jobs`.
    pub async fn job_for_user(&self, action: JobAction) -> Result<String, JobError> {
        jobs::act_for_user(&self.jobs, action).await
    }

    /// Returns a note for each job whose end the model has not been told of.
    pub fn take_job_endings(&self) -> Vec<String> {
        jobs::take_endings(&self.jobs)
    }

    /// Whether sandboxed commands have turned out to get no sockets at all.
    pub fn lacks_container(&self) -> bool {
        self.sandbox.lacks_container()
    }

    pub fn running_jobs(&self) -> usize {
        self.jobs.running()
    }

    pub fn job_counter(&self) -> JobCounter {
        self.jobs.counter()
    }

    pub async fn stop_jobs(&self) {
        self.jobs.stop_all().await;
    }

    /// Stops the jobs and the language servers.
    pub async fn close(&self) {
        self.stop_jobs().await;
        self.language_servers.stop().await;
    }

    /// Returns a warning if commands have changed a file that acts beyond the turn.
    pub async fn check_watched_files(&self, workspace: &Arc<Workspace>) -> Option<String> {
        if self.stage.is_some() {
            // Such a file acts only once it is applied, and its review has a caution.
            return None;
        }
        let warning = self.watch.end(workspace).await;
        if self.jobs.running() > 0 {
            self.watch.begin(workspace).await;
        }
        warning
    }

    /// The report's output is what the hook printed, which may be nothing. There is no exit if it
    /// failed to start.
    pub async fn run_hook(
        &self,
        approved: Approved<Run>,
        context: &ApplyContext<'_>,
    ) -> (Report, Option<Exit>) {
        let hook = self.run_to_end(approved.effect(), approved.confinement(), context);
        match self.tracked(hook, None, context).await {
            Ok(Finished {
                mut report, exit, ..
            }) => {
                report.for_model.output =
                    report.for_model.output.trim_start_matches(NO_OUTPUT).into();
                (report, Some(exit))
            }
            Err(error) => (error.into_report(), None),
        }
    }

    /// What the user runs themselves is no part of any turn, so undo does not follow it.
    pub async fn run_for_user(
        &self,
        approved: Approved<Run>,
        context: &ApplyContext<'_>,
    ) -> Report {
        let command = self.run_to_end(approved.effect(), approved.confinement(), context);
        let finished = match &self.stage {
            Some(stage) => staging::around(stage, command, Some(approved.effect()), context).await,
            None => command.await,
        };
        match finished {
            Ok(finished) => finished.report,
            Err(error) => error.into_report(),
        }
    }

    pub(super) async fn run(
        &self,
        run: Arc<Run>,
        confinement: Confinement,
        context: &ApplyContext<'_>,
    ) -> Applied {
        if self.stage.is_none() {
            self.watch.begin(&context.workspace).await;
        }
        let applied = if run.background {
            self.run_as_job(run, confinement, context).await
        } else {
            self.run_in_foreground(run, confinement, context).await
        };
        if let Some(warning) = self.check_watched_files(&context.workspace).await {
            (context.on_event)(ApplyEvent::Warning(warning));
        }
        applied.unwrap_or_else(|error| Applied::Done(error.into_report()))
    }

    async fn run_in_foreground(
        &self,
        run: Arc<Run>,
        confinement: Confinement,
        context: &ApplyContext<'_>,
    ) -> Result<Applied, StartError> {
        let command = self.run_to_end(&run, &confinement, context);
        let finished = match confinement {
            // It can change nothing, so there is nothing to track.
            Confinement::ReadOnly { .. } => command.await?,
            _ => self.tracked(command, Some(&run), context).await?,
        };
        Ok(offer_if_blocked(run, confinement, finished, context).await)
    }

    async fn run_as_job(
        &self,
        run: Arc<Run>,
        confinement: Confinement,
        context: &ApplyContext<'_>,
    ) -> Result<Applied, StartError> {
        self.jobs.check_room()?;
        if let Some(stage) = &self.stage {
            staging::in_stage(stage, &context.sync_context(), Stage::sync).await?;
        }
        let child = start(&run, &confinement, &self.sandbox, context).await?;
        Ok(match jobs::launch(&self.jobs, child, &run, context).await {
            Launched::Running(report) => Applied::Done(*report),
            Launched::Ended(finished) => {
                offer_if_blocked(run, confinement, *finished, context).await
            }
        })
    }

    /// Runs the command, and adds to its report what it has changed.
    async fn tracked(
        &self,
        command: impl Future<Output = Result<Finished, StartError>>,
        evidence: Option<&Run>,
        context: &ApplyContext<'_>,
    ) -> Result<Finished, StartError> {
        match &self.stage {
            Some(stage) => staging::around(stage, command, evidence, context).await,
            None => self.tracking.around(command, context).await,
        }
    }

    async fn run_to_end(
        &self,
        run: &Run,
        confinement: &Confinement,
        context: &ApplyContext<'_>,
    ) -> Result<Finished, StartError> {
        let child = start(run, confinement, &self.sandbox, context).await?;
        let confined = child.confined.clone();
        let (mut report, exit) = supervise(child, run.timeout, context).await;
        if let Some(folder) = &run.folder {
            let summary = &mut report.for_screen.summary;
            *summary = format!("in {} {summary}", folder.shown()).trim_end().into();
        }
        Ok(Finished {
            report,
            exit,
            confined,
        })
    }
}
