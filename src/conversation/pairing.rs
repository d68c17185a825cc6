//! Reads stored messages as a history in which every call has exactly one result.

use std::borrow::Cow;
use std::sync::Arc;

use super::ledger::Reversal;
use super::{Message, Outcome, Prompt, Reply, Report, ToolCall};

/// A history made of these cannot part a call from its result.
#[derive(Clone, Debug)]
pub enum Step<'a> {
    User(Cow<'a, Prompt>),
    Note(&'a str),
    /// One outcome for each call of the reply, in its order.
    Model(&'a Reply, Vec<Cow<'a, Outcome>>),
}

/// Fills in results that a crash or a damaged file took, and drops results whose call is gone.
pub fn paired(messages: &[Arc<Message>]) -> impl DoubleEndedIterator<Item = Step<'_>> {
    messages.chunk_by(|_, next| next.follows_calls()).filter_map(|group| match &*group[0] {
        Message::User(prompt) => Some(Step::User(Cow::Borrowed(prompt))),
        Message::Assistant(reply) => Some(Step::Model(reply, outcomes(reply, &group[1..]))),
        Message::Note(text) | Message::Reversal(Reversal { note: text, .. }) => Some(Step::Note(text)),
        Message::Hook(outcome) if !outcome.report.for_model.output.is_empty() => {
            Some(Step::Note(&outcome.report.for_model.output))
        }
        Message::ToolResult(_) | Message::Compaction(_) | Message::Reversing(_) | Message::Hook(_) => None,
    })
}

/// The index of the message with which the last `count` steps begin.
pub fn start_of_last_steps(messages: &[Arc<Message>], count: usize) -> usize {
    let (mut groups, mut start, mut steps) = (messages.chunk_by(|_, next| next.follows_calls()), messages.len(), 0);
    while steps < count
        && let Some(group) = groups.next_back()
    {
        (start, steps) = (start - group.len(), steps + paired(group).count());
    }
    start
}

fn outcomes<'a>(reply: &Reply, results: &'a [Arc<Message>]) -> Vec<Cow<'a, Outcome>> {
    let stored = |call: &ToolCall| {
        results.iter().find_map(|message| match &**message {
            Message::ToolResult(outcome) if outcome.call == call.id => Some(&**outcome),
            _ => None,
        })
    };
    let found: Vec<_> = reply.calls().map(|call| (call, stored(call))).collect();
    // Calls run in order, so the first one after the last result may have begun, and none after it has.
    let maybe_begun = found.iter().rposition(|(_, outcome)| outcome.is_some()).map_or(0, |last| last + 1);
    let fill = |index: usize, call: &ToolCall| Outcome {
        call: call.id.clone(),
        name: call.name.clone(),
        subject: call.likely_subject(),
        report: Report::interrupted(match index <= maybe_begun {
            true => "Interrupted: the outcome is unknown. Check before you repeat it.",
            false => "Not run: the session ended before this call.",
        }),
    };
    let complete = |(index, (call, outcome)): (usize, (&ToolCall, Option<&'a Outcome>))| {
        outcome.map_or_else(|| Cow::Owned(fill(index, call)), Cow::Borrowed)
    };
    found.into_iter().enumerate().map(complete).collect()
}
