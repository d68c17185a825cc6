//! Makes the stage and the conversation of each new attempt, and puts it on the stored list.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::agent::commands::attempt_list;
use crate::agent::commands::perform::Performer;
use crate::agent::commands::prompt::UsersTurn;
use crate::agent::protocol::Ending;
use crate::agent::state::{OpenSession, Transcript};
use crate::attempts::Lineup;
use crate::conversation::{Direction, UndoRecord};
use crate::history::{LandingError, WantedOperations};
use crate::session::{Attempt, Session};
use crate::text::excerpt;
use crate::tree::show_relative;

const NOT_STARTED: &str = "no attempt was started";

/// How a fork gets from the present stage to the one before a task.
#[derive(Default)]
pub struct WayBack {
    /// Only the task has changed these.
    pub left_out: BTreeSet<PathBuf>,
    /// This is what it has done to the paths that were staged before it.
    pub undone: UndoRecord,
}

/// Fails if a model is not known, before anything has been done.
pub async fn models_of(lineup: &Lineup, turn: UsersTurn<'_>) -> Result<Vec<String>, Ending> {
    let setup = turn.env.setup();
    let mut models = Vec::new();
    for named in &lineup.0 {
        models.push(match named {
            Some(name) => {
                let chosen = setup
                    .settings()
                    .choose_model(name, turn.env.project.folders());
                chosen
                    .map_err(|error| {
                        Ending::Unusable(format!(
                            "{name} is neither a number of attempts nor a model: {error}"
                        ))
                    })?
                    .name()
            }
            None => setup.require_provider()?.model().name(),
        });
    }
    Ok(models)
}

/// Forks `conversation` and the session's stage once for each model. It has to end with the task. `own`
/// joins the list too, unless its stage is on it.
pub async fn make(
    models: &[String],
    own: Attempt,
    conversation: &Session,
    way_back: Option<&WayBack>,
    turn: UsersTurn<'_>,
    transcript: &Transcript,
) -> Result<Vec<OpenSession>, Ending> {
    let worktrees = &turn.session.worktrees;
    let listed = attempt_list::load(worktrees)
        .all
        .iter()
        .map(|attempt| attempt.stage)
        .max();
    let mut forks = Vec::new();
    let mut new = Vec::new();
    for model in models {
        let branch = conversation.fork(listed.unwrap_or_default());
        new.push(Attempt {
            stage: branch.stage(),
            model: model.clone(),
            ..Attempt::default()
        });
        forks.push(OpenSession {
            state: turn.session.of_attempt(branch.stage()),
            transcript: transcript.of_branch(branch, turn.setup),
        });
    }
    let made = async {
        for fork in &mut forks {
            copy_stage(fork, way_back.unwrap_or(&WayBack::default()), turn).await?;
        }
        let stored = attempt_list::change(worktrees, |attempts| {
            if attempts.with_stage(own.stage).is_none() {
                attempts.all.push(own);
            }
            attempts.all.extend(new);
            attempts.task = conversation.newest_number();
            attempts.are_running = true;
        });
        stored.await.map_err(not_started)
    };
    if let Err(ending) = made.await {
        for fork in forks {
            // No list names such a stage, so what is left of it goes with the session.
            let _ = fork.state.worktrees.remove_stage().await;
        }
        return Err(ending);
    }
    Ok(forks)
}

async fn copy_stage(
    fork: &mut OpenSession,
    way_back: &WayBack,
    turn: UsersTurn<'_>,
) -> Result<(), Ending> {
    let (own, worktrees, frontend) = (
        &turn.session.worktrees,
        &fork.state.worktrees,
        turn.frontend,
    );
    // A kill may have left a fork here that was never listed.
    if worktrees.stage_folder().path().exists() {
        worktrees.remove_stage().await?;
    }
    let (stage, copy) = (own.stage(frontend).await?, worktrees.load_stage().await?);
    let (left_out, blobs) = (way_back.left_out.clone(), Arc::clone(own.project().blobs()));
    for path in crate::blocking(move || stage.copy_to(&copy, &left_out, &blobs)).await? {
        frontend.warn_once(format!(
            "the new attempts lack {}, which cannot be read",
            show_relative(&path)
        ));
    }
    if way_back.undone.is_empty() {
        return Ok(());
    }
    let performer = Performer {
        transcript: &mut fork.transcript,
        worktrees,
        frontend,
        not_done: NOT_STARTED,
    };
    let plan = performer
        .plan(WantedOperations::reverse_of(
            &way_back.undone,
            Direction::Undo,
        ))
        .await?;
    let mut in_the_way = plan.conflicts();
    let mut landing = performer.prepare(plan).await?;
    in_the_way.append(&mut landing.account.left_out);
    if !in_the_way.is_empty() {
        let paths = excerpt(&in_the_way.join(", "), 500);
        return Err(not_started(format!(
            "{paths} cannot be had as it was before the task; /rewind lets you choose"
        )));
    }
    match landing.commit(&frontend.stop).await {
        Ok(_) => Ok(()),
        Err(LandingError::Stopped) => Err(Ending::Interrupted),
        Err(LandingError::Failed(why) | LandingError::HalfDone { why, .. }) => {
            Err(not_started(why))
        }
    }
}

fn not_started(why: impl std::fmt::Display) -> Ending {
    Ending::Failed(format!("{NOT_STARTED}: {why}"))
}
