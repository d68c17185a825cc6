//! Gives each attempt its model, its share of the cores, and its way to the user.

use std::num::NonZero;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::agent::commands::attempt_list;
use crate::agent::commands::prompt::UsersTurn;
use crate::agent::env::{CurrentSetup, Launch};
use crate::agent::protocol::{Ending, Event, Frontend, SharedAnswers};
use crate::conversation::StageId;
use crate::session::Attempt;

/// What each kept attempt works with, whether or not it runs now.
pub struct Lane {
    pub number: usize,
    pub attempt: Attempt,
    pub setup: Result<CurrentSetup, Ending>,
    pub frontend: Frontend,
    /// This is cancelled when its first request has been answered in any way.
    pub first_wait: CancellationToken,
}

pub async fn lanes(turn: UsersTurn<'_>) -> Vec<Lane> {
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
        let first_wait = CancellationToken::new();
        lanes.push(Lane {
            number: index + 1,
            attempt: attempt.clone(),
            setup,
            frontend: relay(index + 1, turn.frontend, &answers, first_wait.clone()),
            first_wait,
        });
    }
    lanes
}

pub fn lane_of(stage: StageId, lanes: &[Lane]) -> Option<&Lane> {
    lanes.iter().find(|lane| lane.attempt.stage == stage)
}

/// Passes an attempt's events on to the user, marked with its number.
fn relay(
    number: usize,
    user: &Frontend,
    answers: &SharedAnswers,
    first_wait: CancellationToken,
) -> Frontend {
    let passed_on = user.clone();
    user.for_attempt(number, answers).with_sink(move |event| {
        if event.ends_wait_for_model() {
            first_wait.cancel();
        }
        match event {
            Event::Ask(_)
            | Event::QuestionChanged
            | Event::QuestionWithdrawn
            | Event::Unsaved(_) => passed_on.emit(event),
            // Most warnings are about the project, and so come from every attempt.
            Event::Warning(text) => {
                if passed_on.is_first_warning_of(&format!("attempts: {text}")) {
                    passed_on.emit(Event::Warning(format!("attempt {number}: {text}")));
                }
            }
            event => passed_on.emit(Event::InAttempt(number, Box::new(event))),
        }
    })
}
