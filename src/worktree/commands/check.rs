//! Runs one of the project's checks.

use std::sync::Arc;

use super::exit_report::{code_behind_pipe, notes_on_sandbox, supervise};
use super::rerun::{Finished, find_block, rerun_past};
use super::start::{StartError, start};
use crate::conversation::{Report, Status, UndoRecord};
use crate::effect::{Rerun, Run};
use crate::policy::{Approved, Confinement};
use crate::process::{Exit, shell_code};
use crate::worktree::Worktree;
use crate::worktree::context::RunContext;

/// A check that has ended, or has been stopped.
pub struct FinishedCheck {
    pub output: String,
    /// There is none if it did not end by itself. A failure behind a pipe counts.
    pub exit_code: Option<i32>,
    /// What it has changed in the project. A stage for checks needs no record.
    pub for_undo: UndoRecord,
    /// There is one if it has failed because the sandbox blocked it.
    pub rerun: Option<Rerun>,
    /// These words follow "the sandbox kept it from".
    pub blocked: Option<String>,
}

impl Worktree {
    pub async fn run_check(
        &self,
        approved: Approved<Run>,
        context: &RunContext<'_>,
    ) -> Result<FinishedCheck, StartError> {
        let confinement = approved.confinement().clone();
        let run = Arc::new(approved.into_effect());
        let command = async {
            let child = start(&run, &confinement, self, context).await?;
            let confined = child.confined.clone();
            let (output, exit) = supervise(child, &run, context).await;
            let report = Report::new(Status::Ok, output);
            Ok(Finished {
                report,
                exit,
                confined,
            })
        };
        let finished = match self.stage {
            Some(_) => command.await?,
            None => self.tracked(command, &confinement, context).await?,
        };
        let output = &finished.report.for_model.output;
        let exit_code = match finished.exit {
            exit if exit.is_success() => code_behind_pipe(&run, output).or(Some(0)),
            Exit::Ended { status, .. } => Some(shell_code(status)),
            Exit::TimedOut(_) | Exit::Stopped => None,
        };
        let mut rerun = None;
        if exit_code != Some(0)
            && let Confinement::Sandbox(opened) = confinement
            && let Some(block) = find_block(&run, &finished, &self.workspace(), context.stop).await
        {
            rerun = Some(rerun_past(block, run, opened, output));
        }
        let mut blocked = rerun.as_ref().map(|rerun| rerun.block.what.clone());
        let mut output = finished.report.for_model.output;
        if let Some(confined) = finished.confined.filter(|_| exit_code != Some(0)) {
            let hosts = Vec::from_iter(confined.gate.iter().flat_map(|gate| gate.refused_hosts()));
            if !hosts.is_empty() {
                blocked = Some(format!("reaching {}", hosts.join(", ")));
            }
            output.extend(
                notes_on_sandbox(&confined)
                    .iter()
                    .map(|note| format!("\n{note}")),
            );
        }
        Ok(FinishedCheck {
            output,
            blocked,
            exit_code,
            for_undo: finished.report.for_undo,
            rerun,
        })
    }
}
