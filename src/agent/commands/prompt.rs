//! Implements the user's turn. Beside the steps that every turn takes, it has reloads, steering,
//! hooks at its start and end, and the checks.

use super::turn_summary::TurnSummary;
use super::{late_changes, leave_stage, models, reload};
use crate::agent::checks::{CheckRounds, Checker};
use crate::agent::env::{Environment, Setup};
use crate::agent::exec::diagnostics::Diagnoser;
use crate::agent::exec::{HookVerdict, Hooks, Worker};
use crate::agent::input::{self, Mentions};
use crate::agent::protocol::{Ending, Event, Frontend};
use crate::agent::state::{Budget, OpenSession, SessionState, Transcript};
use crate::agent::sub_agent::SubAgents;
use crate::agent::turn::{Next, Turn};
use crate::config::Mode;
use crate::conversation::{Message, Prompt, Step};
use crate::stage::OpenStage;
use crate::worktree::Worktree;

/// Hooks can keep a turn from ending this many times.
const MAX_OBJECTIONS: u32 = 3;
const GO_ON: &str = "[Your answer broke off. Go on with it.]";

/// What a turn begins with.
enum Opening {
    Prompt(Prompt, Mentions),
    /// The prompt is in the conversation already.
    Retry,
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
pub struct UsersTurn<'a> {
    pub session: &'a SessionState,
    pub env: &'a Environment,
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
        let mut messages = transcript.recent().iter().map(|message| &**message);
        let was_cut_short = matches!(
            messages.rfind(|message| !matches!(message, Message::LateChanges { .. })),
            Some(Message::TurnFailed(_) | Message::TurnStopped)
        );
        // A turn that was killed, or that failed in a script, has left no word of that.
        let lacks_answer = match transcript.window().steps.last() {
            Some(Step::User(_)) => true,
            Some(Step::Model(_, outcomes)) => !outcomes.is_empty(),
            Some(Step::Note(_)) | None => false,
        };
        if !was_cut_short && !lacks_answer {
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
        let (summary, frontend) =
            TurnSummary::begin(matches!(opening, Opening::Retry), self.frontend);
        let worker = Worker::new(worktree, frontend, self.session, &self.env.hub);
        let mut rounds = CheckRounds::default();
        let mut ending = self
            .take_turn(opening, &mut rounds, transcript, &worker)
            .await;
        self.record_late_changes(transcript, &worker).await;
        if self.env.setup().launch.is_interactive {
            let cost_usd = self.budget.usage().cost_usd;
            ending = summary
                .end(
                    ending,
                    cost_usd,
                    transcript,
                    &worker.worktree,
                    self.frontend,
                )
                .await;
        }
        ending.and(self.offer_review(&worker.worktree, &rounds).await)
    }

    async fn enter_chosen_worktree(&self) -> Result<Worktree, Ending> {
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

    fn checker(&self) -> Checker<'_> {
        Checker {
            session: self.session,
            setup: self.env.setup(),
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
            env,
        };
        let mut turn =
            Turn::begin(env.current_setup().clone(), worker, budget, &sub_agents).await?;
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
        }
        #[cfg(debug_assertions)]
        assert!(
            std::env::var_os("REDRAFT_TEST_PANIC").is_none(),
            "a test asked for this"
        );
        rounds.begin(&self.checker(), &worker.worktree).await;
        let mut objections = 0;
        loop {
            let next = turn.step(transcript).await?;
            if worker.worktree.stage().is_some() {
                self.session.worktrees.show_status(frontend).await;
            }
            if next == Next::Done {
                let answer = last_answer(transcript);
                // The checks would find these in a stage, and keep nothing for undo.
                self.record_late_changes(transcript, worker).await;
                let setup = env.setup();
                let limits = setup
                    .settings()
                    .limits
                    .within(turn.provider().facts().context_window);
                if run_end_hooks(objections, &turn, transcript, &setup, worker).await?
                    == Next::AskAgain
                {
                    objections += 1;
                } else if rounds
                    .after_answer(&self.checker(), limits.result_bytes(), transcript, worker)
                    .await?
                    == Next::Done
                {
                    if worker.users_mode() == Mode::Plan
                        && let Some(plan) = answer
                    {
                        frontend.emit(Event::Plan(plan));
                    }
                    return Ok(());
                }
            }
            reload::if_asked(env, transcript, frontend).await;
            while let Some(prompt) = env.controls.next_steering() {
                let prompt = Prompt {
                    steers: true,
                    ..prompt
                };
                input::add_prompt(
                    prompt,
                    Mentions::Typed,
                    &turn.provider(),
                    transcript,
                    env,
                    worker,
                )
                .await?;
            }
        }
    }
}

/// The model's words, if the conversation ends with them.
fn last_answer(transcript: &Transcript) -> Option<String> {
    match transcript.window().steps.last()? {
        Step::Model(reply, outcomes) if outcomes.is_empty() => Some(reply.text()),
        _ => None,
    }
}

/// A hook that objects to the end of the turn has the model go on.
async fn run_end_hooks(
    objections: u32,
    turn: &Turn<'_>,
    transcript: &mut Transcript,
    setup: &Setup,
    worker: &Worker<'_>,
) -> Result<Next, Ending> {
    let context = worker.tool_context(transcript, setup, &turn.provider());
    let hooks = Hooks::new(worker, setup, &context);
    let outcome = hooks.turn_end(objections).await;
    hooks.record(&outcome, transcript).await;
    match outcome.verdict {
        HookVerdict::Pass => Ok(Next::Done),
        HookVerdict::Stopped => Err(Ending::Interrupted),
        HookVerdict::Objection(_) if objections < MAX_OBJECTIONS => Ok(Next::AskAgain),
        HookVerdict::Objection(why) => {
            worker.frontend.warn(format!("the turn ends, though {why}"));
            Ok(Next::Done)
        }
    }
}
