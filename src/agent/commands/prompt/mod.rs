//! Implements the user's turn: where it runs, how it begins, and what follows its end.

mod steps;

use std::time::{Duration, Instant};

use super::attempt_list::{self, TurnRecord};
use super::turn_summary::TurnSummary;
use super::{handover, late_changes, leave_stage, models, reload};
use crate::agent::checks::{CheckRounds, Checker};
use crate::agent::env::{CurrentSetup, Environment};
use crate::agent::exec::Worker;
use crate::agent::exec::diagnostics::Diagnoser;
use crate::agent::input::{self, Mentions};
use crate::agent::protocol::{Ending, Event, Frontend};
use crate::agent::state::{
    Budget, DetachedTurn, HandedWork, OpenSession, SessionState, Transcript,
};
use crate::agent::sub_agent::SubAgents;
use crate::agent::turn::Turn;
use crate::config::Mode;
use crate::conversation::{Message, Prompt, Step};
use crate::session::Progress;
use crate::stage::OpenStage;
use crate::worktree::Worktree;
use steps::last_answer;

const GO_ON: &str = "[Your answer broke off. Go on with it.]";

/// What a turn begins with.
pub enum Opening {
    Prompt(Prompt, Mentions),
    /// The prompt is in the conversation already.
    Retry,
    /// The turn goes on from its last whole step, as after a handover or the fork of an attempt.
    GoOn {
        time_so_far: Duration,
        note: Option<&'static str>,
    },
}

/// Brings the configuration and the servers' tools up to date, and makes sure of a model.
pub async fn prepare(
    env: &mut Environment,
    session: &mut OpenSession,
    frontend: &Frontend,
) -> Result<(), Ending> {
    reload::now(env, &session.transcript, frontend).await;
    env.wait_for_servers(frontend).await;
    reload::if_asked(env, &session.transcript, frontend).await;
    models::ensure(env, session, frontend).await
}

/// A turn that the user has asked for.
#[derive(Clone, Copy)]
pub struct UsersTurn<'a> {
    pub session: &'a SessionState,
    pub env: &'a Environment,
    /// This is the environment's, but for an attempt.
    pub setup: &'a CurrentSetup,
    pub frontend: &'a Frontend,
    pub budget: &'a Budget,
}

