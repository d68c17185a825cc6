//! Implements the user's turn. Beside the steps that every turn takes, it has reloads, steering,
//! and hooks at its start and end.

use super::{models, reload};
use crate::agent::env::Environment;
use crate::agent::exec::{HookVerdict, Hooks};
use crate::agent::input::{self, Mentions};
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{OpenSession, Scope, Transcript};
use crate::agent::sub_agent::SubAgents;
use crate::agent::turn::{Next, Turn};
use crate::conversation::Prompt;

/// Hooks can keep a turn from ending this many times.
const MAX_OBJECTIONS: u32 = 3;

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
    let sub_agents = SubAgents(scope);
    let mut turn = Turn::begin(scope, &sub_agents).await?;
    input::add_prompt(prompt, mentions, &turn.provider(), transcript, scope).await?;
    #[cfg(debug_assertions)]
    assert!(
        std::env::var_os("REDRAFT_TEST_PANIC").is_none(),
        "a test asked for this"
    );

    let mut objections = 0;
    loop {
        if turn.step(transcript).await? == Next::Done {
            if run_end_hooks(objections, &turn, transcript, scope).await? == Next::Done {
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
            input::add_prompt(
                prompt,
                Mentions::Attach,
                &turn.provider(),
                transcript,
                scope,
            )
            .await?;
        }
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
