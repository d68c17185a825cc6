//! Implements several attempts at one task.
//!
//! An attempt is a branch of the conversation with a stage of its own. `start` and `try_again` have them
//! `fork`ed, and `race` runs them side by side, each behind a `relay`. One of them is the session's own at
//! any time, and `switch` changes which. All other commands know only that one.

mod compare;
mod fork;
mod race;
mod relay;
mod start;
mod switch;
mod try_again;

pub use race::go_on;
pub use switch::{choose_model, conclude, show, show_one_with_changes};

use super::attempt_list;
use super::prompt::UsersTurn;
use crate::agent::input::Mentions;
use crate::agent::protocol::{AttemptsCommand, Command, Ending};
use crate::agent::state::Transcript;
use crate::session::Progress;

/// Returns the command that is to follow.
pub async fn run(
    command: AttemptsCommand,
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    match command {
        AttemptsCommand::Start {
            lineup,
            prompt,
            argument,
        } => {
            let mentions = argument.map_or(Mentions::Typed, Mentions::InArgument);
            start::run(&lineup, prompt, mentions, turn, transcript).await
        }
        AttemptsCommand::TryAgain(lineup) => try_again::run(lineup, turn, transcript).await,
        AttemptsCommand::Compare(number) => compare::run(number, turn).await.map(|()| None),
        // These replace the session's transcript, so the router has carried them out already.
        AttemptsCommand::Conclude | AttemptsCommand::Show(_) => Ok(None),
    }
}

/// Implements `/retry`. Right after attempts, it goes on with each that has not finished.
pub async fn retry(
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let worktrees = &turn.session.worktrees;
    if attempt_list::has_others(worktrees) {
        let (attempts, history) = (
            attempt_list::load(worktrees),
            transcript.full_history(turn.frontend).await,
        );
        let task = try_again::newest_task(&history).map(|task| history.numbers()[task.last]);
        if attempts
            .kept()
            .any(|attempt| Some(attempt.task) == task && attempt.progress != Progress::Finished)
        {
            return race::retry(turn, transcript).await;
        }
    }
    turn.retry(transcript).await.map(|()| None)
}
