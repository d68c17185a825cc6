//! Tries a compaction on a copy of the conversation, and keeps it only once the model answers.
//!
//! A refusal may have nothing to do with length, as at a spend limit. The model must not lose its
//! context for that.

use super::compaction::{Compactor, Loss};
use super::situation;
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::Transcript;
use crate::conversation::{Message, Usage};

/// A compacted copy of a transcript.
pub struct Trial {
    pub transcript: Transcript,
    /// These are the messages that the copy has, and the real transcript lacks.
    added: Vec<Message>,
    loss: Loss,
    /// A summary that was cut short has used this.
    wasted: Usage,
}

impl Trial {
    pub fn of(transcript: &Transcript) -> Self {
        Self {
            transcript: transcript.scratch_copy(),
            added: Vec::new(),
            loss: Loss::OldOutput,
            wasted: Usage::default(),
        }
    }

    /// Returns whether there was anything to gain.
    pub async fn compact(
        &mut self,
        compactor: &Compactor<'_>,
        halvings: u32,
    ) -> Result<bool, Ending> {
        let Some(shortening) = compactor
            .make_room(&self.transcript, halvings, &mut self.wasted)
            .await?
        else {
            return Ok(false);
        };
        let Compactor { setup, worker, .. } = compactor;
        self.loss = self.loss.max(shortening.loss);
        self.add(shortening.message, &worker.frontend).await;
        // A summary does not keep the date and the mode.
        if let Some(news) = situation::news(&self.transcript, setup, worker).await {
            self.add(news, &worker.frontend).await;
        }
        Ok(true)
    }

    async fn add(&mut self, message: Message, frontend: &Frontend) {
        self.added.push(message.clone());
        let nobody = frontend.with_sink(drop);
        self.transcript.record_shortening(message, &nobody).await;
    }

    pub async fn keep(self, transcript: &mut Transcript, compactor: &Compactor<'_>) {
        if !self.added.is_empty() {
            compactor.record(self.added, self.loss, transcript).await;
        }
        transcript.leave_out_like(&self.transcript);
    }

    /// Only what the summaries have cost is recorded.
    pub async fn abandon(self, transcript: &mut Transcript, frontend: &Frontend) {
        let mut usage = self.wasted;
        for message in &self.added {
            usage += message.usage();
        }
        transcript.record_spent(usage, frontend).await;
    }
}
