//! Defines the messages of a session. These types are the stored format, so a change here needs a
//! new version and a reader for the old one, as `format1` is.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::action::{Action, FinishedAction};
use super::call_id::CallId;
use super::image::Image;
use super::mode::Mode;
use super::report::{Report, Seen};
use super::undo_record::UndoRecord;
use super::usage::Usage;

/// One entry of a session. Each is stored as a file of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(Prompt),
    Assistant(Reply),
    ToolResult(Box<Outcome>),
    /// redraft itself tells the model this.
    Note(String),
    Situation(Situation),
    /// The model has reached a folder with instructions, which are in the file at `path`.
    Instructions {
        path: String,
        text: String,
    },
    Compaction(Compaction),
    Pruning(Pruning),
    Hooks(HooksRun),
    /// A sub-agent's changes are stored as they land, before its answer is.
    SubAgentChanges {
        id: CallId,
        record: UndoRecord,
    },
    /// No call has reported these changes: a job made them, or redraft was killed first.
    LateChanges {
        id: CallId,
        record: UndoRecord,
    },
    /// This was spent on requests that left no reply here, such as a failed attempt.
    Spent(Usage),
    /// The screen shows this at the end of a turn.
    TurnSummary(String),
    /// The screen shows this of a failed check that has gone back to the model.
    CheckSentBack(String),
    TurnFailed(String),
    TurnStopped,
    /// This is stored before the action moves a file, so that a kill loses nothing.
    ActionBegun(Action),
    ActionFinished(FinishedAction),
    /// The action that the message before this one began has failed, and has changed nothing.
    ActionAbandoned,
}

/// What the model is told of where it is. Each part is told only when it is news.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Situation {
    /// The date is written as 2026-01-31.
    pub date: Option<String>,
    pub mode: Option<Mode>,
    pub text: String,
}

/// What the hooks of a prompt, or of a turn's end, have said and done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HooksRun {
    pub id: CallId,
    pub output: String,
    /// The hooks have changed these files from texts that the model knew.
    pub seen: Vec<Seen>,
    pub record: UndoRecord,
}

impl Message {
    /// Whether it may stand between a reply and the last result of its calls.
    pub fn follows_calls(&self) -> bool {
        matches!(
            self,
            Self::ToolResult(_) | Self::SubAgentChanges { .. } | Self::LateChanges { .. }
        )
    }

    /// What the model reads of a message that redraft has written itself.
    pub fn note(&self) -> Option<&str> {
        let text = match self {
            Self::Note(text)
            | Self::Situation(Situation { text, .. })
            | Self::Instructions { text, .. }
            | Self::Hooks(HooksRun { output: text, .. })
            | Self::ActionFinished(FinishedAction {
                for_model: text, ..
            }) => text,
            _ => return None,
        };
        (!text.is_empty()).then_some(text)
    }

    pub fn prompt(&self) -> Option<&Prompt> {
        match self {
            Self::User(prompt) => Some(prompt),
            _ => None,
        }
    }

