//! Picks the part of a conversation that the model is sent. The stored history stays whole.

use std::borrow::Cow;
use std::sync::Arc;

use super::followed::USE_SKILL;
use super::message::{Compaction, Content, Message, Outcome, Pruning};
use super::pairing::{Step, paired, start_of_last_steps};
use super::report::Report;
use crate::text::shorten;

/// This is a rule of thumb for code and English. It is used only where the provider has not
/// counted.
pub const BYTES_PER_TOKEN: usize = 4;
const IMAGE_BYTES: usize = 1500 * BYTES_PER_TOKEN;
const LEFT_OUT: &str = "[This old output is left out to save room.]";
/// Leaving out a shorter output gains next to nothing.
const MIN_PRUNED_BYTES: usize = 300;
/// The model works by these results, or could not get them again.
const ALWAYS_KEPT: [&str; 3] = [USE_SKILL, "ask_user", "delegate"];

/// A window holds the newest compaction's summary, the steps that it kept, and all steps since.
pub struct Window<'a> {
    pub steps: Vec<Step<'a>>,
    /// The steps before this one were compacted, so signatures on their reasoning no longer fit.
    pub intact_from: usize,
}

impl<'a> Window<'a> {
    pub fn of(messages: &'a [Arc<Message>]) -> Self {
        let mut window = Self::with_all_output(messages);
        if let Some((at, pruning)) = newest_pruning(messages) {
            let before = window
                .steps
                .len()
                .saturating_sub(paired(&messages[at..]).count());
            prune(&mut window.steps[..before.saturating_sub(pruning.kept_steps)]);
            window.intact_from = before;
        }
        window
    }

    /// The window as it would be if no old output were left out.
    pub(super) fn with_all_output(messages: &'a [Arc<Message>]) -> Self {
        let Some((
            at,
            Compaction {
                summary,
                kept_steps,
                result_bytes,
                ..
            },
        )) = newest_compaction(messages)
        else {
            return Self {
                steps: paired(messages).collect(),
                intact_from: 0,
            };
        };
        // The steps are taken from the end, so that a request costs nothing for what was compacted.
        let kept = paired(&messages[..at])
            .rev()
            .take(*kept_steps)
            .map(|step| step.trimmed(*result_bytes));
        let mut steps: Vec<_> = kept.chain([Step::Note(summary)]).collect();
        steps.reverse();
        let intact_from = steps.len();
        steps.extend(paired(&messages[at..]));
        Self { steps, intact_from }
    }

    /// Finds the index of the first message that the window is made from.
    pub fn start(messages: &[Arc<Message>]) -> usize {
        match newest_compaction(messages) {
            Some((at, newest)) => start_of_last_steps(&messages[..at], newest.kept_steps),
            None => 0,
        }
    }

    pub fn bytes(&self) -> usize {
        self.steps.iter().map(Step::bytes).sum()
    }

    /// Reasoning is left out of [`Self::bytes`], since only some providers are sent it. A
    /// compaction drops all of it.
    pub fn reasoning_bytes(&self) -> usize {
        let mut bytes = 0;
        for step in self.steps.iter().skip(self.intact_from) {
            let Step::Model(reply, _) = step else {
                continue;
            };
            for part in &reply.parts {
                if let Content::Reasoning(text) = &part.content {
                    bytes += text.len();
                }
            }
        }
        bytes
    }

