//! Reads stored messages as a history in which every call has exactly one result.

use std::borrow::Cow;
use std::sync::Arc;

use super::message::{Message, Outcome, Prompt, Reply, ToolCall};
use super::report::Report;

/// A step is one unit of the history. A history made of steps cannot part a call from its result.
#[derive(Clone, Debug)]
pub enum Step<'a> {
    User(Cow<'a, Prompt>),
    Note(&'a str),
    /// There is one outcome for each call of the reply, in its order.
    Model(&'a Reply, Vec<Cow<'a, Outcome>>),
}

/// Fills in results that a crash or a damaged file took, and drops results whose call is gone.
pub fn paired(messages: &[Arc<Message>]) -> impl DoubleEndedIterator<Item = Step<'_>> {
    messages
        .chunk_by(|_, next| next.follows_calls())
        .filter_map(|group| match &*group[0] {
            Message::User(prompt) => Some(Step::User(Cow::Borrowed(prompt))),
            Message::Assistant(reply) => Some(Step::Model(reply, outcomes(reply, &group[1..]))),
            other => other.note().map(Step::Note),
        })
}

/// The calls that have no result, if their reply is the last step.
pub fn open_calls(messages: &[Arc<Message>]) -> Vec<&ToolCall> {
    let group = messages
        .chunk_by(|_, next| next.follows_calls())
        .next_back();
    let Some((first, results)) = group.and_then(<[_]>::split_first) else {
        return Vec::new();
    };
    let has_result = |call: &ToolCall| {
        let mut outcomes = results.iter().filter_map(|message| message.outcome());
        outcomes.any(|outcome| outcome.call == call.id)
    };
    let calls = first.reply().into_iter().flat_map(Reply::calls);
    calls.filter(|call| !has_result(call)).collect()
}

/// Finds the index of the message with which the last `count` steps begin.
pub fn start_of_last_steps(messages: &[Arc<Message>], count: usize) -> usize {
    let mut groups = messages.chunk_by(|_, next| next.follows_calls());
    let mut start = messages.len();
    let mut steps = 0;
    while steps < count
        && let Some(group) = groups.next_back()
    {
        start -= group.len();
        steps += paired(group).count();
    }
    start
}

fn outcomes<'a>(reply: &Reply, results: &'a [Arc<Message>]) -> Vec<Cow<'a, Outcome>> {
    let stored = |call: &ToolCall| {
        results
            .iter()
            .filter_map(|message| message.outcome())
            .find(|outcome| outcome.call == call.id)
    };
    let found: Vec<_> = reply.calls().map(|call| (call, stored(call))).collect();
    // Calls run in order, so the first one after the last result may have begun, and none after it
    // has.
    let maybe_begun = found
        .iter()
        .rposition(|(_, outcome)| outcome.is_some())
        .map_or(0, |last| last + 1);
    // Sub-agents that follow each other run together.
    let together = found
        .iter()
        .skip(maybe_begun)
        .take_while(|(call, _)| call.name == "delegate");
    let maybe_begun = maybe_begun + together.count().saturating_sub(1);
    let mut outcomes = Vec::new();
    for (index, (call, outcome)) in found.into_iter().enumerate() {
        outcomes.push(match outcome {
            Some(outcome) => Cow::Borrowed(outcome),
            None if index <= maybe_begun => Cow::Owned(interrupted(
                call,
                "Interrupted: the outcome is unknown. Check before you repeat it.",
            )),
            None => Cow::Owned(interrupted(
                call,
                "Not run: the session ended before this call.",
            )),
        });
    }
    outcomes
}

fn interrupted(call: &ToolCall, explanation: &str) -> Outcome {
    Outcome {
        call: call.id.clone(),
        name: call.name.clone(),
        subject: call.likely_subject(),
        report: Report::interrupted(explanation),
    }
}
