//! Messages. These types are the stored format: a change here must still read what earlier releases wrote.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{CallId, Image, Report, Reversal, Seen, Usage};

/// The name under which the changes of turns that were rewound stay undoable.
pub const REWOUND: &str = "rewound";
/// The name under which a sub-agent's changes are stored, before its answer is.
pub const DELEGATED: &str = "delegated";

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
                outcome.report.for_model.seen.iter().chain(&outcome.report.for_model.also_seen).collect()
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

/// How a call ended: the one source of its row on screen and of the result that the model reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub call: CallId,
    pub name: String,
    /// What the call was about: a path, a command.
    pub subject: String,
    pub report: Report,
}
