//! Tells in lines what a turn does. Each says in words what the full interface says by a mark or a colour.

use std::collections::HashSet;
use std::sync::Arc;

use super::console::Console;
use crate::agent::{Ending, Event};
use crate::conversation::{CallId, Message, Outcome, Prompt, Status, TodoState};
use crate::text::output::last_lines;
use crate::text::{excerpt, tail};
use crate::tools::EXECUTE_COMMAND;
use crate::tui::components::transcript::verb;

const OUTPUT_LINES: usize = 4;
const MAX_OUTPUT_BYTES: usize = 1000;
const MAX_SUBJECT: usize = 300;

#[derive(Default)]
pub struct Narrator {
    /// An answer is printed by whole lines, and this is the one that has not ended yet.
    open_line: String,
    has_streamed: bool,
    /// The user has been told that these calls have begun.
    announced: HashSet<CallId>,
    usage_warning: Option<String>,
    pub newest_answer: Option<String>,
}

impl Narrator {
    pub fn tell(&mut self, event: &Event, console: &mut Console) {
        match event {
            Event::Text(text) => self.stream(text, console),
            Event::Message(message) => {
                self.end_answer(console);
                match &**message {
                    Message::Assistant(reply) if !reply.text().trim().is_empty() => {
                        self.newest_answer = Some(reply.text())
                    }
                    Message::User(prompt) => attachments(prompt, console),
                    _ => follow(message, "", console),
                }
            }
            Event::Call { id, name, subject }
                if may_take_long(name)
                    && !subject.is_empty()
                    && self.announced.insert(id.clone()) =>
            {
                self.end_line(console);
                console.say(format!(
                    "Next: {} {}",
                    verb(name),
                    excerpt(subject, MAX_SUBJECT)
                ));
            }
            Event::Discard if self.has_streamed => {
                self.end_answer(console);
                console.say("That answer broke off, and does not count.");
            }
            Event::StatusInfo(info) => {
                let warning = info.usage_warning();
                if let (Some(warning), None) = (&warning, &self.usage_warning) {
                    console.say(format!("Warning: {warning}."));
                }
                self.usage_warning = warning;
            }
            Event::InAttempt(number, event) => match &**event {
                Event::Message(message) => follow(message, &format!("Attempt {number}: "), console),
                Event::Ended { .. } => console.say(format!("Attempt {number} has ended.")),
                event => remark_on(event)
                    .into_iter()
                    .for_each(|remark| console.say(format!("Attempt {number}: {remark}"))),
            },
            Event::Ended { ending, .. } => {
                self.end_answer(console);
                self.announced.clear();
                match ending {
                    Ending::Finished => {}
                    Ending::Interrupted => console.say("Stopped."),
                    Ending::Failed(why) | Ending::Unusable(why) => {
                        console.say(format!("Error: {why}"))
                    }
                }
            }
            event => remark_on(event)
                .into_iter()
                .for_each(|remark| console.say(remark)),
        }
    }

    /// Tells of a stored conversation from its start.
    pub fn replay(&mut self, history: &[Arc<Message>], console: &mut Console) {
        self.newest_answer = None;
        for message in history {
            match &**message {
                Message::User(prompt) => console.say(format!("You: {}", prompt.text)),
                Message::Assistant(reply) => self.stream(&reply.text(), console),
                Message::ActionFinished(finished) => console.say(&finished.for_user),
                Message::TurnFailed(why) => console.say(format!("Error: {why}")),
                Message::TurnStopped => console.say("Stopped."),
                _ => {}
            }
            self.tell(&Event::Message(Arc::clone(message)), console);
        }
    }

    fn stream(&mut self, text: &str, console: &mut Console) {
        self.has_streamed |= !text.is_empty();
        self.open_line += text;
        if let Some(end) = self.open_line.rfind('\n') {
            let rest = self.open_line.split_off(end + 1);
            console.say(std::mem::replace(&mut self.open_line, rest));
        }
    }

    fn end_line(&mut self, console: &mut Console) {
        if !self.open_line.is_empty() {
            console.say(std::mem::take(&mut self.open_line));
        }
    }

    fn end_answer(&mut self, console: &mut Console) {
        self.end_line(console);
        self.has_streamed = false;
    }
}

/// Other calls are told of only when they have ended.
fn may_take_long(tool: &str) -> bool {
    matches!(tool, EXECUTE_COMMAND | "delegate" | "web_search")
}

fn remark_on(event: &Event) -> Option<String> {
    Some(match event {
        Event::Notice(text) => text.clone(),
        Event::Warning(text) => format!("Warning: {text}"),
        Event::Unsaved(Some(why)) => {
            format!("Warning: the session is not saved, and saving is tried again: {why}")
        }
        Event::Unsaved(None) => "The session is saved again.".into(),
        Event::Retry {
            message,
            attempt,
            of,
            wait,
        } => format!("Retry {attempt} of {of} in {} s: {message}", wait.as_secs()),
        Event::AttemptsBegun(attempts) => format!(
            "There are {}.",
            crate::text::count(attempts.len(), "attempt")
        ),
        Event::AttemptsRanked(table, _) => table.summary().join("\n"),
        Event::SideAnswer(answer) => format!("On the side: {}", answer.words()),
        _ => return None,
    })
}

fn follow(message: &Message, prefix: &str, console: &mut Console) {
    match message {
        Message::ToolResult(outcome) => console.say(format!("{prefix}{}", result_of(outcome))),
        Message::CheckSentBack(text) | Message::TurnSummary(text) => {
            console.say(format!("{prefix}{text}"))
        }
        _ => {}
    }
}

/// The output of a `!` command is shown whole, since the user has asked for it.
fn attachments(prompt: &Prompt, console: &mut Console) {
    for attachment in &prompt.attachments {
        if prompt.is_shell {
            console.say(&attachment.text);
        } else {
            console.say(format!("Attached: {}", attachment.label));
        }
    }
}

fn result_of(
    Outcome {
        name,
        subject,
        report,
        ..
    }: &Outcome,
) -> String {
    let status = match report.status {
        Status::Ok => "Done",
        Status::Failed => "Failed",
        Status::Rejected => "Rejected",
        Status::Interrupted => "Interrupted",
    };
    let mut text = format!("{status}: {} {}", verb(name), excerpt(subject, MAX_SUBJECT))
        .trim_end()
        .to_owned();
    if !report.for_screen.summary.is_empty() {
        text += &format!(" ({})", report.for_screen.summary);
    }
    if report.status == Status::Failed || (name == EXECUTE_COMMAND && report.status == Status::Ok) {
        for line in tail(
            last_lines(&report.shown_output(), OUTPUT_LINES),
            MAX_OUTPUT_BYTES,
        )
        .lines()
        {
            text += &format!("\n  {line}");
        }
    }
    for todo in report.for_screen.todos.iter().flatten() {
        let state = match todo.state {
            TodoState::Open => "to do",
            TodoState::Doing => "doing",
            TodoState::Done => "done",
        };
        text += &format!("\n  {state}: {}", todo.text);
    }
    text
}
