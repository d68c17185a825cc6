//! What the model can call. A tool can only read: anything else it hands back as an [`Effect`].

mod change;
mod command;
pub mod custom;
mod dialogue;
mod edit;
pub mod extra;
mod fetch;
mod list;
mod read;
mod registry;
pub mod rework;
mod schema;
mod search;
mod walk;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

pub use read::page;
pub use registry::Registry;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::config::Limits;
use crate::conversation::effect::{Choice, Effect, Location, Preview};
use crate::conversation::{Draft, ReadState, Report, Status, ToolSpec};
use crate::files::{self};
use crate::text::file::TextFile;
use crate::text::json_stream::{PathSegment, Token};
use crate::text::{excerpt, head};
use crate::workspace::{PathError, Workspace};

/// Kept free in a result for the note that ends it.
const NOTE_BYTES: usize = 200;

pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// The argument that says what a call is about.
    fn subject(&self) -> &str {
        "path"
    }

    /// Such calls may run side by side.
    fn only_reads(&self) -> bool {
        false
    }

    fn previewer(&self) -> Option<Box<dyn Previewer>> {
        None
    }

    /// The real attempt. It starts afresh from the whole arguments, and owes nothing to the draft.
    fn propose(&self, arguments: Value, context: &Context) -> Result<Proposal, ToolError>;
}

/// One call's preview while its arguments stream. To abandon it, drop it.
pub trait Previewer: Send {
    fn feed(&mut self, at: &[PathSegment], token: Token<'_>, context: &Context) -> Result<(), ToolError>;

    /// What has come since this was last asked.
    fn take_preview(&mut self) -> Option<Preview>;

    /// What is worth keeping of a call that will not be completed.
    fn salvage(&self, _: &Context) -> Option<Salvage> {
        None
    }
}

pub struct Salvage {
    /// Stored in place of the arguments, so that the model sees what it wrote.
    pub arguments: Value,
    pub draft: Draft,
    pub new_lines: usize,
    pub summary: String,
    pub advice: String,
}

#[derive(Debug)]
pub enum Proposal {
    Answer(Box<Report>),
    Effect(Effect),
    Question(Choice),
    /// For a sub-agent.
    Task(String),
}

impl From<Report> for Proposal {
    fn from(report: Report) -> Self {
        Self::Answer(Box::new(report))
    }
}

/// Why a call failed, worded for the user and the model alike.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    message: String,
    status: Status,
}

impl ToolError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), status: Status::Failed }
    }
}

impl From<PathError> for ToolError {
    fn from(error: PathError) -> Self {
        let status = if matches!(error, PathError::Ignored(_)) { Status::Rejected } else { Status::Failed };
        Self { message: error.to_string(), status }
    }
}

impl From<files::ReadError> for ToolError {
    fn from(error: files::ReadError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<ToolError> for Box<Report> {
    fn from(ToolError { message, status }: ToolError) -> Self {
        Self::new(Report::new(status, message))
    }
}

#[derive(Clone, Debug)]
pub struct Context {
    pub workspace: Arc<Workspace>,
    pub read_state: Arc<ReadState>,
    /// The folder with the texts that the model has seen.
    pub blobs: PathBuf,
    pub limits: Limits,
    /// The one place outside the project that this call may read.
    pub granted: Option<PathBuf>,
    /// Long work looks at this, and gives up.
    pub stop: CancellationToken,
}

impl Context {
    fn may_read(&self, location: &Location) -> bool {
        location.inside || self.granted.as_ref() == Some(&location.real)
    }

    fn read(&self, location: &Location) -> Result<Option<TextFile>, files::ReadError> {
        files::read_text(&location.real, &location.shown, self.limits.file_bytes() as u64)
    }
}

/// A name that every provider takes, whatever a model or a user made up.
pub fn portable(name: &str) -> String {
    let name: String =
        name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("_{}", head(&name, 63)) }
}

fn spec(name: &str, description: &str, required: &[&str], properties: Value) -> ToolSpec {
    let parameters = serde_json::json!({ "type": "object", "properties": properties, "required": required });
    ToolSpec { name: name.into(), description: description.into(), parameters }
}

fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T, ToolError> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let problem = excerpt(&error.to_string(), 300).replace("missing field", "missing argument");
        ToolError::new(format!("{problem}; call the tool again with the arguments that it lists"))
    })
}
