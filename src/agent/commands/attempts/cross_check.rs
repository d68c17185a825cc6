//! Tries each finished attempt on the tests that the others have written.

use futures_util::future::join_all;

use super::lanes::{Lane, lane_of};
use crate::agent::checks::{CheckedAttempt, Checker};
use crate::agent::commands::prompt::UsersTurn;
use crate::agent::commands::{attempt_list, stage};
use crate::session::Progress;

pub async fn run(lanes: &[Lane], turn: UsersTurn<'_>) {
    let own = turn.session.worktrees.stage_folder().id();
    let attempts = attempt_list::load(&turn.session.worktrees);
    let done = attempts
        .kept()
        .filter(|attempt| attempt.has_changed && attempt.progress == Progress::Finished);
    let lanes = Vec::from_iter(done.filter_map(|attempt| lane_of(attempt.stage, lanes)));
    let state_of = |lane: &&Lane| {
        (lane.attempt.stage != own).then(|| turn.session.of_attempt(lane.attempt.stage))
    };
    let states = Vec::from_iter(lanes.iter().map(state_of));
    let checkers = Vec::from_iter(lanes.iter().zip(&states).map(|(lane, state)| Checker {
        session: state.as_ref().unwrap_or(turn.session),
        setup: lane.setup.as_ref().unwrap_or(turn.setup).get(),
        frontend: &lane.frontend,
    }));
    let checked = join_all(checkers.iter().map(|checker| Box::pin(check(checker)))).await;
    let checked = Vec::from_iter(checked.iter().flatten());
    let tries = checked.iter().enumerate().map(|(index, attempt)| {
        let mut others = checked.clone();
        others.remove(index);
        Box::pin(async move { attempt.run_tests_of(&others).await })
    });
    let results = join_all(tries).await;
    let stored = attempt_list::change(&turn.session.worktrees, |attempts| {
        attempts.cross_checked.clear();
        for (checked, result) in checked.iter().zip(results) {
            let stage = checked.checker.session.worktrees.stage_folder().id();
            if let (Some(attempt), Ok(failed)) = (attempts.with_stage(stage), result) {
                attempt.fails_of_others = failed;
                attempts.cross_checked.extend(checked.subject());
            }
        }
    });
    turn.frontend.warn_of_all(stored.await.err());
    drop(checkers);
    for state in states.into_iter().flatten() {
        turn.session.worktrees.put_aside(state.worktrees);
    }
}

async fn check<'a>(checker: &'a Checker<'a>) -> Option<CheckedAttempt<'a>> {
    let staged = stage::present_changes(&checker.session.worktrees, checker.frontend)
        .await
        .ok()?;
    CheckedAttempt::new(staged, checker).await
}
