//! Decides what a compaction keeps, and writes the part of its summary that needs no model.

use std::sync::Arc;

use super::pairing::start_of_last_steps;
use super::window::Window;
use super::{ArchiveSummary, Content, Message, Step, TodoState};
use crate::text::{excerpt, head, shorten};

const MIN_RESULT_BYTES: usize = 300;

pub struct CompactionPlan {
    pub kept_steps: usize,
    pub result_bytes: usize,
    /// What is dropped, as text for a model to summarise. Empty if shortening results was enough.
    pub transcript: String,
    /// The task, the touched files and the plan, from the whole stored history.
    pub facts: String,
}

/// Leaves about half of `room` bytes in use. `None` if that would free next to nothing.
pub fn plan(earlier: &ArchiveSummary, messages: &[Arc<Message>], room: usize) -> Option<CompactionPlan> {
    let window = Window::of(messages);
    let (budget, earlier_summary) = (room / 4, usize::from(window.intact_from > 0));
    let result_bytes = (budget / 4).max(MIN_RESULT_BYTES);
    let mut kept_bytes = 0;
    let fits = |(newness, step): &(usize, &Step<'_>)| {
        let bytes = (*step).clone().trimmed(result_bytes).bytes();
        // A prompt that has no answer yet is never dropped.
        let fits = kept_bytes + bytes <= budget || (*newness == 0 && matches!(step, Step::User(_)));
        kept_bytes += if fits { bytes } else { 0 };
        fits
    };
    let kept_steps = window.steps[earlier_summary..].iter().rev().enumerate().take_while(fits).count();
    let dropped = &window.steps[..window.steps.len() - kept_steps];
    let facts = facts(earlier.clone(), messages, kept_steps, room);
    let transcript = shorten(&dropped.iter().map(describe).collect::<String>(), room / 2).into_owned();
    (kept_bytes + facts.len() < window.bytes() * 9 / 10 + window.reasoning_bytes()).then_some(CompactionPlan {
        kept_steps,
        result_bytes,
        transcript,
        facts,
    })
}

fn describe(step: &Step<'_>) -> String {
    match step {
        Step::User(prompt) => format!("USER: {}\n", shorten(&prompt.text, 8000)),
        Step::Note(text) => format!("NOTE: {text}\n"),
        Step::Model(reply, outcomes) => {
            let said = reply.parts.iter().filter_map(|part| match &part.content {
                Content::Text(text) => Some(format!("AGENT: {}\n", shorten(text, 4000))),
                Content::Call(call) => Some(format!("CALL {} {}\n", call.name, shorten(call.arguments.get(), 600))),
                Content::Reasoning(_) => None,
            });
            said.chain(
                outcomes.iter().map(|outcome| format!("RESULT: {}\n", shorten(&outcome.report.for_model.output, 1500))),
            )
            .collect()
        }
    }
}

fn facts(mut summary: ArchiveSummary, messages: &[Arc<Message>], kept_steps: usize, room: usize) -> String {
    let (task_room, room) = ((room / 4).max(600), (room / 12).clamp(600, 12_000));
    let (dropped, kept) = messages.split_at(start_of_last_steps(messages, kept_steps));
    let mut text = String::from(
        "[The earlier part of this conversation was shortened. Read files again before you rely on them.]\n",
    );
    summary.follow(dropped);
    for (index, prompt) in summary.prompts.iter().enumerate() {
        let share = match index {
            _ if index + 1 == summary.prompts.len() => task_room,
            0 => room / 2,
            _ => room / 8,
        };
        text += &format!("\nThe user asked:\n{}\n", shorten(prompt, share));
    }
    summary.follow(kept);
    for (title, wanted) in [("changed", true), ("read", false)] {
        let paths: Vec<&str> =
            summary.files.iter().filter(|(_, changed)| **changed == wanted).map(|(path, _)| path.as_str()).collect();
        if !paths.is_empty() {
            text += &format!("\nFiles {title}: {}\n", head(&paths.join(", "), room / 3));
        }
    }
    for todo in summary.todos.iter().filter(|todo| todo.state != TodoState::Done) {
        text += &format!("Still to do: {}\n", excerpt(&todo.text, 120));
    }
    text
}
