//! Offers to start in the project the jobs that an apply has stopped.

use std::sync::Arc;

use super::landing::StoppedJobs;
use crate::agent::env::Setup;
use crate::agent::exec::run_context;
use crate::agent::protocol::{Confirmation, Ending, Frontend};
use crate::agent::state::Worktrees;
use crate::conversation::Status;
use crate::effect::Run;
use crate::policy::Approved;
use crate::text::excerpt;
use crate::worktree::Executed;

const START: &str = "Start again in the project";

pub async fn offer_to_start(
    jobs: StoppedJobs,
    worktrees: &Worktrees,
    setup: &Setup,
    frontend: &Frontend,
) -> Result<(), Ending> {
    if jobs.is_empty() {
        return Ok(());
    }
    let commands = Vec::from_iter(jobs.iter().map(|job| job.spec.run.to_string()));
    let question = format!(
        "This ran in the stage, and has ended with it:\n\n{}\n",
        commands.join("\n")
    );
    worktrees.show_status(frontend).await;
    // The apply is done, so Esc only means no.
    if !matches!(
        frontend.confirm(question, START).await,
        Ok(Confirmation::Given)
    ) {
        return Ok(());
    }
    let project = worktrees.project();
    let workspace = project.workspace();
    let context = run_context(setup, &setup.settings().limits, None, frontend);
    for job in jobs {
        let folder = job
            .spec
            .run
            .folder
            .as_ref()
            .map(|folder| workspace.locate(folder.shown()));
        let run = Run {
            folder: folder.transpose().map_err(Ending::failed)?,
            ..Run::clone(&job.spec.run)
        };
        let command = excerpt(&job.command(), 200);
        let report = match project
            .run(
                Approved::job_again(Arc::new(run), job.spec.is_sandboxed),
                &context,
            )
            .await
        {
            Executed::Done(report)
            | Executed::FollowUp {
                so_far: Some(report),
                ..
            } => report,
            _ => continue,
        };
        let outcome = format!(
            "In the project, {}: {command}\n{}",
            report.for_screen.summary,
            report.shown_output()
        );
        match report.status {
            Status::Ok => frontend.notify(outcome.trim_end()),
            _ => frontend.warn(outcome.trim_end().into()),
        }
    }
    Ok(())
}