    pub fn has_images(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::User(prompt) => !prompt.images.is_empty(),
            Step::Note(_) => false,
            Step::Model(_, outcomes) => outcomes
                .iter()
                .any(|outcome| !outcome.report.for_model.images.is_empty()),
        })
    }

    /// Takes the images out of this many steps, from the first on.
    pub fn leave_out_images(&mut self, steps: usize) {
        const NOTE: &str = "\n[An image is left out: the provider refused it.]";
        for step in self.steps.iter_mut().take(steps) {
            match step {
                Step::User(prompt) if !prompt.images.is_empty() => {
                    let prompt = prompt.to_mut();
                    prompt.images.clear();
                    prompt.text += NOTE;
                }
                Step::Model(_, outcomes) => {
                    for outcome in outcomes
                        .iter_mut()
                        .filter(|outcome| !outcome.report.for_model.images.is_empty())
                    {
                        let told = &mut outcome.to_mut().report.for_model;
                        told.images.clear();
                        told.output += NOTE;
                    }
                }
                _ => {}
            }
        }
    }

    /// Says how many tokens a request takes. `fixed` is the bytes of the system text and the tools.
    pub fn tokens(&self, fixed: usize) -> u64 {
        let estimated = estimate_tokens(fixed + self.bytes());
        match self.counted_tokens() {
            // A server that cuts the request counts only what it kept, so a very low count is not
            // believed.
            Some(counted) if counted > estimated / 2 => counted,
            _ => estimated,
        }
    }

    /// Returns the provider's newest count, with an estimate for what came after it.
    fn counted_tokens(&self) -> Option<u64> {
        for (at, step) in self.steps.iter().enumerate().skip(self.intact_from).rev() {
            if let Step::Model(reply, outcomes) = step
                && reply.usage.input_tokens > 0
            {
                let counted = reply
                    .usage
                    .input_tokens
                    .saturating_add(reply.usage.output_tokens);
                let result_bytes: usize = outcomes.iter().map(|outcome| outcome.bytes()).sum();
                let later_bytes: usize = self.steps[at + 1..].iter().map(Step::bytes).sum();
                return Some(counted.saturating_add(estimate_tokens(result_bytes + later_bytes)));
            }
        }
        None
    }
}

fn estimate_tokens(bytes: usize) -> u64 {
    (bytes / BYTES_PER_TOKEN) as u64
}

fn content_bytes(content: &Content) -> usize {
    match content {
        Content::Text(text) => text.len(),
        Content::Reasoning(_) => 0,
        Content::Call(call) => call.name.len() + call.arguments.get().len() + 100,
    }
}

fn newest_compaction(messages: &[Arc<Message>]) -> Option<(usize, &Compaction)> {
    messages
        .iter()
        .enumerate()
        .rev()
        .find_map(|(at, message)| match &**message {
            Message::Compaction(compaction) => Some((at, compaction)),
            _ => None,
        })
}

/// One from before the newest compaction no longer counts.
fn newest_pruning(messages: &[Arc<Message>]) -> Option<(usize, &Pruning)> {
    for (at, message) in messages.iter().enumerate().rev() {
        match &**message {
            Message::Pruning(pruning) => return Some((at, pruning)),
            Message::Compaction(_) => return None,
            _ => {}
        }
    }
    None
}

/// Leaves out the long results of these steps.
pub(super) fn prune(steps: &mut [Step<'_>]) {
    for step in steps {
        let Step::Model(_, outcomes) = step else {
            continue;
        };
        for outcome in outcomes {
            if outcome.bytes() >= MIN_PRUNED_BYTES && !ALWAYS_KEPT.contains(&outcome.name.as_str())
            {
                *outcome = Cow::Owned(Outcome {
                    call: outcome.call.clone(),
                    name: outcome.name.clone(),
                    subject: outcome.subject.clone(),
                    report: Report::new(outcome.report.status, LEFT_OUT),
                });
            }
        }
    }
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
                    + prompt
                        .attachments
                        .iter()
                        .map(|file| file.text.len())
                        .sum::<usize>()
                    + prompt.images.len() * IMAGE_BYTES
            }
            Self::Note(text) => text.len(),
            Self::Model(reply, outcomes) => {
                let reply_bytes: usize = reply
                    .parts
                    .iter()
                    .map(|part| content_bytes(&part.content))
                    .sum();
                let result_bytes: usize = outcomes.iter().map(|outcome| outcome.bytes()).sum();
                reply_bytes + result_bytes
            }
        }
    }

    /// Shortens each result and attachment that is longer than `bytes`. A skill stays whole.
    pub fn trimmed(self, bytes: usize) -> Self {
        match self {
            Self::User(mut prompt)
                if prompt
                    .attachments
                    .iter()
                    .any(|file| file.text.len() > bytes) =>
            {
                for file in &mut prompt.to_mut().attachments {
                    file.text = shorten(&file.text, bytes).into();
                }
                Self::User(prompt)
            }
            Self::Model(reply, mut outcomes) => {
                for outcome in outcomes
                    .iter_mut()
                    .filter(|outcome| outcome.bytes() > bytes && outcome.name != USE_SKILL)
                    .map(Cow::to_mut)
                {
                    let for_model = &mut outcome.report.for_model;
                    for_model.output = shorten(&for_model.output, bytes).into();
                    if !std::mem::take(&mut for_model.images).is_empty() {
                        for_model.output += "\n[An image is left out to save room.]";
                    }
                }
                Self::Model(reply, outcomes)
            }
            step => step,
        }
    }
}
