//! The part of a conversation that the model is sent. The stored history stays whole.

use std::borrow::Cow;
use std::sync::Arc;

use super::pairing::start_of_last_steps;
use super::{Compaction, Content, Message, Outcome, Step, paired};
use crate::text::shorten;

/// A rule of thumb for code and English. It is used only where the provider has not counted.
pub const BYTES_PER_TOKEN: usize = 4;
const IMAGE_BYTES: usize = 1500 * BYTES_PER_TOKEN;

pub struct Window<'a> {
    pub steps: Vec<Step<'a>>,
    /// The steps before this one were compacted, so signatures on their reasoning no longer fit.
    pub intact_from: usize,
}

impl<'a> Window<'a> {
    pub fn of(messages: &'a [Arc<Message>]) -> Self {
        let Some((at, Compaction { summary, kept_steps, result_bytes, .. })) = newest_compaction(messages) else {
            return Self { steps: paired(messages).collect(), intact_from: 0 };
        };
        // From the end, so that a request costs nothing for what was compacted.
        let kept = paired(&messages[..at]).rev().take(*kept_steps).map(|step| step.trimmed(*result_bytes));
        let mut steps: Vec<_> = kept.chain([Step::Note(summary)]).collect();
        steps.reverse();
        let intact_from = steps.len();
        steps.extend(paired(&messages[at..]));
        Self { steps, intact_from }
    }

    /// The index of the first message that it is made from.
    pub fn start(messages: &[Arc<Message>]) -> usize {
        newest_compaction(messages).map_or(0, |(at, newest)| start_of_last_steps(&messages[..at], newest.kept_steps))
    }

    pub fn bytes(&self) -> usize {
        self.steps.iter().map(Step::bytes).sum()
    }

    /// Left out of [`Self::bytes`], since only some providers are sent it. A compaction drops all of it.
    pub fn reasoning_bytes(&self) -> usize {
        let replies = self
            .steps
            .iter()
            .skip(self.intact_from)
            .filter_map(|step| if let Step::Model(reply, _) = step { Some(&reply.parts) } else { None });
        replies.flatten().map(|part| if let Content::Reasoning(text) = &part.content { text.len() } else { 0 }).sum()
    }

    pub fn has_images(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::User(prompt) => !prompt.images.is_empty(),
            Step::Note(_) => false,
            Step::Model(_, outcomes) => outcomes.iter().any(|outcome| !outcome.report.for_model.images.is_empty()),
        })
    }

    /// The provider's newest count, with an estimate for what came after it. `fixed` is the bytes of prompt and tools.
    pub fn tokens(&self, fixed: usize) -> u64 {
        let estimate = |bytes: usize| (bytes / BYTES_PER_TOKEN) as u64;
        let counted = self.steps.iter().enumerate().skip(self.intact_from).rev().find_map(|(at, step)| match step {
            Step::Model(reply, outcomes) if reply.usage.input_tokens > 0 => {
                let later =
                    outcomes.iter().map(|outcome| outcome.bytes()).chain(self.steps[at + 1..].iter().map(Step::bytes));
                Some(
                    reply
                        .usage
                        .input_tokens
                        .saturating_add(reply.usage.output_tokens)
                        .saturating_add(estimate(later.sum())),
                )
            }
            _ => None,
        });
        // A server that cuts the prompt counts only what it kept.
        let estimated = estimate(fixed + self.bytes());
        counted.filter(|&counted| counted > estimated / 2).unwrap_or(estimated)
    }
}

fn newest_compaction(messages: &[Arc<Message>]) -> Option<(usize, &Compaction)> {
    messages.iter().enumerate().rev().find_map(|(at, message)| match &**message {
        Message::Compaction(compaction) => Some((at, compaction)),
        _ => None,
    })
}

impl Outcome {
    pub fn bytes(&self) -> usize {
        self.report.for_model.output.len() + self.report.for_model.images.len() * IMAGE_BYTES
    }
}

impl Step<'_> {
    pub fn bytes(&self) -> usize {
        match self {
            Self::User(prompt) => {
                prompt.text.len()
                    + prompt.attachments.iter().map(|file| file.text.len()).sum::<usize>()
                    + prompt.images.len() * IMAGE_BYTES
            }
            Self::Note(text) => text.len(),
            Self::Model(reply, outcomes) => {
                let part = |content: &Content| match content {
                    Content::Text(text) => text.len(),
                    Content::Reasoning(_) => 0,
                    Content::Call(call) => call.name.len() + call.arguments.get().len() + 100,
                };
                reply
                    .parts
                    .iter()
                    .map(|each| part(&each.content))
                    .chain(outcomes.iter().map(|outcome| outcome.bytes()))
                    .sum()
            }
        }
    }

    /// With no result or attachment longer than `bytes`.
    pub fn trimmed(self, bytes: usize) -> Self {
        match self {
            Self::User(mut prompt) if prompt.attachments.iter().any(|file| file.text.len() > bytes) => {
                for file in &mut prompt.to_mut().attachments {
                    file.text = shorten(&file.text, bytes).into();
                }
                Self::User(prompt)
            }
            Self::Model(reply, mut outcomes) => {
                for outcome in outcomes.iter_mut().filter(|outcome| outcome.bytes() > bytes).map(Cow::to_mut) {
                    (outcome.report.for_model.output, outcome.report.for_model.images) =
                        (shorten(&outcome.report.for_model.output, bytes).into(), Vec::new());
                }
                Self::Model(reply, outcomes)
            }
            step => step,
        }
    }
}
