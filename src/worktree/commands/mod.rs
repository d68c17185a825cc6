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
use exit_report::{NO_OUTPUT, show_output, supervise};
use jobs::Launched;
pub use privacy::store_for_commands;
pub use recorder::Recorder;
use rerun::{Finished, offer_if_blocked};
pub use sandbox::{Sandbox, make_missing_caches, without_container};
pub use staging::add_changes;
use start::start;
pub use start::{StartError, start_language_server};
use tracking::Tracking;
pub use watch::WatchedFiles;

use super::Worktree;
use super::context::{Executed, RunContext, RunEvent};
use crate::conversation::Report;
use crate::effect::{JobAction, JobInput, Program, Rerun, Run};
use crate::policy::{Approved, Confinement};
use crate::process::{Exit, JobError, Jobs};
use crate::stage::OpenStage;

impl Worktree {
    pub fn jobs(&self) -> &Jobs {
        &self.jobs
    }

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

    pub async fn start_sandbox(&self) {
        self.sandbox.container(self).await;
    }

    /// Whether sandboxed commands have turned out to get no network of their own.
    pub fn lacks_container(&self) -> bool {
        self.sandbox.lacks_container()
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
        let confinement = approved.confinement().clone();
        let run = Arc::new(approved.into_effect());
        let launched = async {
            self.begin_in_stage(OpenStage::begin_users_command).await?;
            self.launch(&run, &confinement, context).await
        };
        match launched.await {
            Ok(Launched::Running(report, _)) => *report,
            Ok(Launched::Ended(finished)) => {
                if let Err(error) = self.in_stage(OpenStage::end_users_command).await {
                    context.emit(RunEvent::Warning(error.to_string()));
                }
                finished.report
            }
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
        let executed = self.run_tracked(run, confinement, context).await;
        if let Some(warning) = self.check_watched_files().await {
            context.emit(RunEvent::Warning(warning));
        }
        executed.unwrap_or_else(|error| Executed::Done(error.into_report()))
    }

    async fn run_tracked(
        &self,
        run: Arc<Run>,
        confinement: Confinement,
        context: &RunContext<'_>,
    ) -> Result<Executed, StartError> {
        let tracking = self.begin_tracking(&confinement, context).await?;
        let mut finished = match self.launch(&run, &confinement, context).await? {
            Launched::Ended(finished) => finished,
            Launched::Running(mut report, job) => {
                if let Tracking::InProject(method) = tracking {
                    self.end_tracking_with(job, method, context);
                }
                self.say_if_still_in_stage(&confinement, &mut report);
                return Ok(Executed::Done(*report));
            }
        };
        self.end_tracking(tracking, &mut finished.report, context)
            .await;
        staging::note_reverted_work(self, &run, &finished.report, context).await;
        self.say_if_still_in_stage(&confinement, &mut finished.report);
        Ok(offer_if_blocked(run, confinement, *finished, &self.workspace(), context.stop).await)
    }

    /// A user who lets a command out of the sandbox may think that it has reached their project.
    fn say_if_still_in_stage(&self, confinement: &Confinement, report: &mut Report) {
        if self.stage.is_some() && matches!(confinement, Confinement::None) {
            let summary = &mut report.for_screen.summary;
            *summary = format!("in the stage  {summary}").trim_end().into();
        }
    }

    /// Starts a job, or waits for a command until it ends or the user sends it to the background.
    async fn launch(
        &self,
        run: &Arc<Run>,
        confinement: &Confinement,
        context: &RunContext<'_>,
    ) -> Result<Launched, StartError> {
        if run.background {
            self.jobs.check_room()?;
        }
        // The user may press Ctrl+B while the command still starts, so listening begins first.
        let to_background = context.to_background.notified();
        let mut child = start(run, confinement, self, context).await?;
        if run.background {
            return Ok(jobs::launch(&self.jobs, child, run, context).await);
        }
        // A custom tool's output is its result, so it has to be waited for.
        let may_be_job = matches!(run.program, Program::Shell(_)) && self.jobs.check_room().is_ok();
        let output = child.output.clone();
        let ended = tokio::select! {
            ended = show_output(&output, child.wait(run.timeout, context.stop), context) => ended,
            () = to_background, if may_be_job => {
                return Ok(jobs::take_over(&self.jobs, child, run, context));
            }
        };
        let confined = child.confined.clone();
        let (output, exit) = exit_report::collect(child, ended).await;
        Ok(Launched::Ended(Box::new(exit_report::finished(
            run, &output, exit, confined,
        ))))
    }

    /// Runs the command, and adds to its report what it has changed.
    async fn tracked(
        &self,
        command: impl Future<Output = Result<Finished, StartError>>,
        confinement: &Confinement,
        context: &RunContext<'_>,
    ) -> Result<Finished, StartError> {
        let tracking = self.begin_tracking(confinement, context).await?;
        let mut finished = command.await?;
        self.end_tracking(tracking, &mut finished.report, context)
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
        Ok(exit_report::finished(run, &output, exit, confined))
    }
}
