//! Defines what every tool is, and what a call of one can come to.

use std::sync::Arc;

use serde_json::Value;

use super::arguments;
use super::context::{Context, ToolError};
use crate::conversation::{Draft, Report, ToolSpec};
use crate::effect::{ChangeSet, Choice, Effect, FileChange, Preview};
use crate::guidance::CustomAgent;
use crate::text::head;
use crate::text::json_stream::{PathSegment, Token};

/// This much of a result is kept free for the note that ends it.
pub const NOTE_BYTES: usize = 200;

/// Something that the model can call. Its methods run off the agent's thread, so they may block.
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// An MCP tool's name may have had to be changed for the model. The user knows it by this one.
    fn original_name(&self) -> Option<&str> {
        None
    }

    /// The name of the argument that says what a call is about.
    fn subject(&self) -> &str {
        "path"
    }

    /// What a call's row shows of that argument.
    fn shown_subject(&self, subject: &str) -> String {
        subject.into()
    }

    /// A call that changes several files gives each as a call of the tool for one file, so that the
    /// hooks for those tools hold for it too.
    fn file_calls(&self, _arguments: &Value) -> Vec<FileCall> {
        Vec::new()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Other
    }

    /// A tool that changes files can show the change while its arguments stream.
    fn previewer(&self) -> Option<Box<dyn Previewer>> {
        None
    }

    /// Refuses arguments that do not fit. A built-in tool refuses those that it does not have.
    fn check(&self, arguments: &Value) -> Result<(), ToolError> {
        arguments::check(arguments, &self.spec().parameters)
    }

    /// Works out what the call comes to. It starts afresh from the whole arguments, and owes
    /// nothing to a preview. It may be called more than once for one call.
    fn propose(&self, arguments: &Value, context: &Context) -> Result<Proposal, ToolError>;
}

/// One file's part of a call, in the shape of `edit_file` or `write_to_file`.
pub struct FileCall {
    pub tool: &'static str,
    pub arguments: Value,
    /// Whether there is a file at that path afterwards.
    pub leaves_file: bool,
}

/// How a tool's calls are scheduled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    /// It only reads, so its calls run side by side.
    Read,
    /// It hands tasks to sub-agents, which run side by side.
    Delegate,
    /// It proposes change sets, which the user can review together.
    Change,
    /// It runs a program, which may count on the changes before it having been made.
    Command,
    Other,
}

/// Follows one call while its arguments stream. To abandon it, drop it.
pub trait Previewer: Send {
    fn feed(
        &mut self,
        at: &[PathSegment],
        token: Token<'_>,
        context: &Context,
    ) -> Result<(), ToolError>;

    /// Returns what has come since this was last asked.
    fn take_preview(&mut self, context: &Context) -> Option<Preview>;

    /// Returns what is worth keeping of a call that will not be completed.
    fn salvage(&self, _: &Context) -> Option<Salvage> {
        None
    }
}

/// What is kept of a call that was cut off.
pub struct Salvage {
    /// These are stored in place of the call's arguments, so that the model sees what it wrote.
    pub arguments: Value,
    pub draft: Draft,
    pub new_lines: usize,
    pub summary: String,
    /// This tells the model how to go on.
    pub advice: String,
}

/// What a call comes to.
#[derive(Debug)]
pub enum Proposal {
    /// The call is over, with this result.
    Done(Box<Report>),
    Effect(Effect),
    /// The user is to be asked this.
    Question(Choice),
    /// The web is to be searched for this. The user has chosen who answers, so it needs no consent.
    Search(String),
    /// A sub-agent is to do this.
    Task(Box<Task>),
}

/// Work for a sub-agent.
#[derive(Clone, Debug)]
pub struct Task {
    pub text: String,
    pub agent: Option<CustomAgent>,
}

impl Proposal {
    pub fn change(files: Vec<FileChange>) -> Self {
        Self::Effect(Effect::Change(Arc::new(ChangeSet::new(files))))
    }
}

impl From<Report> for Proposal {
    fn from(report: Report) -> Self {
        Self::Done(Box::new(report))
    }
}

impl From<ToolError> for Proposal {
    fn from(error: ToolError) -> Self {
        match error {
            ToolError::Failed(why) => Report::failed(why).into(),
            ToolError::Forbidden(why) => Report::rejected(why).into(),
            ToolError::NeedsPermission(request) => Self::Effect(Effect::ReadOutside(request)),
        }
    }
}

/// Makes a name that every provider takes, from whatever a model or a user made up.
pub fn portable_name(name: &str) -> String {
    let name: String = name
        .chars()
        .take(64)
        .map(|c| {
            if c.is_ascii_alphanumeric() || c == '-' {
                c
            } else {
                '_'
            }
        })
        .collect();
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name
    } else {
        format!("_{}", head(&name, 63))
    }
}

/// Describes a built-in tool, whose arguments are one object with these properties.
pub fn spec(name: &str, description: &str, required: &[&str], properties: Value) -> ToolSpec {
    let parameters =
        serde_json::json!({ "type": "object", "properties": properties, "required": required });
    ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters,
        text_grammar: None,
    }
}
