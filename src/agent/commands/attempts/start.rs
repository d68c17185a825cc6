//! Starts attempts at a new task. The first goes on in the session's own stage and conversation.

use super::{fork, race};
use crate::agent::commands::attempt_list;
use crate::agent::commands::prompt::UsersTurn;
use crate::agent::exec::Worker;
use crate::agent::input::{self, Mentions};
use crate::agent::protocol::{Command, Ending};
use crate::agent::state::Transcript;
use crate::attempts::Lineup;
use crate::config::Mode;
use crate::conversation::Prompt;
use crate::session::Attempt;
use crate::worktree::Worktree;

pub async fn run(
    lineup: &Lineup,
    prompt: Prompt,
    mentions: Mentions,
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let UsersTurn {
        session,
        env,
        frontend,
        ..
    } = turn;
    let (models, worktree) = match get_ready(lineup, turn).await {
        Ok(ready) => ready,
        Err(ending) => {
            input::give_back(prompt, &mentions, frontend);
            return Err(ending);
        }
    };
    // The mentions are read and the hooks are run once, for all attempts.
    let worker = Worker::new(worktree, frontend.clone(), session, &env.hub);
    let provider = env.setup().require_provider()?;
    input::add_prompt(prompt, mentions, &provider, transcript, env, &worker).await?;
    let _running = turn.begin(frontend);

    let own = Attempt {
        stage: transcript.session().stage(),
        model: models[0].clone(),
        ..Attempt::default()
    };
    attempt_list::forget_all(&session.worktrees, frontend).await?;
    let forks = fork::make(
        &models[1..],
        own,
        transcript.session(),
        None,
        turn,
        transcript,
    )
    .await?;
    race::begin(forks, turn, transcript).await
}

/// Returns the model of each attempt, and the stage.
async fn get_ready(
    lineup: &Lineup,
    turn: UsersTurn<'_>,
) -> Result<(Vec<String>, Worktree), Ending> {
    let models = fork::models_of(lineup, turn).await?;
    attempt_list::confirm_forgetting(&turn.session.worktrees, turn.frontend).await?;
    turn.env.controls.start_in(Mode::Stage);
    Ok((models, turn.enter_chosen_worktree().await?))
}
