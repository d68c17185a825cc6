//! Ends attempts whose process was killed, as Esc would have.

use super::switch::{load_table, switch_to};
use crate::agent::commands::attempt_list;
use crate::agent::env::Environment;
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{DetachedTurn, OpenSession};
use crate::conversation::Usage;
use crate::session::{Attempt, Progress, Session};

/// A session that has just been opened goes on in its best attempt, and not in the last one to write.
pub async fn choose_after_kill(session: &mut OpenSession, env: &Environment, frontend: &Frontend) {
    if attempt_list::load(&session.state.worktrees).are_running
        && !DetachedTurn::is_handed_over(&env.project, &session.state.id)
        && let Err(Ending::Failed(why)) = choose(session, env, frontend).await
    {
        frontend.warn(format!("the best attempt has not been chosen: {why}"));
    }
}

async fn choose(
    session: &mut OpenSession,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let worktrees = &session.state.worktrees;
    attempt_list::observe_all(worktrees, frontend).await?;
    let mut listed = attempt_list::load(worktrees);
    for attempt in listed
        .all
        .iter_mut()
        .filter(|attempt| attempt.progress == Progress::Begun)
    {
        let (own, stage, task) = (
            session.transcript.session().clone(),
            attempt.stage,
            listed.task,
        );
        let (branch, _) = crate::blocking(move || own.branch_of(stage, task)).await?;
        count_from_messages(attempt, &branch, task).await;
    }
    let stored = attempt_list::change(worktrees, |attempts| attempts.all = listed.all);
    stored.await.map_err(Ending::Failed)?;
    let table = load_table(&session.state, env).await;
    match table.ranked().first() {
        Some(best) => switch_to(best, &table, session, env, frontend).await,
        None => Ok(()),
    }
}

/// The list learns of a turn only at its end, but each of its messages is stored as it comes.
async fn count_from_messages(attempt: &mut Attempt, branch: &Session, task: u64) {
    let history = branch.full_history().await;
    let first = history.numbers().partition_point(|number| *number <= task);
    let own = &history.messages[first..];
    let used: Usage = own.iter().map(|message| message.usage()).sum();
    attempt.usage = used.without(attempt.counted_of_others);
    attempt.progress = Progress::Stopped;
    attempt.has_changed |= own
        .iter()
        .filter_map(|message| message.reply())
        .any(|reply| reply.calls().next().is_some());
    if attempt.time.is_zero()
        && let [first, .., last] = history.numbers()[first..]
    {
        attempt.time = branch.time_between(first, last).unwrap_or_default();
    }
}
