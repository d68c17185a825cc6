//! Keeps the conversation inside the model's window.

use std::time::Duration;

use super::turn::Turn;
use super::{Agent, Ending, Event};
use crate::conversation::compaction::{self, CompactionPlan};
use crate::conversation::window::{BYTES_PER_TOKEN, Window};
use crate::conversation::{Compaction, Message, Step, Usage};
use crate::provider::{Provider, Request};
use crate::text::{head, tokens};

const SUMMARY_PROMPT: &str = include_str!("../../assets/summary-prompt.md");
const SUMMARY_TIME: Duration = Duration::from_secs(300);
/// The rest is for the answer, and for the error in our estimate.
const FULL_PERCENT: u64 = 80;

impl Agent {
    pub(super) async fn compact_if_full(&mut self, turn: &mut Turn<'_>) -> Result<(), Ending> {
        let provider = turn.provider();
        if provider
            .facts()
            .context_window
            .is_some_and(|window| self.tokens_used(&provider) > window / 100 * FULL_PERCENT)
        {
            self.compact(&provider, 0, "", turn).await?;
        }
        Ok(())
    }

    /// Whether there was anything to gain. The room aimed for is halved `halvings` times.
    pub(super) async fn compact(
        &mut self,
        provider: &Provider,
        halvings: u32,
        focus: &str,
        turn: &mut Turn<'_>,
    ) -> Result<bool, Ending> {
        let window = provider
            .facts()
            .context_window
            .map_or(usize::MAX, |window| (window as usize).saturating_mul(BYTES_PER_TOKEN));
        let (room, before) = (self.window().bytes().min(window) >> halvings, self.tokens_used(provider));
        let Some(CompactionPlan { kept_steps, result_bytes, transcript, facts }) =
            compaction::plan(self.session.earlier(), self.session.recent(), room)
        else {
            return Ok(false);
        };
        (self.emit)(Event::Activity("compacting"));
        let (notes, usage) =
            turn.stop.run_until_cancelled(summarise(provider, &transcript, focus)).await.ok_or(Ending::Interrupted)?;
        let summary = match head(notes.trim(), (room / 10).max(400)) {
            "" => facts,
            notes => format!("{facts}\nNotes on the earlier work:\n{notes}"),
        };
        turn.count(usage);
        self.team.budget.pay(usage, false);
        self.unsealed_steps = 0;
        self.record(Message::Compaction(Compaction { summary, kept_steps, result_bytes, usage }));
        self.session.archive_compacted();
        self.announce_mode();
        let how =
            if notes.trim().is_empty() && !transcript.is_empty() { ", without a summary from the model" } else { "" };
        (self.emit)(Event::Notice(format!(
            "Compacted from about {} to {} tokens{how}.",
            tokens(before),
            tokens(self.tokens_used(provider))
        )));
        self.show_status();
        Ok(true)
    }
}

/// One attempt. With no notes, the facts that need no model are the summary.
async fn summarise(provider: &Provider, transcript: &str, focus: &str) -> (String, Usage) {
    if transcript.is_empty() {
        return Default::default();
    }
    let focus =
        if focus.is_empty() { String::new() } else { format!("\nThe user wants the notes to dwell on: {focus}") };
    let (system, window) =
        (format!("{SUMMARY_PROMPT}{focus}"), Window { steps: vec![Step::Note(transcript)], intact_from: 0 });
    let asked = tokio::time::timeout(
        SUMMARY_TIME,
        provider.complete(&Request { system: &system, tools: &[], window, cache_key: "summary" }),
    )
    .await;
    asked
        .ok()
        .and_then(|answer| answer.inspect_err(|failure| tracing::warn!(failure.message, "no summary")).ok())
        .unwrap_or_default()
}
