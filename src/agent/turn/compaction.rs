//! Keeps the conversation inside the model's window.

use std::sync::Arc;
use std::time::Duration;

use super::side_request::SideRequest;
use crate::agent::env::Setup;
use crate::agent::exec::Worker;
use crate::agent::protocol::Ending;
use crate::agent::state::{Budget, ContextUsage, Transcript};
use crate::conversation::compaction::{self, CompactionPlan};
use crate::conversation::window::BYTES_PER_TOKEN;
use crate::conversation::{Compaction, Message, Usage, pruning};
use crate::provider::{Provider, ProviderError};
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

/// What a compaction takes from the model, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    OldOutput,
    AllButASummary,
    AllButTheFacts,
}

/// A message that shortens the conversation once it is recorded.
pub struct Shortening {
    pub message: Message,
    pub loss: Loss,
    /// This is why the model has written no notes, if it was asked for some.
    pub refusal: Option<ProviderError>,
}

/// How a request for notes has ended.
enum Notes {
    Written(String),
    /// This is the last attempt's error.
    Refused(ProviderError),
    TimedOut,
}

/// Works out how to make room in one model's window.
pub struct Compactor<'a> {
    pub setup: &'a Arc<Setup>,
    pub provider: &'a Arc<Provider>,
    pub worker: &'a Worker<'a>,
    pub budget: &'a Budget,
}

impl Compactor<'_> {
    /// Whether the conversation should be compacted before the next request. This also warns of a
    /// window that is crowded from the start.
    pub fn is_due(&self, transcript: &Transcript) -> bool {
        let Some(window) = self.provider.facts().context_window else {
            return false;
        };
        let usage = ContextUsage::of(transcript.session(), self.setup, self.provider);
        let fixed = usage.fixed_tokens();
        if fixed > share(window, CROWDED_PERCENT)
            && self.worker.frontend.is_first_warning_of("a crowded window")
        {
            self.worker.frontend.warn(describe_crowding(&usage, window));
        }
        let room = window.saturating_sub(fixed);
        let is_full = usage.tokens() > fixed + share(room, FULL_PERCENT);
        let sent = transcript.window();
        let is_small = ((sent.bytes() + sent.reasoning_bytes()) / BYTES_PER_TOKEN) as u64
            <= share(room, SMALL_PERCENT);
        is_full && !is_small && fixed < share(window, HOPELESS_PERCENT)
    }

    /// Leaves out old tool output, or summarises if that is not enough. Returns `None` if there is
    /// nothing to gain. The room that is aimed for is halved `halvings` times.
    pub async fn make_room(
        &self,
        transcript: &Transcript,
        halvings: u32,
        wasted: &mut Usage,
    ) -> Result<Option<Shortening>, Ending> {
        let room = self.room_bytes(transcript) >> halvings;
        match pruning::plan(transcript.recent(), room) {
            Some(pruning) => Ok(Some(Shortening {
                message: Message::Pruning(pruning),
                loss: Loss::OldOutput,
                refusal: None,
            })),
            None => self.summarise_into(room, transcript, "", wasted).await,
        }
    }

    /// Returns `None` if there is nothing to gain.
    pub async fn summarise(
        &self,
        transcript: &Transcript,
        focus: &str,
        wasted: &mut Usage,
    ) -> Result<Option<Shortening>, Ending> {
        self.summarise_into(self.room_bytes(transcript), transcript, focus, wasted)
            .await
    }

    /// Records these messages, which shorten the conversation, and tells the user.
    pub async fn record(&self, messages: Vec<Message>, loss: Loss, transcript: &mut Transcript) {
        let frontend = &self.worker.frontend;
        let tokens_before = self.tokens_used(transcript);
        for message in messages {
            transcript.record_shortening(message, frontend).await;
        }
        let how = match loss {
            Loss::OldOutput => ", by leaving out old tool output",
            Loss::AllButASummary => "",
            Loss::AllButTheFacts => ", without a summary from the model",
        };
        frontend.notify(format!(
            "Compacted from about {} to {} tokens{how}.",
            tokens(tokens_before),
            tokens(self.tokens_used(transcript))
        ));
        transcript.show_status(frontend);
    }

    /// What the conversation takes now, or what the window has left for it if that is less.
    fn room_bytes(&self, transcript: &Transcript) -> usize {
        let bytes = transcript.window().bytes();
        let Some(window) = self.provider.facts().context_window else {
            return bytes;
        };
        let fixed =
            ContextUsage::of(transcript.session(), self.setup, self.provider).fixed_tokens();
        let left = window - fixed.min(share(window, HOPELESS_PERCENT));
        bytes.min((left as usize).saturating_mul(BYTES_PER_TOKEN))
    }

    /// After an error, `wasted` has what the requests until then have used.
    async fn summarise_into(
        &self,
        room: usize,
        transcript: &Transcript,
        focus: &str,
        wasted: &mut Usage,
    ) -> Result<Option<Shortening>, Ending> {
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
            return Ok(None);
        };

        self.worker.frontend.show_activity("compacting");
        let mut usage = Usage::default();
        let writing = self.notes_on(&dropped, focus, transcript, &mut usage);
        let written = tokio::time::timeout(MAX_SUMMARY_TIME, writing).await;
        let written = written.unwrap_or(Ok(Notes::TimedOut));
        // With no notes from the model, the facts that need none are the summary.
        let (notes, refusal) = match written.inspect_err(|_| *wasted += usage)? {
            Notes::Written(notes) => (notes, None),
            Notes::Refused(refusal) => (String::new(), Some(refusal)),
            Notes::TimedOut => (String::new(), None),
        };

        let notes = head(notes.trim(), (room / 10).max(400));
        let summary = if notes.is_empty() {
            facts
        } else {
            format!("{facts}\nNotes on the earlier work:\n{notes}")
        };

        let loss = if notes.is_empty() && !dropped.is_empty() {
            Loss::AllButTheFacts
        } else {
            Loss::AllButASummary
        };
        let message = Message::Compaction(Compaction {
            summary,
            kept_steps,
            result_bytes,
            usage,
        });
        Ok(Some(Shortening {
            message,
            loss,
            refusal,
        }))
    }

    fn tokens_used(&self, transcript: &Transcript) -> u64 {
        ContextUsage::of(transcript.session(), self.setup, self.provider).tokens()
    }

    /// Asks the model for notes on what a compaction drops. `usage` gets what all attempts have used.
    async fn notes_on(
        &self,
        dropped: &str,
        focus: &str,
        transcript: &Transcript,
        usage: &mut Usage,
    ) -> Result<Notes, Ending> {
        if dropped.is_empty() {
            return Ok(Notes::Written(String::new()));
        }
        let mut system = SUMMARY_PROMPT.to_owned();
        if !focus.is_empty() {
            system += &format!("\nThe user wants the notes to dwell on: {focus}");
            self.setup.secrets().mask(&mut system);
        }
        let request = SideRequest {
            setup: self.setup,
            provider: self.provider,
            worker: self.worker,
            budget: self.budget,
        };
        Ok(
            match request.ask(&system, dropped, transcript, usage).await? {
                Ok(notes) => Notes::Written(notes),
                Err(refusal) => Notes::Refused(refusal),
            },
        )
    }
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
