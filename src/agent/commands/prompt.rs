//! Implements the user's turn. Beside the steps that every turn takes, it has reloads, steering,
//! and hooks at its start and end.

use std::sync::Arc;

use super::turn_summary::TurnSummary;
use super::{leave_stage, models, reload};
use crate::agent::env::Environment;
use crate::agent::exec::{HookVerdict, Hooks, checks};
use crate::agent::input::{self, Mentions};
use crate::agent::protocol::{Ending, Event, Frontend};
use crate::agent::state::{OpenSession, OpenStage, Scope, Transcript};
use crate::agent::sub_agent::SubAgents;
use crate::agent::turn::{Next, Turn};
use crate::apply::in_stage;
use crate::config::Mode;
use crate::conversation::{Message, Prompt, Step, TURN_CUT_SHORT};
use crate::stage::Stage;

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

pub async fn run(
    prompt: Prompt,
    mentions: Mentions,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    run_where_chosen(Opening::Prompt(prompt, mentions), transcript, scope).await
}

/// Goes on with a turn that failed or was stopped. What it had done is not done again.
pub async fn retry(transcript: &mut Transcript, scope: &Scope<'_>) -> Result<(), Ending> {
    let was_cut_short = matches!(
        transcript.recent().last().map(|message| &**message),
        Some(Message::Aside(last)) if last.name == TURN_CUT_SHORT
    );
    // A turn that was killed, or that failed in a script, has left no word of that.
    let lacks_answer = match transcript.window().steps.last() {
        Some(Step::User(_)) => true,
        Some(Step::Model(_, outcomes)) => !outcomes.is_empty(),
        Some(Step::Note(_)) | None => false,
    };
    if !was_cut_short && !lacks_answer {
        scope
            .frontend
            .notify("There is no failed turn to retry. /rewind goes back to an earlier prompt.");
        return Ok(());
    }
    run_where_chosen(Opening::Retry, transcript, scope).await
}

/// In `stage` mode the turn runs in the stage, and ends with its review.
async fn run_where_chosen(
    opening: Opening,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    let open = match enter_stage_if_chosen(scope).await {
        Ok(open) => open,
        Err(ending) => {
            if let Opening::Prompt(prompt, mentions) = opening {
                input::give_back(prompt, &mentions, &scope.frontend);
            }
            return Err(ending);
        }
    };
    let (summary, frontend) =
        TurnSummary::begin(matches!(opening, Opening::Retry), &scope.frontend);
    let scope = &Scope {
        frontend,
        ..scope.with_stage(open.as_ref())
    };
    let ending = take_turn(opening, transcript, scope).await;
    let ending = summary.end(ending, transcript, scope).await;
    let Some(open) = &open else {
        return ending;
    };
    let mut changes = match open.changes(&scope.sync_context()).await {
        Ok(changes) => changes,
        Err(error) => return ending.and(Err(error.into())),
    };
    scope.frontend.warn_of_all(changes.left_behind.clone());
    if !changes.files.is_empty() {
        checks::add_to_review(&mut changes, scope).await;
        scope.frontend.emit(Event::Review(Arc::new(changes)));
    }
    ending
}

async fn enter_stage_if_chosen(scope: &Scope<'_>) -> Result<Option<OpenStage>, Ending> {
    leave_stage::confirm_other_mode(scope).await?;
    if scope.env.controls.mode() != Mode::Stage {
        return Ok(None);
    }
    let open = scope.open_stage().await?;
    in_stage(&open.stage, &scope.sync_context(), Stage::begin_turn).await?;
    Ok(Some(open))
}

async fn take_turn(
    opening: Opening,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    let sub_agents = SubAgents(scope);
    let mut turn = Turn::begin(scope, &sub_agents).await?;
    match opening {
        Opening::Prompt(prompt, mentions) => {
            input::add_prompt(prompt, mentions, &turn.provider(), transcript, scope).await?
        }
        // Some providers refuse a conversation that ends with the model's own words.
        Opening::Retry if last_answer(transcript).is_some() => {
            transcript.record(Message::Note(GO_ON.into()), scope).await
        }
        Opening::Retry => {}
    }
    #[cfg(debug_assertions)]
    assert!(
        std::env::var_os("REDRAFT_TEST_PANIC").is_none(),
        "a test asked for this"
    );
    let mut objections = 0;
    loop {
        if turn.step(transcript).await? == Next::Done {
            let answer = last_answer(transcript);
            if run_end_hooks(objections, &turn, transcript, scope).await? == Next::Done {
                if scope.mode() == Mode::Plan
                    && let Some(plan) = answer
                {
                    scope.frontend.emit(Event::Plan(plan));
                }
                return Ok(());
            }
            objections += 1;
        }
        reload::if_asked(scope.env, transcript, &scope.frontend).await;
        while let Some(prompt) = scope.env.controls.next_steering() {
            let prompt = Prompt {
                steers: true,
                ..prompt
            };
            input::add_prompt(prompt, Mentions::Typed, &turn.provider(), transcript, scope).await?;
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
    scope: &Scope<'_>,
) -> Result<Next, Ending> {
    let setup = scope.env.setup();
    let context = transcript.tool_context(&setup, &turn.provider(), scope);
    let hooks = Hooks::new(scope, &setup, &context);
    let outcome = hooks.turn_end(objections).await;
    hooks.record(&outcome, transcript).await;
    match outcome.verdict {
        HookVerdict::Pass => Ok(Next::Done),
        HookVerdict::Stopped => Err(Ending::Interrupted),
        HookVerdict::Objection(_) if objections < MAX_OBJECTIONS => Ok(Next::AskAgain),
        HookVerdict::Objection(why) => {
            scope.frontend.warn(format!("the turn ends, though {why}"));
            Ok(Next::Done)
        }
    }
}
