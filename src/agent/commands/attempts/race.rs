//! Runs attempts side by side.

use std::time::Duration;

use futures_util::future::join_all;

use super::cross_check;
use super::lanes::{Lane, lane_of, lanes};
use super::switch::open_attempt;
use crate::agent::checks::CheckRounds;
use crate::agent::commands::attempt_list::{self, TurnRecord};
use crate::agent::commands::prompt::{Opening, UsersTurn};
use crate::agent::commands::{handover, leave_stage};
use crate::agent::protocol::{AttemptsCommand, Command, Ending, Event};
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

/// Runs the session's own attempt and these forks of it.
pub async fn begin(
    forks: Vec<OpenSession>,
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let opening = first_opening(transcript.session().stage());
    race(forks, true, opening, turn, transcript).await
}

/// Runs only these forks, since the session's own attempt has run already.
pub async fn add(
    forks: Vec<OpenSession>,
    turn: UsersTurn<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let opening = first_opening(transcript.session().stage());
    race(forks, false, opening, turn, transcript).await
}

fn first_opening(own: StageId) -> impl Fn(&Attempt, &Transcript) -> Opening {
    move |attempt, transcript| {
        let has_worked = transcript
            .recent()
            .iter()
            .any(|message| message.outcome().is_some());
        let note = (attempt.stage != own && has_worked).then_some(IS_A_FORK);
        Opening::GoOn {
            time_so_far: Duration::ZERO,
            note,
        }
    }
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

/// Goes on with the attempts that have failed or were stopped, if any, and ranks all anew.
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
    let marked = attempt_list::change(&turn.session.worktrees, |attempts| {
        attempts.are_running = true
    });
    turn.frontend.warn_of_all(marked.await.err());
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
    frontend.emit(Event::AttemptsBegun(
        lanes.iter().map(|lane| lane.attempt.clone()).collect(),
    ));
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
        cross_check::run(&lanes, turn).await;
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
        .unwrap_or_else(|ending| TurnRecord {
            progress: match ending {
                Ending::Interrupted if frontend.handing_over.is_asked() => Progress::Begun,
                ending => Progress::from(&ending),
            },
            ..TurnRecord::default()
        });
    let ending = Ending::from(&taken.progress);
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
) -> Result<TurnRecord, Ending> {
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
    frontend.emit(Event::Opened {
        session: None,
        title: None,
        history: own,
    });
    frontend.show_activity("making its stage");
    let worktree = leave_stage::current_stage(&session.worktrees, frontend).await?;
    worktree.in_stage(OpenStage::begin_turn).await?;
    if let Some(first) = first {
        frontend.show_activity("waiting for the provider's cache");
        let cached = tokio::time::timeout(WAIT_FOR_CACHE, first.first_wait.cancelled());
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
    Ok(taken)
}
