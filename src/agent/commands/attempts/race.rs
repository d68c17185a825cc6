//! Runs attempts side by side, and then each one's tests on the others.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::relay::relay;
use super::switch::open_attempt;
use crate::agent::checks::{CheckRounds, CheckedAttempt, Checker};
use crate::agent::commands::attempt_list::{self, TurnTaken};
use crate::agent::commands::prompt::{Opening, UsersTurn};
use crate::agent::commands::{handover, leave_stage, stage};
use crate::agent::env::{CurrentSetup, Launch};
use crate::agent::protocol::{AttemptsCommand, Command, Ending, Event, Frontend, SharedAnswers};
use crate::agent::state::{HandedWork, OpenSession, SessionState, Transcript};
use crate::config::Mode;
use crate::conversation::StageId;
use crate::session::{Attempt, Progress};
use crate::stage::OpenStage;

/// A provider caches a prompt once it has begun to answer. Later attempts of the same model wait for that,
/// but no longer than this.
const WAIT_FOR_CACHE: Duration = Duration::from_secs(5);
const IS_A_FORK: &str = "[You go on in a new stage. It has the changes so far, but no build output, jobs or commits of yours.]";

/// One attempt that is to run.
struct Entrant<'a> {
    transcript: &'a mut Transcript,
    session: &'a SessionState,
    opening: Opening,
}

/// What each kept attempt works with, whether or not it runs now.
struct Lane {
    number: usize,
    attempt: Attempt,
    setup: Result<CurrentSetup, Ending>,
    frontend: Frontend,
    has_begun: CancellationToken,
}

/// Runs these new forks, and if `with_own` the session's own attempt too.
pub async fn begin(
    forks: Vec<OpenSession>,
    with_own: bool,
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let own = transcript.session().stage();
    let opening = |attempt: &Attempt, transcript: &Transcript| {
        let has_worked = transcript
            .recent()
            .iter()
            .any(|message| message.outcome().is_some());
        let note = (attempt.stage != own && has_worked).then_some(IS_A_FORK);
        Opening::GoOn {
            time_so_far: Duration::ZERO,
            note,
        }
    };
    race(forks, with_own, opening, turn, transcript).await
}

/// Goes on with the attempts that another process has handed over.
pub async fn go_on(
    note: Option<&'static str>,
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let opening = |attempt: &Attempt, _: &Transcript| Opening::GoOn {
        time_so_far: attempt.time,
        note,
    };
    resume(
        |progress| *progress == Progress::Begun,
        opening,
        turn,
        transcript,
    )
    .await
}

/// Goes on with the attempts that have failed, or were stopped or killed.
pub async fn retry(
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    turn.env.controls.start_in(Mode::Stage);
    resume(
        |progress| *progress != Progress::Finished,
        |_, _| Opening::Retry,
        turn,
        transcript,
    )
    .await
}

async fn resume(
    is_to_run: fn(&Progress) -> bool,
    opening: impl Fn(&Attempt, &Transcript) -> Opening,
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let _running = turn.begin(turn.frontend);
    let (own, attempts) = (
        transcript.session().stage(),
        attempt_list::load(&turn.session.worktrees),
    );
    let mut others = Vec::new();
    for attempt in attempts
        .kept_beside(own)
        .filter(|attempt| is_to_run(&attempt.progress))
    {
        others
            .push(open_attempt(attempt, transcript, turn.session, turn.env, turn.frontend).await?);
    }
    let with_own = attempts
        .kept()
        .any(|attempt| attempt.stage == own && is_to_run(&attempt.progress));
    race(others, with_own, opening, turn, transcript).await
}

async fn race(
    mut others: Vec<OpenSession>,
    with_own: bool,
    opening: impl Fn(&Attempt, &Transcript) -> Opening,
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let UsersTurn {
        session,
        env,
        frontend,
        budget,
        ..
    } = turn;
    let lanes = lanes(turn).await;
    let mut entrants = Vec::new();
    let of_others = others
        .iter_mut()
        .map(|other| (&mut other.transcript, &other.state));
    for (transcript, session) in with_own
        .then_some((&mut *transcript, session))
        .into_iter()
        .chain(of_others)
    {
        if let Some(lane) = lane_of(transcript.session().stage(), &lanes) {
            let opening = opening(&lane.attempt, transcript);
            entrants.push((
                lane,
                Entrant {
                    transcript,
                    session,
                    opening,
                },
            ));
        }
    }
    entrants.sort_by_key(|(lane, _)| lane.number);
    let running = Vec::from_iter(entrants.iter().map(|(lane, _)| *lane));
    let named = running
        .iter()
        .map(|lane| (lane.number, lane.attempt.model.clone()));
    frontend.emit(Event::AttemptsBegun(named.collect()));
    let runs = entrants.into_iter().map(|(lane, entrant)| {
        let first = running
            .iter()
            .find(|first| first.attempt.model == lane.attempt.model);
        Box::pin(run_one(
            entrant,
            lane,
            first.filter(|first| first.number != lane.number).copied(),
            turn,
        ))
    });
    join_all(runs).await;
    for other in others {
        session.worktrees.put_aside(other.state.worktrees);
    }
    if !frontend.stop.is_cancelled() {
        try_on_each_other(&lanes, turn).await;
    }
    if frontend.handing_over.is_asked() {
        return Err(handover::store(
            HandedWork::Attempts,
            transcript,
            session,
            env,
            frontend,
            budget,
        )
        .await);
    }
    Ok(Some(Command::Attempts(AttemptsCommand::Conclude)))
}

