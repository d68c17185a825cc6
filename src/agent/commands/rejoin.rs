//! Picks up a session whose turn has left its process: goes on with that, or says what it has come to.

use super::prompt::{self, Opening, UsersTurn};
use super::{attempts, leave_stage};
use crate::agent::env::Environment;
use crate::agent::protocol::{Command, Ending, Frontend, StageCommand};
use crate::agent::state::{DetachedTurn, HandedWork, Handover, OpenSession, Transcript};
use crate::session::Progress;
use crate::text::cause;

const WORK_WAS_CUT: &str = "[redraft has moved to another process. That has ended your jobs, and any call \
    that was running. The user did not mean to stop you: start again what you still need.]";
const WAS_KILLED: &str = "The detached turn was stopped, since its process has ended. What it had done is kept, and /retry goes on with it.";

/// Gives the environment the settings of a turn that was handed over. This launch's own flags win.
pub async fn prepare(
    env: &mut Environment,
    session: &mut OpenSession,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let Some(DetachedTurn::HandedOver(turn)) = DetachedTurn::of(&env.project, &session.state.id)
    else {
        return Ok(());
    };
    env.controls
        .start_in(env.setup().launch.mode.unwrap_or(turn.mode));
    let Handover {
        model,
        effort,
        checks,
        ..
    } = *turn;
    env.change_launch(
        |launch| {
            launch.model = launch.model.take().or(model);
            launch.effort = launch.effort.or(Some(effort));
            if launch.checks.is_empty() {
                launch.checks = checks;
            }
        },
        frontend,
    )
    .await?;
    prompt::prepare(env, session, frontend).await
}

/// Returns the command that is to follow.
pub async fn run(
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let UsersTurn {
        session,
        env,
        frontend,
        ..
    } = turn;
    let detached = DetachedTurn::of(&env.project, &session.id);
    let (project, id) = (env.project.clone(), session.id.clone());
    // A turn must not be gone on with twice.
    let forgotten = crate::blocking(move || DetachedTurn::forget(&project, &id)).await;
    forgotten.map_err(|error| {
        Ending::Failed(format!(
            "the detached turn was not joined: {}",
            cause(&error)
        ))
    })?;
    match detached {
        Some(DetachedTurn::HandedOver(handover)) => {
            return go_on(*handover, turn, transcript).await;
        }
        Some(DetachedTurn::InBackground(ended)) => {
            frontend.warn_of_all(ended.warnings);
            if ended.progress == Progress::Begun {
                frontend.notify(WAS_KILLED);
            } else if let Some(verdict) = ended.verdict {
                frontend.notify(format!(
                    "At the end of the detached turn: {}.",
                    verdict.words().to_lowercase()
                ));
            }
        }
        None => {}
    }
    let has_changes = session.worktrees.count_staged_files().await > 0
        || turn.checker().attempts().await.is_some();
    Ok(has_changes.then_some(Command::Stage(StageCommand::Review)))
}

async fn go_on(
    handover: Handover,
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let worktrees = &turn.session.worktrees;
    turn.budget.take_over(handover.spending);
    turn.session.approvals.take_over(handover.allowed);
    let note = handover.has_cut_work.then_some(WORK_WAS_CUT);
    let HandedWork::Turn { is_in_stage, time } = handover.work else {
        return attempts::go_on(note, turn, transcript).await;
    };
    let worktree = if is_in_stage {
        leave_stage::current_stage(worktrees, turn.frontend).await?
    } else {
        worktrees.project().clone()
    };
    let opening = Opening::GoOn {
        time_so_far: time,
        note,
    };
    turn.run_in(worktree, opening, transcript)
        .await
        .map(|()| None)
}