    pub fn reply(&self) -> Option<&Reply> {
        match self {
            Self::Assistant(reply) => Some(reply),
            _ => None,
        }
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        match self {
            Self::ToolResult(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// What has been changed on disk by the time of this message.
    pub fn undo_record(&self) -> Option<&UndoRecord> {
        match self {
            Self::ToolResult(outcome) => Some(&outcome.report.for_undo),
            Self::Hooks(HooksRun { record, .. })
            | Self::SubAgentChanges { record, .. }
            | Self::LateChanges { record, .. } => Some(record),
            Self::ActionFinished(finished) => Some(&finished.action.record),
            _ => None,
        }
    }

    /// The files that it shows the model.
    pub fn seen(&self) -> Vec<&Seen> {
        match self {
            Self::ToolResult(outcome) => outcome.report.for_model.all_seen().collect(),
            Self::Hooks(run) => run.seen.iter().collect(),
            Self::User(prompt) => prompt
                .attachments
                .iter()
                .flat_map(|file| &file.seen)
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn seen_mut(&mut self) -> Vec<&mut Seen> {
        match self {
            Self::Hooks(run) => run.seen.iter_mut().collect(),
            Self::ToolResult(outcome) => {
                let told = &mut outcome.report.for_model;
                told.seen.iter_mut().chain(&mut told.also_seen).collect()
            }
            Self::User(prompt) => prompt
                .attachments
                .iter_mut()
                .flat_map(|file| &mut file.seen)
                .collect(),
            _ => Vec::new(),
        }
    }

    /// What the requests behind it have used.
    pub fn usage(&self) -> Usage {
        match self {
            Self::Assistant(Reply { usage, .. })
            | Self::Compaction(Compaction { usage, .. })
            | Self::Spent(usage) => *usage,
            Self::ToolResult(outcome) => outcome.report.usage.unwrap_or_default(),
            _ => Usage::default(),
        }
    }
}

/// From here on the model is sent the summary and the last few steps, in place of all that came
/// before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compaction {
    pub summary: String,
    pub kept_steps: usize,
    /// Results in the kept steps are shortened to this.
    pub result_bytes: usize,
    pub usage: Usage,
}

/// From here on the model is not sent the long results that came before, except in the last few
/// steps.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pruning {
    pub kept_steps: usize,
}

/// A message from the user to the model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Prompt {
    pub text: String,
    /// This prompt joined a turn that was running.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub steers: bool,
    /// `/review` has written this prompt, so it is no part of the task.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_review: bool,
    /// This is a `!` command of the user's, with its output attached. It asks for no answer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_shell: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl Prompt {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Whether the user has given the model work with this.
    pub fn is_task(&self) -> bool {
        !self.is_review && !self.is_shell
    }

    /// The text, with its attachments after it.
    pub fn for_model(&self) -> std::borrow::Cow<'_, str> {
        let mut text = std::borrow::Cow::from(&self.text);
        for file in &self.attachments {
            text.to_mut()
                .push_str(&format!("\n\n[{}]\n{}", file.label, file.text));
        }
        text
    }
}

/// Text that goes to the model with a prompt, and shows on screen as its label.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub label: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
}

/// One answer of a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    /// The model is named as `PROVIDER/MODEL`.
    pub model: String,
    /// The protocol that it came by.
    #[serde(default)]
    pub api: String,
    pub parts: Vec<Part>,
    pub usage: Usage,
}

impl Reply {
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| match &part.content {
            Content::Call(call) => Some(call),
            _ => None,
        })
    }

    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match &part.content {
            Content::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }
}

/// One part of a reply, in the order that the model wrote them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub content: Content,
    /// Opaque data from the provider, which only the model that wrote this part may be sent.
    #[serde(default, rename = "seal", skip_serializing_if = "Option::is_none")]
    pub signature: Option<serde_json::Value>,
}

/// What a part of a reply holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    Reasoning(String),
    Call(ToolCall),
}

/// A model's call of a tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: CallId,
    pub name: String,
    /// This is always a JSON object, even where the model sent something else, so that any provider
    /// takes it back.
    pub arguments: Box<RawValue>,
}

impl ToolCall {
    /// What it was about, for a call whose result was never stored: its first text argument.
    pub fn likely_subject(&self) -> String {
        let arguments: serde_json::Map<_, _> =
            serde_json::from_str(self.arguments.get()).unwrap_or_default();
        let subject = arguments
            .get("path")
            .into_iter()
            .chain(arguments.values())
            .find_map(|value| value.as_str());
        crate::text::excerpt(subject.unwrap_or_default(), 300)
    }
}

/// How a call ended: the one source of its row on screen and of the result that the model reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub call: CallId,
    pub name: String,
    /// What the call was about: a path, a command.
    pub subject: String,
    pub report: Report,
}

impl Outcome {
    /// Adds the tools that this call has found, unless they are in the list.
    pub fn add_found_tools(&self, found: &mut Vec<String>) {
        for name in &self.report.for_model.found_tools {
            if !found.contains(name) {
                found.push(name.clone());
            }
        }
    }
}
