//! Messages. These types are the stored format: a change here must still read what earlier releases wrote.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::ledger::{Change, DELEGATED, Reversal};
use super::{Digest, Image};
use crate::text::lines::Lines;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(Prompt),
    Assistant(Reply),
    ToolResult(Box<Outcome>),
    /// What redraft itself tells the model.
    Note(String),
    Compaction(Compaction),
    /// Stored before an undo or a redo moves a file, so that one that is cut short loses nothing.
    Reversing(Reversal),
    Reversal(Reversal),
    /// What was said and changed outside any call's result: by a hook, or by a sub-agent.
    Hook(Box<Outcome>),
}

impl Message {
    pub fn aside(name: &str, report: Report) -> Self {
        Self::Hook(Box::new(Outcome { call: CallId::random(), name: name.into(), subject: String::new(), report }))
    }

    /// Whether it belongs with the calls of the answer before it.
    pub fn follows_calls(&self) -> bool {
        matches!(self, Self::Hook(outcome) if outcome.name == DELEGATED) || self.outcome().is_some()
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        if let Self::ToolResult(outcome) = self { Some(outcome) } else { None }
    }

    /// What it shows the model of files.
    pub fn seen(&self) -> Vec<&Seen> {
        match self {
            Self::ToolResult(outcome) | Self::Hook(outcome) => {
                outcome.report.seen.iter().chain(&outcome.report.also_seen).collect()
            }
            Self::User(prompt) => prompt.attachments.iter().filter_map(|file| file.seen.as_ref()).collect(),
            _ => Vec::new(),
        }
    }

    /// What it cost.
    pub fn usage(&self) -> Usage {
        match self {
            Self::Assistant(Reply { usage, .. }) | Self::Compaction(Compaction { usage, .. }) => *usage,
            Self::ToolResult(outcome) => outcome.report.usage.unwrap_or_default(),
            _ => Usage::default(),
        }
    }
}

/// From here on the model is sent the summary and the last few steps, in place of all that came before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compaction {
    pub summary: String,
    pub kept_steps: usize,
    /// Results in the kept steps are shortened to this.
    pub result_bytes: usize,
    pub usage: Usage,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Prompt {
    pub text: String,
    /// It joined a turn that was running.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub steers: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl Prompt {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn for_model(&self) -> std::borrow::Cow<'_, str> {
        let attach = |text: std::borrow::Cow<'_, str>, file: &Attachment| {
            format!("{text}\n\n[{}]\n{}", file.label, file.text).into()
        };
        self.attachments.iter().fold(self.text.as_str().into(), attach)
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    /// `PROVIDER/MODEL`.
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub content: Content,
    /// Opaque data from the provider, which only the model that wrote this part may be sent.
    #[serde(default, rename = "seal", skip_serializing_if = "Option::is_none")]
    pub signature: Option<serde_json::Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    Reasoning(String),
    Call(ToolCall),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: CallId,
    pub name: String,
    /// Always a JSON object, even where the model sent something else, so that any provider takes it back.
    pub arguments: Box<RawValue>,
}

impl ToolCall {
    /// What it was about, for a call whose result was never stored: its first text argument.
    pub fn likely_subject(&self) -> String {
        let arguments: serde_json::Map<_, _> = serde_json::from_str(self.arguments.get()).unwrap_or_default();
        let subject = arguments.get("path").into_iter().chain(arguments.values()).find_map(|value| value.as_str());
        crate::text::excerpt(subject.unwrap_or_default(), 300)
    }
}

/// Our own id for a call: providers reuse and omit theirs. Nine letters and digits suit the strictest of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallId(String);

impl CallId {
    pub fn random() -> Self {
        Self(std::iter::repeat_with(fastrand::alphanumeric).take(9).collect())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Ok,
    Failed,
    Rejected,
    Interrupted,
}

impl Status {
    pub fn mark(self) -> char {
        match self {
            Self::Ok => '✓',
            Self::Failed => '✗',
            Self::Rejected => '⊘',
            Self::Interrupted => '■',
        }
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub status: Status,
    /// What the model is told.
    pub output: String,
    /// A few words for the row on screen, such as "+14 -3".
    #[serde(skip_serializing_if = "String::is_empty")]
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub todos: Option<Vec<Todo>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft: Option<KeptDraft>,
    /// A unified diff, for the row on screen to open to.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub patch: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// What it did that cannot be undone, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<String>,
    /// Files that a hook changed, from texts that the model knew.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_seen: Vec<Seen>,
    /// A sub-agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl Report {
    /// This report, with what an earlier step of the same call changed as well.
    pub fn following(self, earlier: Option<Self>) -> Self {
        let Self { changes, uncovered, .. } = earlier.unwrap_or_default();
        Self { changes: [changes, self.changes].concat(), uncovered: [uncovered, self.uncovered].concat(), ..self }
    }

    pub fn ok(output: impl Into<String>, summary: impl Into<String>) -> Self {
        Self { output: output.into(), summary: summary.into(), ..Self::default() }
    }

    pub fn failed(output: impl ToString) -> Self {
        Self { status: Status::Failed, output: output.to_string(), ..Self::default() }
    }

    pub fn rejected(output: impl Into<String>) -> Self {
        Self { status: Status::Rejected, output: output.into(), ..Self::default() }
    }

    pub fn interrupted(output: impl Into<String>) -> Self {
        Self { status: Status::Interrupted, output: output.into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Todo {
    pub text: String,
    pub state: TodoState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoState {
    Open,
    Doing,
    Done,
}

/// The finished lines of a write that was cut off. `None` drops the draft that the path had.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeptDraft {
    pub path: String,
    pub text: Option<Arc<str>>,
}

/// The text that the model now believes a file to have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Seen {
    pub path: String,
    pub text: Digest,
    /// The part that it was shown, if not all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<Page>,
    /// The text itself, on its way to the store of copies, where it serves as the base of a merge.
    #[serde(skip)]
    pub content: Option<Arc<Lines>>,
}

impl Seen {
    pub fn whole(path: &str, text: &Arc<Lines>) -> Self {
        Self { path: path.into(), text: Digest::of(text.text()), page: None, content: Some(Arc::clone(text)) }
    }
}

/// Lines, counted from 0.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Page {
    pub start: usize,
    pub end: usize,
    pub total: usize,
}

/// Tokens. `input` includes the cached ones, and `output` includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// `None` where no price is known.
    pub cost_usd: Option<f64>,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(more.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.cost_usd = self.cost_usd.into_iter().chain(more.cost_usd).reduce(|a, b| a + b);
    }
}