impl UsersTurn<'_> {
    pub async fn run(
        &self,
        prompt: Prompt,
        mentions: Mentions,
        transcript: &mut Transcript,
    ) -> Result<(), Ending> {
        self.run_where_chosen(Opening::Prompt(prompt, mentions), transcript)
            .await
    }

    pub async fn revise(
        &self,
        comments: String,
        transcript: &mut Transcript,
    ) -> Result<(), Ending> {
        // The review may have been opened from another mode.
        self.env.controls.start_in(Mode::Stage);
        self.run(Prompt::new(comments), Mentions::Ignore, transcript)
            .await
    }

    /// This does nothing outside the demo, or once the demo has been played.
    pub async fn play_demo(&self, transcript: &mut Transcript) -> Result<(), Ending> {
        match &self.env.demo {
            Some(demo) if transcript.recent().is_empty() => {
                self.run(Prompt::new(&demo.prompt), Mentions::Ignore, transcript)
                    .await
            }
            _ => Ok(()),
        }
    }

    /// Goes on with a turn that failed or was stopped. What it had done is not done again.
    pub async fn retry(&self, transcript: &mut Transcript) -> Result<(), Ending> {
        if !can_retry(transcript) {
            self.frontend.notify(
                "There is no failed turn to retry. /rewind goes back to an earlier prompt.",
            );
            return Ok(());
        }
        self.run_where_chosen(Opening::Retry, transcript).await
    }

    async fn run_where_chosen(
        &self,
        opening: Opening,
        transcript: &mut Transcript,
    ) -> Result<(), Ending> {
        let worktree = match self.enter_chosen_worktree().await {
            Ok(worktree) => worktree,
            Err(ending) => {
                if let Opening::Prompt(prompt, mentions) = opening {
                    input::give_back(prompt, &mentions, self.frontend);
                }
                return Err(ending);
            }
        };
        self.run_in(worktree, opening, transcript).await
    }

    pub async fn run_in(
        &self,
        worktree: Worktree,
        opening: Opening,
        transcript: &mut Transcript,
    ) -> Result<(), Ending> {
        let worktrees = &self.session.worktrees;
        let is_in_stage = worktree.stage().is_some();
        let earlier = match opening {
            Opening::GoOn { time_so_far, .. } => time_so_far,
            _ => Duration::ZERO,
        };
        let mut rounds = CheckRounds::default();
        let (ending, taken) = self.work(opening, &mut rounds, transcript, &worktree).await;
        let work = HandedWork::Turn {
            is_in_stage,
            time: earlier + taken.time,
        };
        let is_handed_over = taken.progress == Progress::Begun;
        if is_in_stage && attempt_list::has_others(worktrees) {
            attempt_list::add_turn(taken, worktrees, self.frontend).await;
        }
        if is_handed_over {
            return Err(handover::store(
                work,
                transcript,
                self.session,
                self.env,
                self.frontend,
                self.budget,
            )
            .await);
        }
        ending.and(self.offer_review(&worktree, &rounds).await)
    }

    /// Takes the turn from its opening to its summary. One that is handed over has only `Begun`.
    pub async fn work(
        &self,
        opening: Opening,
        rounds: &mut CheckRounds,
        transcript: &mut Transcript,
        worktree: &Worktree,
    ) -> (Result<(), Ending>, TurnRecord) {
        let began = Instant::now();
        let staged = || worktree.stage().map(|open| open.stage().staged_states());
        let staged_before = staged();
        let has_prompt = !matches!(opening, Opening::Prompt(..));
        let (mut summary, frontend) = TurnSummary::begin(has_prompt, self.frontend);
        if let Opening::GoOn { time_so_far, .. } = opening {
            summary.add_earlier(time_so_far, transcript);
        }
        let used_before = summary.usage();
        let worker = Worker::new(worktree.clone(), frontend, self.session, &self.env.hub);
        let mut ending = Box::pin(self.take_turn(opening, rounds, transcript, &worker)).await;
        self.record_late_changes(transcript, &worker).await;
        let mut taken = TurnRecord {
            model: self
                .setup
                .get()
                .provider
                .as_ref()
                .map(|provider| provider.model().name()),
            progress: ending
                .as_ref()
                .err()
                .map_or(Progress::Finished, Progress::from),
            has_changed: staged() != staged_before,
            usage: summary.usage().without(used_before),
            time: began.elapsed(),
        };
        if let Progress::Failed(why) = &mut taken.progress {
            self.setup.get().secrets().mask_values(why);
        }
        if taken.progress == Progress::Stopped && self.frontend.handing_over.is_asked() {
            taken.progress = Progress::Begun;
        } else if self.setup.get().launch.is_interactive {
            ending = summary
                .end(ending, transcript, worktree, self.frontend)
                .await;
        }
        (ending, taken)
    }

    pub async fn enter_chosen_worktree(&self) -> Result<Worktree, Ending> {
        let worktree = leave_stage::chosen_worktree(
            &self.session.worktrees,
            &self.env.controls,
            self.frontend,
        )
        .await?;
        worktree.in_stage(OpenStage::begin_turn).await?;
        Ok(worktree)
    }

    /// A turn in a stage ends with a review, however it has gone.
    async fn offer_review(&self, worktree: &Worktree, rounds: &CheckRounds) -> Result<(), Ending> {
        let mut changes = worktree.staged_changes().await?;
        for warning in changes.left_behind.clone() {
            self.frontend.warn_once(warning);
        }
        if !changes.files.is_empty() {
            let setup = self.env.setup();
            Diagnoser::new(&setup, worktree, self.frontend)
                .add_to_review(&mut changes)
                .await;
            let review = self
                .checker()
                .review_of(changes, rounds.latest.as_ref())
                .await;
            self.frontend.emit(Event::Review(review));
        }
        Ok(())
    }

    async fn record_late_changes(&self, transcript: &mut Transcript, worker: &Worker<'_>) {
        late_changes::record(
            transcript,
            &self.session.worktrees,
            &self.env.setup(),
            &worker.frontend,
        )
        .await;
    }

    pub fn checker(&self) -> Checker<'_> {
        Checker {
            session: self.session,
            setup: self.setup.get(),
            frontend: self.frontend,
        }
    }

    async fn take_turn(
        &self,
        opening: Opening,
        rounds: &mut CheckRounds,
        transcript: &mut Transcript,
        worker: &Worker<'_>,
    ) -> Result<(), Ending> {
        let Self { env, budget, .. } = *self;
        let frontend = &worker.frontend;
        let sub_agents = SubAgents {
            parent: worker,
            budget,
            setup: self.setup,
            env,
        };
        let turn = Turn::begin(self.setup.clone(), worker, budget, &sub_agents).await?;
        let mut going_on = None;
        match opening {
            Opening::Prompt(prompt, mentions) => {
                input::add_prompt(prompt, mentions, &turn.provider(), transcript, env, worker)
                    .await?
            }
            // Some providers refuse a conversation that ends with the model's own words.
            Opening::Retry if last_answer(transcript).is_some() => {
                transcript
                    .record(Message::Note(GO_ON.into()), frontend)
                    .await
            }
            Opening::Retry => {}
            Opening::GoOn { note, .. } => going_on = Some(note),
        }
        let _running = self.begin(frontend);
        #[cfg(debug_assertions)]
        assert!(
            std::env::var_os("REDRAFT_TEST_PANIC").is_none(),
            "a test asked for this"
        );
        rounds.begin(&self.checker(), &worker.worktree).await;
        let mut has_answered = false;
        if let Some(note) = going_on {
            rounds.forget_starting_point();
            Box::pin(turn.run_open_calls(transcript)).await;
            if frontend.stop.is_cancelled() {
                return Err(Ending::Interrupted);
            }
            has_answered = last_answer(transcript).is_some();
            if let Some(note) = note.filter(|_| !has_answered) {
                transcript
                    .record(Message::Note(note.into()), frontend)
                    .await;
            }
        }
        Box::pin(self.take_steps(turn, has_answered, rounds, transcript, worker)).await
    }

    /// The turn counts as running until the result is dropped.
    pub fn begin(&self, frontend: &Frontend) -> impl Sized + use<> {
        if frontend.attempt().is_none() && !self.setup.get().launch.is_detached {
            // A listing would only go on telling of an earlier turn.
            let _ = DetachedTurn::forget(&self.env.project, &self.session.id);
        }
        frontend.begin_turn()
    }
}

/// Whether the last turn has failed, or was stopped or killed.
pub fn can_retry(transcript: &Transcript) -> bool {
    let is_of_turn = |message: &&Message| match message {
        Message::User(prompt) => !prompt.is_shell,
        Message::LateChanges { .. } | Message::Spent(_) => false,
        _ => true,
    };
    let mut messages = transcript.recent().iter().map(|message| &**message);
    let was_cut_short = matches!(
        messages.rfind(is_of_turn),
        Some(Message::TurnFailed(_) | Message::TurnStopped)
    );
    // A turn that was killed, or that failed in a script, has left no word of that.
    let is_step_of_turn = |step: &&Step<'_>| match step {
        Step::User(prompt) => !prompt.is_shell,
        Step::Model(..) => true,
        Step::Note(_) => false,
    };
    let lacks_answer = match transcript.window().steps.iter().rfind(is_step_of_turn) {
        Some(Step::Model(_, outcomes)) => !outcomes.is_empty(),
        Some(_) => true,
        None => false,
    };
    was_cut_short || lacks_answer
}
