//! Implements several attempts at one task.
//!
//! An attempt is a branch of the conversation with a stage of its own. `start` and `try_again` have them
//! `fork`ed, `race` runs them side by side in their `lanes`, and `cross_check` tries them on each other's
//! tests. One of them is the session's own at any time, and `switch` changes which. All other commands know
//! only that one.

mod after_kill;
mod compare;
mod cross_check;
mod fork;
mod lanes;
mod race;
mod start;
mod switch;
mod try_again;

pub use after_kill::choose_after_kill;
pub use race::go_on;
pub use switch::{choose_model, conclude, show, show_one_with_changes};

use super::attempt_list;
use super::prompt::{UsersTurn, can_retry};
use crate::agent::input::Mentions;
use crate::agent::protocol::{AttemptsCommand, Command, Ending};
use crate::agent::state::Transcript;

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

/// Implements `/retry`. Unless a later turn has failed, it runs what the attempts' order still lacks.
pub async fn retry(
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let worktrees = &turn.session.worktrees;
    if attempt_list::has_others(worktrees) {
        let history = transcript.full_history(turn.frontend).await;
        let newest = try_again::newest_task(&history).map(|task| history.numbers()[task.last]);
        let has_later_turn = newest != Some(attempt_list::load(worktrees).task);
        let is_for_later_turn = has_later_turn && can_retry(transcript);
        if !is_for_later_turn
            && !switch::load_table(turn.session, turn.env)
                .await
                .is_complete()
        {
            return race::retry(turn, transcript).await;
        }
    }
    turn.retry(transcript).await.map(|()| None)
}
