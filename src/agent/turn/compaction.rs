//! Keeps the conversation inside the model's window.

use std::sync::Arc;
use std::time::Duration;

use super::response::{ReceiveError, Response};
use super::retry::Retries;
use super::situation;
use crate::agent::protocol::Ending;
use crate::agent::state::{ContextUsage, Scope, Transcript};
use crate::conversation::compaction::{self, CompactionPlan};
use crate::conversation::window::{BYTES_PER_TOKEN, Window};
use crate::conversation::{Compaction, Step, Usage};
use crate::provider::{Provider, Request};
use crate::text::{head, tokens};

const SUMMARY_PROMPT: &str = include_str!("../../../assets/summary-prompt.md");
/// All attempts at one summary together get this long.
const MAX_SUMMARY_TIME: Duration = Duration::from_secs(300);
/// The rest of the window is for the answer, and for the error in our estimate.
const FULL_PERCENT: u64 = 80;

pub async fn compact_if_full(
    transcript: &mut Transcript,
    provider: &Arc<Provider>,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    if let Some(window) = provider.facts().context_window
        && tokens_used(transcript, provider, scope) > window / 100 * FULL_PERCENT
    {
        compact(transcript, provider, 0, "", scope).await?;
    }
    Ok(())
}

/// Returns whether there was anything to gain. The room that is aimed for is halved `halvings`
/// times.
pub async fn compact(
    transcript: &mut Transcript,
    provider: &Arc<Provider>,
    halvings: u32,
    focus: &str,
    scope: &Scope<'_>,
) -> Result<bool, Ending> {
    let mut room = transcript.window().bytes();
    if let Some(window) = provider.facts().context_window {
        room = room.min((window as usize).saturating_mul(BYTES_PER_TOKEN));
    }
    room >>= halvings;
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
    situation::announce(transcript, scope).await;
    let how = if notes.is_empty() && !dropped.is_empty() {
        ", without a summary from the model"
    } else {
        ""
    };
    let tokens_after = tokens_used(transcript, provider, scope);
    scope.frontend.notify(format!(
        "Compacted from about {} to {} tokens{how}.",
        tokens(tokens_before),
        tokens(tokens_after)
    ));
    transcript.show_status(scope.env, &scope.frontend);
    Ok(true)
}

fn tokens_used(transcript: &Transcript, provider: &Provider, scope: &Scope<'_>) -> u64 {
    ContextUsage::of(transcript.session(), &scope.env.setup(), provider).tokens()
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
        let setup = self.scope.env.setup();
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
