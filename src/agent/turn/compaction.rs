//! Keeps the conversation inside the model's window.

use std::sync::Arc;
use std::time::Duration;

use super::response::{ReceiveError, Response};
use super::retry::Retries;
use crate::agent::protocol::Ending;
use crate::agent::state::{ContextUsage, Scope, Transcript};
use crate::conversation::compaction::{self, CompactionPlan};
use crate::conversation::window::{BYTES_PER_TOKEN, Window};
use crate::conversation::{Compaction, Message, Step, Usage, pruning};
use crate::provider::{Provider, Request};
use crate::text::{head, tokens};

const SUMMARY_PROMPT: &str = include_str!("../../../assets/summary-prompt.md");
/// All attempts at one summary together get this long.
const MAX_SUMMARY_TIME: Duration = Duration::from_secs(300);
/// A conversation is compacted when it takes this share of its room. The rest is for the answer,
/// and for the error in our estimate.
const FULL_PERCENT: u64 = 80;
/// Below this share, the conversation is not what fills the window, and compacting would not help.
const SMALL_PERCENT: u64 = 20;
/// The user is warned when the fixed part of a request takes this share of the window.
const CROWDED_PERCENT: u64 = 50;
/// From this share on, there is no room to keep even the newest results whole.
const HOPELESS_PERCENT: u64 = 90;

pub async fn compact_if_full(
    transcript: &mut Transcript,
    provider: &Arc<Provider>,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    let Some(window) = provider.facts().context_window else {
        return Ok(());
    };
    let usage = ContextUsage::of(transcript.session(), &scope.setup(), provider);
    let fixed = usage.fixed_tokens();
    if fixed > share(window, CROWDED_PERCENT)
        && scope.session.is_first_warning_of("a crowded window")
    {
        scope.frontend.warn(describe_crowding(&usage, window));
    }
    let room = window.saturating_sub(fixed);
    let is_full = usage.tokens() > fixed + share(room, FULL_PERCENT);
    let sent = transcript.window();
    let is_small = ((sent.bytes() + sent.reasoning_bytes()) / BYTES_PER_TOKEN) as u64
        <= share(room, SMALL_PERCENT);
    if is_full && !is_small && fixed < share(window, HOPELESS_PERCENT) {
        make_room(transcript, provider, 0, scope).await?;
    }
    Ok(())
}

fn share(tokens: u64, percent: u64) -> u64 {
    tokens / 100 * percent
}

fn describe_crowding(usage: &ContextUsage<'_>, window: u64) -> String {
    let (cause, remedy) = if usage.is_mostly_tools() {
        ("the tools", "Remove some tools or skills")
    } else {
        ("the instructions", "Shorten AGENTS.md")
    };
    format!(
        "every request takes {} of this model's {} tokens before the conversation starts, mostly \
         for {cause}. {remedy}, or choose a larger window",
        tokens(usage.fixed_tokens()),
        tokens(window)
    )
}

/// Leaves out old tool output, or summarises if that is not enough. Returns whether there was
/// anything to gain. The room that is aimed for is halved `halvings` times.
pub async fn make_room(
    transcript: &mut Transcript,
    provider: &Arc<Provider>,
    halvings: u32,
    scope: &Scope<'_>,
) -> Result<bool, Ending> {
    let room = room_bytes(transcript, provider, scope) >> halvings;
    let Some(pruning) = pruning::plan(transcript.recent(), room) else {
        return summarise_into(room, transcript, provider, "", scope).await;
    };
    let tokens_before = tokens_used(transcript, provider, scope);
    transcript.record(Message::Pruning(pruning), scope).await;
    announce(
        tokens_before,
        ", by leaving out old tool output",
        transcript,
        provider,
        scope,
    );
    Ok(true)
}

/// Returns whether there was anything to gain.
pub async fn summarise(
    transcript: &mut Transcript,
    provider: &Arc<Provider>,
    focus: &str,
    scope: &Scope<'_>,
) -> Result<bool, Ending> {
    summarise_into(
        room_bytes(transcript, provider, scope),
        transcript,
        provider,
        focus,
        scope,
    )
    .await
}

/// What the conversation takes now, or what the window has left for it if that is less.
fn room_bytes(transcript: &Transcript, provider: &Provider, scope: &Scope<'_>) -> usize {
    let bytes = transcript.window().bytes();
    let Some(window) = provider.facts().context_window else {
        return bytes;
    };
    let fixed = ContextUsage::of(transcript.session(), &scope.setup(), provider).fixed_tokens();
    let left = window - fixed.min(share(window, HOPELESS_PERCENT));
    bytes.min((left as usize).saturating_mul(BYTES_PER_TOKEN))
}

