//! Implements what the user does with the stage: review it, apply it, edit it or discard it.

pub mod apply;
mod discard;
mod steps;

use std::sync::Arc;

use super::leave_stage;
use crate::agent::checks::Checker;
use crate::agent::env::Environment;
use crate::agent::exec::diagnostics::Diagnoser;
use crate::agent::protocol::{Command, Ending, Frontend, StageCommand};
use crate::agent::state::{SessionState, Transcript, Worktrees};
use crate::conversation::StageId;
use crate::stage::{Stage, StageError, StagedChanges};
use crate::text::diff::Diff;

const NOTHING_STAGED: &str = "Nothing is staged in this session.";

/// Returns the command that is to follow, if the user wants the agent to resolve a conflict.
pub async fn run(
    command: StageCommand,
    transcript: &mut Transcript,
    session: &SessionState,
    env: &Environment,
    frontend: &Frontend,
) -> Result<Option<Command>, Ending> {
    let worktrees = &session.worktrees;
    let checker = Checker {
        session,
        setup: env.setup(),
        frontend,
    };
    let room = checker.setup.settings().limits.result_bytes();
    match command {
        StageCommand::Review => review(&checker).await?,
        StageCommand::Look => drop(worktrees.stage(StageId::MAIN, frontend).await?),
        StageCommand::SwitchTo(mode) => {
            let then = leave_stage::switch_mode(mode, worktrees, &env.controls, frontend).await?;
            if then == leave_stage::Then::Review {
                review(&checker).await?;
            }
        }
        StageCommand::Discard => {
            discard::run(StageId::MAIN, transcript, worktrees, frontend).await?
        }
        StageCommand::Edit {
            staged,
            file,
            earlier,
            text,
        } => {
            if let Some(file) = staged.files.get(file) {
                let edit = Diff::new(earlier, text);
                steps::edit(
                    staged.stage,
                    file,
                    &edit,
                    room,
                    transcript,
                    worktrees,
                    frontend,
                )
                .await?;
            }
        }
        StageCommand::ApplyPaths {
            paths,
            skips_checks,
        } => {
            let checker = (!skips_checks).then_some(&checker);
            apply::apply_paths(
                StageId::MAIN,
                &paths,
                checker,
                transcript,
                worktrees,
                frontend,
            )
            .await?
        }
        StageCommand::Apply {
            staged,
            taken,
            skips_checks,
        } => {
            if !skips_checks {
                apply::confirm_if_checks_fail(&staged, &taken, &checker).await?;
            }
            let prompt =
                apply::apply_taken(&staged, &taken, room, transcript, worktrees, frontend).await?;
            return Ok(prompt.map(Command::Revise));
        }
    }
    Ok(None)
}

async fn review(checker: &Checker<'_>) -> Result<(), Ending> {
    let (worktrees, frontend) = (&checker.session.worktrees, checker.frontend);
    let mut changes = present_changes(StageId::MAIN, worktrees, frontend).await?;
    if changes.files.is_empty() {
        frontend.warn_of_all(changes.left_behind);
        frontend.notify(NOTHING_STAGED);
        return Ok(());
    }

    // Only the language servers need the view, so a review goes on without one.
    if let Ok(open) = worktrees.open_stage(StageId::MAIN, frontend).await {
        Diagnoser::new(&checker.setup, &open, frontend)
            .add_to_review(&mut changes)
            .await;
    }
    checker.offer_review(changes, None).await;
    Ok(())
}

/// This makes no stage where there is none.
async fn present_changes(
    stage: StageId,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<StagedChanges, Ending> {
    if !worktrees.stage_folder(stage).exists() {
        return Ok(StagedChanges::default());
    }
    let in_hand = worktrees.stage(stage, frontend).await?;
    match worktrees.stage_if_open(stage) {
        Some(open) if open.running_jobs() > 0 => Ok(open.staged_changes().await?),
        _ => frontend.blocking(move || in_hand.changes()).await,
    }
}

/// Puts aside what was committed in a stage that is about to go. Returns a sentence on that, if
/// there is any.
async fn keep_commits(
    stage: &Arc<Stage>,
    worktrees: &Worktrees,
) -> Result<Option<String>, StageError> {
    let (stage, folder) = (
        Arc::clone(stage),
        worktrees.project().project().commits_folder(),
    );
    crate::blocking(move || stage.keep_commits(&folder)).await
}
