//! Decides what a compaction keeps, and writes the part of its summary that needs no model.

use std::sync::Arc;

use super::archive_summary::ArchiveSummary;
use super::message::{Content, Message};
use super::pairing::{Step, start_of_last_steps};
use super::report::TodoState;
use super::window::Window;
use crate::text::{excerpt, first_and_more, shorten};

const MIN_RESULT_BYTES: usize = 300;

/// A plan says what a compaction keeps, and holds the material for its summary.
pub struct CompactionPlan {
    pub kept_steps: usize,
    pub result_bytes: usize,
    /// This is what is dropped, as text for a model to summarise. It is empty if shortening results
    /// was enough.
    pub transcript: String,
    /// These are the task, what the model follows, the touched files and the to-do list, from the
    /// whole stored history.
    pub facts: String,
}

/// Plans to leave about half of `room` bytes in use. Returns `None` if that would free next to
/// nothing.
pub fn plan(
    earlier: &ArchiveSummary,
    messages: &[Arc<Message>],
    room: usize,
) -> Option<CompactionPlan> {
    // The summary is made from all the output, also from what is no longer sent.
    let window = Window::with_all_output(messages);
    let budget = room / 4;
    let result_bytes = (budget / 4).max(MIN_RESULT_BYTES);
    // The summary of an earlier compaction is the first step, and is never kept.
    let candidates = if window.intact_from > 0 {
        &window.steps[1..]
    } else {
        &window.steps[..]
    };
    // A prompt that has no answer yet is never dropped, and nor are the notes after it.
    let mut since_answer = candidates
        .iter()
        .rev()
        .take_while(|step| !matches!(step, Step::Model(..)));
    let unanswered = since_answer
        .position(|step| matches!(step, Step::User(_)))
        .map_or(0, |at| at + 1);
    let mut kept_steps = 0;
    let mut kept_bytes = 0;
    for step in candidates.iter().rev() {
        let bytes = step.clone().trimmed(result_bytes).bytes();
        if kept_bytes + bytes > budget && kept_steps >= unanswered {
            break;
        }
        kept_steps += 1;
        kept_bytes += bytes;
    }
    let dropped = &window.steps[..window.steps.len() - kept_steps];
    let facts = facts(earlier.clone(), messages, kept_steps, room);
    let transcript =
        shorten(&dropped.iter().map(describe).collect::<String>(), room / 2).into_owned();
    let sent = Window::of(messages);
    if kept_bytes + facts.len() >= sent.bytes() * 9 / 10 + sent.reasoning_bytes() {
        return None;
    }
    Some(CompactionPlan {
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
            let mut lines = String::new();
            for part in &reply.parts {
                match &part.content {
                    Content::Text(text) => lines += &format!("AGENT: {}\n", shorten(text, 4000)),
                    Content::Call(call) => {
                        lines += &format!(
                            "CALL {} {}\n",
                            call.name,
                            shorten(call.arguments.get(), 600)
                        )
                    }
                    Content::Reasoning(_) => {}
                }
            }
            for outcome in outcomes {
                lines += &format!(
                    "RESULT: {}\n",
                    shorten(&outcome.report.for_model.output, 1500)
                );
            }
            lines
        }
    }
}

fn facts(
    mut summary: ArchiveSummary,
    messages: &[Arc<Message>],
    kept_steps: usize,
    room: usize,
) -> String {
    let task_room = (room / 4).max(600);
    let other_room = (room / 12).clamp(600, 12_000);
    let (dropped, kept) = messages.split_at(start_of_last_steps(messages, kept_steps));
    let mut text = String::from(
        "[The earlier part of this conversation was shortened. Read files again before you rely \
         on them.]\n",
    );
    summary.follow(dropped);
    for (index, prompt) in summary.prompts.iter().enumerate() {
        let share = if index + 1 == summary.prompts.len() {
            task_room
        } else if index == 0 {
            other_room / 2
        } else {
            other_room / 8
        };
        text += &format!("\nThe user asked:\n{}\n", shorten(prompt, share));
    }
    text += &summary.followed.describe(room / 4);
    summary.follow(kept);
    for (title, wanted) in [("changed", true), ("read", false)] {
        let paths: Vec<&str> = summary
            .files
            .iter()
            .filter(|(_, changed)| **changed == wanted)
            .map(|(path, _)| path.as_str())
            .collect();
        if !paths.is_empty() {
            text += &format!("\nFiles {title}: {}\n", list_within(&paths, other_room / 3));
        }
    }
    if summary
        .todos
        .iter()
        .any(|todo| todo.state != TodoState::Done)
    {
        text += "\nYour to-do list:\n";
        for todo in &summary.todos {
            let state = match todo.state {
                TodoState::Open => "open",
                TodoState::Doing => "doing",
                TodoState::Done => "done",
            };
            text += &format!("- {state}: {}\n", excerpt(&todo.text, 200));
        }
    }
    text
}

fn list_within(paths: &[&str], room: usize) -> String {
    let mut used = 0;
    let fitting = paths.iter().take_while(|path| {
        used += path.len() + ", ".len();
        used <= room
    });
    first_and_more(paths.iter().map(ToString::to_string), fitting.count()).join(", ")
}