async fn lanes(turn: UsersTurn<'_>) -> Vec<Lane> {
    let cores = Arc::new(Semaphore::new(
        std::thread::available_parallelism().map_or(1, NonZero::get),
    ));
    let answers = SharedAnswers::default();
    let mut lanes: Vec<Lane> = Vec::new();
    for (index, attempt) in attempt_list::load(&turn.session.worktrees)
        .kept()
        .enumerate()
    {
        let setup = match lanes
            .iter()
            .find(|lane| lane.attempt.model == attempt.model)
        {
            Some(earlier) => earlier.setup.clone(),
            None => {
                let change = |launch: &mut Launch| {
                    launch.model = Some(attempt.model.clone());
                    launch.cores = Some(Arc::clone(&cores));
                };
                turn.env
                    .setup_with(change, turn.frontend)
                    .await
                    .map(CurrentSetup::new)
            }
        };
        let has_begun = CancellationToken::new();
        lanes.push(Lane {
            number: index + 1,
            attempt: attempt.clone(),
            setup,
            frontend: relay(index + 1, turn.frontend, &answers, has_begun.clone()),
            has_begun,
        });
    }
    lanes
}

fn lane_of(stage: StageId, lanes: &[Lane]) -> Option<&Lane> {
    lanes.iter().find(|lane| lane.attempt.stage == stage)
}

/// However this attempt ends, the others go on. `first` is an earlier one of the same model.
async fn run_one(entrant: Entrant<'_>, lane: &Lane, first: Option<&Lane>, turn: UsersTurn<'_>) {
    let (worktrees, frontend) = (&entrant.session.worktrees, &lane.frontend);
    if lane.attempt.progress != Progress::Begun {
        attempt_list::change_own(worktrees, frontend, |attempt| {
            attempt.progress = Progress::Begun
        })
        .await;
    }
    let taken = work(entrant, lane, first, turn)
        .await
        .unwrap_or_else(|ending| TurnTaken {
            progress: match ending {
                Ending::Interrupted if frontend.handing_over.is_asked() => Progress::Begun,
                ending => Progress::from(&Err(ending)),
            },
            ..TurnTaken::default()
        });
    let ending = match &taken.progress {
        Progress::Finished => Ending::Finished,
        Progress::Begun | Progress::Stopped => Ending::Interrupted,
        Progress::Failed(why) => Ending::failed(why),
    };
    let usage = taken.usage;
    attempt_list::add_turn(taken, worktrees, frontend).await;
    frontend.emit(Event::Ended { ending, usage });
}

/// An error means that the attempt has not come to its first request.
async fn work(
    entrant: Entrant<'_>,
    lane: &Lane,
    first: Option<&Lane>,
    turn: UsersTurn<'_>,
) -> Result<TurnTaken, Ending> {
    let Entrant {
        transcript,
        session,
        opening,
    } = entrant;
    let (setup, frontend) = (&lane.setup.clone()?, &lane.frontend);
    let messages = transcript
        .recent()
        .iter()
        .rev()
        .take_while(|message| message.prompt().is_none());
    let mut own = Vec::from_iter(messages.cloned());
    own.reverse();
    // A process that was killed has not stored this.
    let has_changed_before = own
        .iter()
        .filter_map(|message| message.outcome())
        .any(|outcome| !outcome.report.for_undo.is_empty());
    frontend.emit(Event::Opened {
        session: None,
        title: None,
        history: own,
    });
    frontend.show_activity("making its stage");
    let worktree = leave_stage::current_stage(&session.worktrees, frontend).await?;
    worktree.in_stage(OpenStage::begin_turn).await?;
    if let Some(first) = first {
        let cached = tokio::time::timeout(WAIT_FOR_CACHE, first.has_begun.cancelled());
        let _ = frontend.unless_stopped(cached).await?;
    }
    let turn = UsersTurn {
        session,
        setup,
        frontend,
        ..turn
    };
    let (_, taken) = turn
        .work(opening, &mut CheckRounds::default(), transcript, &worktree)
        .await;
    Ok(TurnTaken {
        has_changed: taken.has_changed || has_changed_before,
        ..taken
    })
}

async fn try_on_each_other(lanes: &[Lane], turn: UsersTurn<'_>) {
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
        Box::pin(async move {
            let Checker {
                session, frontend, ..
            } = attempt.checker;
            let result = attempt.run_tests_of(&others).await;
            if result.is_some() {
                attempt_list::change_own(&session.worktrees, frontend, |attempt| {
                    attempt.others_tests = result
                })
                .await;
            }
        })
    });
    join_all(tries).await;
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
