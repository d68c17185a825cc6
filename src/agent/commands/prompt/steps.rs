//! Takes the steps of the user's turn. Between them come reloads, steering, the hooks at its end, and the checks.

use super::UsersTurn;
use crate::agent::checks::CheckRounds;
use crate::agent::commands::reload;
use crate::agent::env::Setup;
use crate::agent::exec::{HookVerdict, Hooks, Worker};
use crate::agent::input::{self, Mentions};
use crate::agent::protocol::{Ending, Event};
use crate::agent::state::Transcript;
use crate::agent::turn::{Next, Turn};
use crate::config::Mode;
use crate::conversation::{Prompt, Step};

/// Hooks can keep a turn from ending this many times.
const MAX_OBJECTIONS: u32 = 3;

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
        let mut objections = 0;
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
                // The checks would find these in a stage, and keep nothing for undo.
                self.record_late_changes(transcript, worker).await;
                let setup = self.setup.get();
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