async fn summarise_into(
    room: usize,
    transcript: &mut Transcript,
    provider: &Arc<Provider>,
    focus: &str,
    scope: &Scope<'_>,
) -> Result<bool, Ending> {
    let tokens_before = tokens_used(transcript, provider, scope);
    let plan = compaction::plan(
        transcript.session().archive_summary(),
        transcript.recent(),
        room,
    );
    let Some(CompactionPlan {
        kept_steps,
        result_bytes,
        transcript: dropped,
        facts,
    }) = plan
    else {
        return Ok(false);
    };

    scope.frontend.show_activity("compacting");
    let mut summariser = Summariser {
        transcript,
        provider,
        scope,
        usage: Usage::default(),
    };
    // With no notes from the model, the facts that need none are the summary.
    let notes =
        match tokio::time::timeout(MAX_SUMMARY_TIME, summariser.notes_on(&dropped, focus)).await {
            Ok(notes) => notes?,
            Err(_) => String::new(),
        };
    let usage = summariser.usage;
    let notes = head(notes.trim(), (room / 10).max(400));
    let summary = if notes.is_empty() {
        facts
    } else {
        format!("{facts}\nNotes on the earlier work:\n{notes}")
    };

    transcript
        .record_compaction(
            Compaction {
                summary,
                kept_steps,
                result_bytes,
                usage,
            },
            scope,
        )
        .await;
    let how = if notes.is_empty() && !dropped.is_empty() {
        ", without a summary from the model"
    } else {
        ""
    };
    announce(tokens_before, how, transcript, provider, scope);
    Ok(true)
}

fn announce(
    tokens_before: u64,
    how: &str,
    transcript: &Transcript,
    provider: &Provider,
    scope: &Scope<'_>,
) {
    let tokens_after = tokens_used(transcript, provider, scope);
    scope.frontend.notify(format!(
        "Compacted from about {} to {} tokens{how}.",
        tokens(tokens_before),
        tokens(tokens_after)
    ));
    transcript.show_status(scope.env, &scope.frontend);
}

fn tokens_used(transcript: &Transcript, provider: &Provider, scope: &Scope<'_>) -> u64 {
    ContextUsage::of(transcript.session(), &scope.setup(), provider).tokens()
}

/// Asks the model for notes on what a compaction drops. The request is retried and paid for like
/// any other.
struct Summariser<'a> {
    transcript: &'a Transcript,
    provider: &'a Arc<Provider>,
    scope: &'a Scope<'a>,
    /// What all attempts so far have used.
    usage: Usage,
}

impl Summariser<'_> {
    /// The notes are empty if the model cannot be brought to write any.
    async fn notes_on(&mut self, dropped: &str, focus: &str) -> Result<String, Ending> {
        if dropped.is_empty() {
            return Ok(String::new());
        }
        let mut system = SUMMARY_PROMPT.to_owned();
        if !focus.is_empty() {
            system += &format!("\nThe user wants the notes to dwell on: {focus}");
        }
        let window = Window {
            steps: vec![Step::Note(dropped)],
            intact_from: 0,
        };
        let request = Request {
            system: &system,
            tools: &[],
            window,
            cache_key: "summary",
        };
        let setup = self.scope.setup();
        let mut retries = Retries::default();
        loop {
            let context = self
                .transcript
                .tool_context(&setup, self.provider, self.scope);
            // The notes are for the model, so the user does not watch them stream.
            let mut response = Response::new(
                &setup,
                self.provider,
                context,
                self.scope.frontend.with_sink(drop),
            );
            let received = response.receive(&request).await;
            let (reply, _) = response.finish(None).await;
            self.usage += reply.usage;
            self.scope.budget.pay(reply.usage);
            let error = match received {
                Ok(_) => return Ok(reply.text()),
                Err(ReceiveError::Stopped) => return Err(Ending::Interrupted),
                Err(ReceiveError::Failed(error)) => error,
            };
            match retries.after(error, &setup.settings().limits) {
                Ok(retry) => {
                    self.scope.budget.check_cost()?;
                    retry.wait_out(&self.scope.frontend).await?;
                }
                Err(given_up) => {
                    tracing::warn!(given_up.message, "no summary");
                    return Ok(String::new());
                }
            }
        }
    }
}
