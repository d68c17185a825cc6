//! Takes what the user has typed to the message that the model gets.

pub mod find_mentions;
mod mentions;
mod templates;

use std::sync::Arc;

use super::env::{AnswerSchema, Environment, Masker, Setup};
use super::exec::{HookVerdict, Hooks, Worker};
use super::protocol::{Ending, Event, Frontend};
use super::state::Transcript;
use super::turn::{notes, situation};
use crate::conversation::{Message, Prompt};
use crate::provider::Provider;
use crate::session::PromptHistory;
use crate::text::without_mentions;

/// Where `@` in a prompt names things to attach.
#[derive(PartialEq, Eq)]
pub enum Mentions {
    /// A person has typed the prompt, and may name anything.
    Typed,
    /// A script has given this part of it, which may quote a stranger. So it names only the
    /// project's own files.
    InArgument(String),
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
    env: &Environment,
    worker: &Worker<'_>,
) -> Result<(), Ending> {
    if mentions == Mentions::Typed {
        add_to_history(typed.text.clone(), transcript.session().id(), env.setup()).await;
    }
    let added = check_and_record(typed.clone(), &mentions, provider, transcript, env, worker).await;
    if added.is_err() {
        give_back(typed, &mentions, &worker.frontend);
    }
    added
}

/// Puts a prompt that was not sent into the composer. There it counts as typed, so the mentions in
/// one that was not typed are defused.
pub fn give_back(mut prompt: Prompt, mentions: &Mentions, frontend: &Frontend) {
    if *mentions != Mentions::Typed {
        prompt.text = without_mentions(&prompt.text);
    }
    frontend.emit(Event::ReturnPrompt(prompt));
}

/// Keeps a line for the up arrow and for the search of earlier prompts.
pub async fn add_to_history(mut text: String, session: &str, setup: Arc<Setup>) {
    let session = session.to_owned();
    crate::blocking(move || {
        Masker::of(&setup).mask(&mut text);
        PromptHistory::of(&setup.launch.project).add(&session, &text);
    })
    .await;
}

async fn check_and_record(
    typed: Prompt,
    mentions: &Mentions,
    provider: &Provider,
    transcript: &mut Transcript,
    env: &Environment,
    worker: &Worker<'_>,
) -> Result<(), Ending> {
    let setup = env.setup();
    let context = worker.tool_context(transcript, &setup, provider);
    let mut expanded = worker
        .frontend
        .unless_stopped(templates::expand(typed, &setup, &env.hub))
        .await??;
    let mentioning = match mentions {
        Mentions::Typed => expanded.prompt.text.clone(),
        Mentions::InArgument(argument) => {
            expanded.users_words.clear();
            argument.clone()
        }
        Mentions::Ignore => String::new(),
    };
    let mut prompt = worker
        .frontend
        .unless_stopped(mentions::attach(
            expanded,
            mentioning,
            &setup,
            &context,
            &env.hub,
            &worker.frontend,
        ))
        .await?;
    prompt
        .attachments
        .extend(setup.launch.schema.as_deref().map(AnswerSchema::attachment));
    let hooks = Hooks::new(worker, &setup, &context);
    let outcome = hooks.prompt(&prompt.text).await;
    match &outcome.verdict {
        HookVerdict::Objection(why) => {
            return Err(Ending::Failed(format!("the prompt was not sent: {why}")));
        }
        HookVerdict::Stopped => return Err(Ending::Interrupted),
        HookVerdict::Pass if worker.frontend.stop.is_cancelled() => {
            return Err(Ending::Interrupted);
        }
        HookVerdict::Pass => {}
    }
    // This comes first, so that the last thing that the model reads is the prompt.
    situation::announce(transcript, &setup, worker).await;
    let start = transcript.recent().len();
    worker.record(Message::User(prompt), transcript).await;
    hooks.record(&outcome, transcript).await;
    notes::add_nested_instructions(
        transcript,
        start,
        setup.secrets(),
        &worker.worktree,
        &worker.frontend,
    )
    .await;
    Ok(())
}
