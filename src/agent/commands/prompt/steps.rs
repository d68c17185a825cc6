//! Takes the steps of the user's turn. Between them come reloads, steering, the hooks at its end, the checks,
//! and the schema of its answer.

use super::UsersTurn;
use crate::agent::checks::CheckRounds;
use crate::agent::commands::reload;
use crate::agent::env::Setup;
use crate::agent::exec::{HookVerdict, Hooks, Worker};
use crate::agent::input::{self, Mentions};
use crate::agent::protocol::{Ending, Event, Frontend};
use crate::agent::state::Transcript;
use crate::agent::turn::{Next, Turn};
use crate::config::Mode;
use crate::conversation::{Message, Prompt, Step};

/// Hooks can keep a turn from ending this many times.
const MAX_OBJECTIONS: u32 = 3;
/// An answer that does not fit its schema is sent back this many times.
const MAX_CORRECTIONS: u32 = 2;

impl UsersTurn<'_> {
    pub(super) async fn take_steps(
        &self,
        mut turn: Turn<'_>,
        mut has_answered: bool,
        rounds: &mut CheckRounds,
        transcript: &mut Transcript,
        worker: &Worker<'_>,
    ) -> Result<(), Ending> {
        let (env, frontend) = (self.env, &worker.frontend);
        let (mut objections, mut corrections) = (0, 0);
        // The hooks and the checks need not run again for an answer that is only reworded.
        let mut is_work_accepted = false;
        loop {
            let next = if std::mem::take(&mut has_answered) {
                Next::Done
            } else {
                turn.step(transcript).await?
            };
            if worker.worktree.stage().is_some() {
                self.session.worktrees.show_status(frontend).await;
            }
            if next == Next::Done {
                let answer = last_answer(transcript);
                is_work_accepted = is_work_accepted
                    || self
                        .look_at_work(&mut objections, &turn, rounds, transcript, worker)
                        .await?
                        == Next::Done;
                if is_work_accepted
                    && self
                        .hold_to_schema(answer.as_deref(), &mut corrections, transcript, frontend)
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
            } else {
                is_work_accepted = false;
            }
            // Attempts have to be alike in all but their answers, or their order would mean nothing.
            if frontend.attempt().is_some() {
                continue;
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

    /// Runs the hooks of the turn's end and then the checks. Either may send the model back.
    async fn look_at_work(
        &self,
        objections: &mut u32,
        turn: &Turn<'_>,
        rounds: &mut CheckRounds,
        transcript: &mut Transcript,
        worker: &Worker<'_>,
    ) -> Result<Next, Ending> {
        // The checks would find these in a stage, and keep nothing for undo.
        self.record_late_changes(transcript, worker).await;
        let setup = self.setup.get();
        if run_end_hooks(*objections, turn, transcript, &setup, worker).await? == Next::AskAgain {
            *objections += 1;
            return Ok(Next::AskAgain);
        }
        let limits = setup.limits_for(&turn.provider());
        rounds
            .after_answer(&self.checker(), limits.result_bytes(), transcript, worker)
            .await
    }

    async fn hold_to_schema(
        &self,
        answer: Option<&str>,
        corrections: &mut u32,
        transcript: &mut Transcript,
        frontend: &Frontend,
    ) -> Result<Next, Ending> {
        let Some(schema) = self.setup.get().launch.schema.clone() else {
            return Ok(Next::Done);
        };
        match schema.value_in(answer.unwrap_or_default()) {
            Ok(value) => {
                frontend.emit(Event::FittingAnswer(value));
                Ok(Next::Done)
            }
            Err(why) if *corrections < MAX_CORRECTIONS => {
                *corrections += 1;
                frontend.notify(format!("The answer does not fit the schema, and goes back ({corrections} of {MAX_CORRECTIONS}): {why}"));
                transcript
                    .record(Message::Note(schema.correction(&why)), frontend)
                    .await;
                Ok(Next::AskAgain)
            }
            Err(why) => Err(Ending::Failed(format!(
                "the answer still does not fit the schema ({why}); simplify the schema, or choose another model"
            ))),
        }
    }
}

/// The model's words, if the conversation ends with them.
pub(super) fn last_answer(transcript: &Transcript) -> Option<String> {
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
