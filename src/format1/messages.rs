//! Reads format 1's messages. It told many kinds apart by a name or by their first words.

use clap::ValueEnum;
use serde::Deserialize;
use serde::de::Error;

use super::changes::OldRecord;
use crate::conversation::{
    Action, ActionKind, CallId, Compaction, Direction, FinishedAction, HooksRun, Message, Mode,
    Outcome, Prompt, Pruning, Reply, Report, Situation, Status,
};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldMessage {
    User(Prompt),
    Assistant(Reply),
    ToolResult(OldOutcome),
    Note(String),
    Compaction(Compaction),
    Pruning(Pruning),
    Reversing(OldReversal),
    Reversal(OldReversal),
    /// This held every result that answered no call. Its name says which kind it is.
    Hook(OldOutcome),
}

#[derive(Deserialize)]
struct OldOutcome {
    call: CallId,
    name: String,
    subject: String,
    report: OldReport,
}

#[derive(Deserialize)]
struct OldReport {
    /// This comes first, so that it takes its fields before the report sees them.
    #[serde(flatten)]
    record: OldRecord,
    #[serde(flatten)]
    rest: Report,
}

#[derive(Deserialize)]
struct OldReversal {
    turns: Vec<CallId>,
    redo: bool,
    #[serde(flatten)]
    record: OldRecord,
    note: String,
    #[serde(default)]
    account: String,
}

pub fn read_message(json: &str) -> serde_json::Result<Message> {
    Ok(match serde_json::from_str(json)? {
        OldMessage::User(prompt) => Message::User(Prompt {
            is_shell: prompt.text.starts_with('!') && !prompt.attachments.is_empty(),
            ..prompt
        }),
        OldMessage::Assistant(reply) => Message::Assistant(reply),
        OldMessage::ToolResult(outcome) => Message::ToolResult(Box::new(outcome.upgrade())),
        OldMessage::Note(text) => note(text),
        OldMessage::Compaction(compaction) => Message::Compaction(compaction),
        OldMessage::Pruning(pruning) => Message::Pruning(pruning),
        OldMessage::Reversing(reversal) => Message::ActionBegun(reversal.upgrade().action),
        OldMessage::Reversal(reversal) => Message::ActionFinished(reversal.upgrade()),
        OldMessage::Hook(outcome) => named(outcome.upgrade())?,
    })
}

impl OldOutcome {
    fn upgrade(self) -> Outcome {
        Outcome {
            call: self.call,
            name: self.name,
            subject: self.subject,
            report: self
                .report
                .rest
                .with_undo(self.report.record.upgrade(Direction::Redo)),
        }
    }
}

impl OldReversal {
    fn upgrade(self) -> FinishedAction {
        let direction = if self.redo {
            Direction::Redo
        } else {
            Direction::Undo
        };
        let kind = ActionKind::Reverse {
            direction,
            entries: self.turns,
        };
        FinishedAction {
            action: Action::new(kind, self.record.upgrade(direction)),
            for_model: self.note,
            for_user: self.account,
        }
    }
}

fn named(outcome: Outcome) -> serde_json::Result<Message> {
    let Outcome {
        call: id,
        name,
        subject,
        report,
    } = outcome;
    let Report {
        status,
        for_model,
        for_screen,
        for_undo: record,
        usage,
        ..
    } = report;
    let kind = match (name.as_str(), usage) {
        ("delegated" | "failed_attempt", Some(usage)) => return Ok(Message::Spent(usage)),
        ("delegated", None) => return Ok(Message::SubAgentChanges { id, record }),
        ("hook", _) => {
            let (output, seen) = (for_model.output, for_model.also_seen);
            return Ok(Message::Hooks(HooksRun {
                id,
                output,
                seen,
                record,
            }));
        }
        ("turn_summary", _) => return Ok(Message::TurnSummary(for_screen.summary)),
        ("turn_cut_short", _) if status == Status::Failed => {
            return Ok(Message::TurnFailed(for_screen.summary));
        }
        ("turn_cut_short", _) => return Ok(Message::TurnStopped),
        ("not_applied", _) => return Ok(Message::ActionAbandoned),
        ("applying", _) => {
            return Ok(Message::ActionBegun(Action {
                id,
                kind: ActionKind::Apply,
                record,
            }));
        }
        ("rewound", _) => ActionKind::RewindChat,
        ("stage", _) => stage_step(&subject),
        _ => return Err(Error::custom(format!("no message is named {name}"))),
    };
    Ok(Message::ActionFinished(FinishedAction {
        action: Action { id, kind, record },
        for_model: for_model.output,
        for_user: for_screen.summary,
    }))
}

fn stage_step(subject: &str) -> ActionKind {
    match (subject, subject.strip_prefix("your edit of ")) {
        (_, Some(path)) => ActionKind::Edit { path: path.into() },
        ("the discarding of the stage", _) => ActionKind::Discard,
        ("taking your version of the conflicts", _) => ActionKind::TakeUsersVersion,
        _ => ActionKind::Apply,
    }
}

/// A note may quote a file or a job's output, so only the start of a note says what it is.
fn note(text: String) -> Message {
    if let Some(path) = between(&text, "[Instructions from ", "]\n") {
        return Message::Instructions {
            path: path.into(),
            text,
        };
    }
    let date = between(&text, "[Today is ", ".]").map(String::from);
    if date.is_none() && !text.starts_with("[Mode: ") {
        return Message::Note(text);
    }
    let name = text
        .lines()
        .last()
        .and_then(|line| between(line, "[Mode: ", "."));
    let mode = name.and_then(|name| Mode::from_str(name, false).ok());
    Message::Situation(Situation { date, mode, text })
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.strip_prefix(start)?.split_once(end)?.0)
}
