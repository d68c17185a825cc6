//! Takes what the user has typed to the message that the model gets.

mod mentions;
mod templates;

use super::env::Secrets;
use super::exec::{HookVerdict, Hooks};
use super::protocol::{Ending, Event};
use super::state::{Scope, Transcript};
use super::turn::{notes, situation};
use crate::conversation::{Message, Prompt};
use crate::provider::Provider;
use crate::session::PromptHistory;

/// Whether `@` in a prompt names things to attach. It does where a person has typed the prompt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mentions {
    Attach,
    Ignore,
}

/// Fills in a command, attaches what is mentioned, runs the hooks, and records the prompt. One that
/// is stopped or objected to on the way goes back to the user, and leaves nothing in the
/// conversation.
pub async fn add_prompt(
    typed: Prompt,
    mentions: Mentions,
    provider: &Provider,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    if mentions == Mentions::Attach {
        add_to_history(typed.text.clone(), scope).await;
    }
    let added = check_and_record(typed.clone(), mentions, provider, transcript, scope).await;
    if added.is_err() {
        scope.frontend.emit(Event::ReturnPrompt(typed));
    }
    added
}

/// Keeps a line for the up arrow and for the search of earlier prompts.
pub async fn add_to_history(mut text: String, scope: &Scope<'_>) {
    let setup = scope.env.setup();
    crate::blocking(move || {
        Secrets::of(&setup).hide_in(&mut text);
        PromptHistory::of(&setup.launch.project).add(&text);
    })
    .await;
}

async fn check_and_record(
    typed: Prompt,
    mentions: Mentions,
    provider: &Provider,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    let setup = scope.env.setup();
    let context = transcript.tool_context(&setup, provider, scope);
    let expanded = scope
        .frontend
        .unless_stopped(templates::expand(typed, &setup, &scope.env.hub))
        .await??;
    let prompt = match mentions {
        Mentions::Attach => {
            scope
                .frontend
                .unless_stopped(mentions::attach(expanded, &setup, &context, scope))
                .await?
        }
        Mentions::Ignore => expanded.prompt,
    };
    let hooks = Hooks::new(scope, &setup, &context);
    let outcome = hooks.prompt(&prompt.text).await;
    match &outcome.verdict {
        HookVerdict::Objection(why) => {
            return Err(Ending::Failed(format!("the prompt was not sent: {why}")));
        }
        HookVerdict::Stopped => return Err(Ending::Interrupted),
        HookVerdict::Pass if scope.frontend.stop.is_cancelled() => return Err(Ending::Interrupted),
        HookVerdict::Pass => {}
    }
    // This comes first, so that the last thing that the model reads is the prompt.
    situation::announce(transcript, scope).await;
    let start = transcript.recent().len();
    transcript.record(Message::User(prompt), scope).await;
    hooks.record(&outcome, transcript).await;
    notes::add_nested_instructions(transcript, start, scope).await;
    Ok(())
}
