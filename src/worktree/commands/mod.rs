//! Runs commands, custom tools, hooks and jobs in a worktree.

mod blame;
mod check;
mod exit_report;
mod git_guard;
mod hosts;
mod jobs;
mod privacy;
mod recorder;
mod rerun;
mod sandbox;
mod staging;
mod start;
mod tracking;
mod watch;

use std::sync::Arc;

pub use check::FinishedCheck;
use exit_report::{NO_OUTPUT, supervise};
use jobs::Launched;
pub use recorder::Recorder;
use rerun::{Finished, offer_if_blocked};
pub use sandbox::{Sandbox, make_missing_caches, without_container};
pub use staging::record_in_stage;
use start::start;
pub use start::{StartError, start_language_server};
pub use watch::WatchedFiles;

use super::Worktree;
use super::context::{Executed, RunContext, RunEvent};
use crate::conversation::Report;
use crate::effect::{JobAction, JobInput, Rerun, Run};
use crate::policy::{Approved, Confinement};
use crate::process::{Exit, JobCounter, JobError};

impl Worktree {
    pub async fn act_on_job(&self, action: JobAction, context: &RunContext<'_>) -> Executed {
        let acted = jobs::act(&self.jobs, action, context).await;
        acted.unwrap_or_else(|error| Executed::Done(Report::failed(error)))
    }

    pub async fn write_to_job(
        &self,
        approved: Approved<JobInput>,
        context: &RunContext<'_>,
    ) -> Executed {
        let written = jobs::write(&self.jobs, approved.into_effect(), context).await;
        written.unwrap_or_else(|error| Executed::Done(Report::failed(error)))
    }

    /// Carries out the user's own `/jobs`.
    pub async fn job_for_user(&self, action: JobAction) -> Result<String, JobError> {
        jobs::act_for_user(&self.jobs, action).await
    }

    /// Returns a note for each job whose end the model has not been told of.
    pub fn take_job_endings(&self) -> Vec<String> {
        jobs::take_endings(&self.jobs)
    }

    /// Whether sandboxed commands have turned out to get no network of their own.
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

    /// Returns a warning if commands have changed a file that acts beyond the turn.
    pub async fn check_watched_files(&self) -> Option<String> {
        if self.stage.is_some() {
            // Such a file acts only once it is applied, and its review has a caution.
            return None;
        }
        let workspace = &self.workspace();
        let warning = self.watched_files.end(workspace, self.project()).await;
        if self.jobs.running() > 0 {
            self.watched_files.begin(workspace, self.project()).await;
        }
        warning
    }

    /// The report's output is what the hook printed, which may be nothing. There is no exit if it
    /// failed to start.
    pub async fn run_hook(
        &self,
        approved: Approved<Run>,
        context: &RunContext<'_>,
    ) -> (Report, Option<Exit>) {
        let hook = self.run_to_end(approved.effect(), approved.confinement(), context);
        match self.tracked(hook, approved.confinement(), context).await {
            Ok(Finished {
                mut report, exit, ..
            }) => {
                report.for_model.output = report
                    .for_model
                    .output
                    .trim_start_matches(NO_OUTPUT)
                    .trim_start_matches('\n')
                    .into();
                (report, Some(exit))
            }
            Err(error) => (error.into_report(), None),
        }
    }

    /// What the user runs themselves is no part of any turn, so undo does not follow it.
    pub async fn run_for_user(&self, approved: Approved<Run>, context: &RunContext<'_>) -> Report {
        let command = self.run_to_end(approved.effect(), approved.confinement(), context);
        let finished = match &self.stage {
            Some(_) => staging::around(self, command, context).await,
            None => command.await,
        };
        match finished {
            Ok(finished) => finished.report,
            Err(error) => error.into_report(),
        }
    }

    /// Runs a command that the sandbox has blocked a second time.
    pub async fn run_again(&self, approved: Approved<Rerun>, context: &RunContext<'_>) -> Executed {
        let block = approved.effect().block.clone();
        let mut executed = self
            .run(approved.narrow_to(|rerun| rerun.run), context)
            .await;
        rerun::tell_of_first_run(&mut executed, &block);
        executed
    }

    pub async fn run(&self, approved: Approved<Arc<Run>>, context: &RunContext<'_>) -> Executed {
        let confinement = approved.confinement().clone();
        let run = approved.into_effect();
        if self.stage.is_none() {
            self.watched_files
                .begin(&self.workspace(), self.project())
                .await;
        }
        let executed = if run.background {
            self.run_as_job(run, confinement, context).await
        } else {
            self.run_in_foreground(run, confinement, context).await
        };
        if let Some(warning) = self.check_watched_files().await {
            context.emit(RunEvent::Warning(warning));
        }
        executed.unwrap_or_else(|error| Executed::Done(error.into_report()))
    }

    async fn run_in_foreground(
        &self,
        run: Arc<Run>,
        confinement: Confinement,
        context: &RunContext<'_>,
    ) -> Result<Executed, StartError> {
        let command = self.run_to_end(&run, &confinement, context);
        let finished = match confinement {
            // It can change nothing, so there is nothing to track.
            Confinement::ReadOnly { .. } => command.await?,
            _ => self.tracked(command, &confinement, context).await?,
        };
        Ok(offer_if_blocked(run, confinement, finished, &self.workspace(), context.stop).await)
    }

    async fn run_as_job(
        &self,
        run: Arc<Run>,
        confinement: Confinement,
        context: &RunContext<'_>,
    ) -> Result<Executed, StartError> {
        self.jobs.check_room()?;
        self.begin_command().await?;
        let tracked = match self.stage {
            Some(_) => None,
            None => Some(self.begin_tracking(&confinement, context).await?),
        };
        let child = start(&run, &confinement, self, context).await?;
        Ok(match jobs::launch(&self.jobs, child, &run, context).await {
            Launched::Running(report, job) => {
                if let Some(tracked) = tracked {
                    self.end_tracking_with(job, tracked, context);
                }
                Executed::Done(*report)
            }
            Launched::Ended(mut finished) => {
                match tracked {
                    Some(tracked) => {
                        self.end_tracking(tracked, &mut finished.report, context)
                            .await
                    }
                    None => finished.report.for_undo = record_in_stage(self, context).await,
                }
                offer_if_blocked(run, confinement, *finished, &self.workspace(), context.stop).await
            }
        })
    }

    /// Runs the command, and adds to its report what it has changed.
    async fn tracked(
        &self,
        command: impl Future<Output = Result<Finished, StartError>>,
        confinement: &Confinement,
        context: &RunContext<'_>,
    ) -> Result<Finished, StartError> {
        if self.stage.is_some() {
            return staging::around(self, command, context).await;
        }
        let tracked = self.begin_tracking(confinement, context).await?;
        let mut finished = command.await?;
        self.end_tracking(tracked, &mut finished.report, context)
            .await;
        Ok(finished)
    }

    async fn run_to_end(
        &self,
        run: &Run,
        confinement: &Confinement,
        context: &RunContext<'_>,
    ) -> Result<Finished, StartError> {
        let child = start(run, confinement, self, context).await?;
        let confined = child.confined.clone();
        let (output, exit) = supervise(child, run, context).await;
        let mut report = exit_report::report(run, &output, exit, confined.as_ref());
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
