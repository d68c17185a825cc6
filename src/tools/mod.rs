//! What the model can call. A tool can only read: anything else it hands back as an [`Effect`].

mod change;
mod read;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::config::Limits;
use crate::conversation::effect::{Effect, Location, Preview};
use crate::conversation::{Knowledge, Report, ToolSpec};
use crate::text::file::TextFile;
use crate::text::json_stream::{Step, Token};
use crate::text::{excerpt, nearest};
use crate::workspace::{self, PathError, Workspace};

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

    fn draft(&self) -> Option<Box<dyn Draft>> {
        None
    }

    /// The real attempt. It starts afresh from the whole arguments, and owes nothing to the draft.
    fn propose(&self, arguments: Value, context: &Context) -> Result<Proposal, Failure>;
}

/// One call's preview while its arguments stream. To abandon it, drop it.
pub trait Draft: Send {
    fn feed(&mut self, at: &[Step], token: Token<'_>, context: &Context) -> Result<(), Failure>;

    /// What has come since this was last asked.
    fn take_preview(&mut self) -> Option<Preview>;
}

#[derive(Debug)]
pub enum Proposal {
    Answer(Report),
    Effect(Effect),
}

/// Why a call failed, worded for the user and the model alike.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Failure(pub String);

impl From<PathError> for Failure {
    fn from(error: PathError) -> Self {
        Self(error.to_string())
    }
}

#[derive(Clone, Debug)]
pub struct Context {
    pub workspace: Arc<Workspace>,
    pub knowledge: Arc<Knowledge>,
    pub limits: Limits,
    /// The one place outside the project that this call may read.
    pub granted: Option<PathBuf>,
}

impl Context {
    fn may_read(&self, location: &Location) -> bool {
        location.inside || self.granted.as_ref() == Some(&location.real)
    }

    fn read(&self, location: &Location) -> Result<Option<TextFile>, PathError> {
        workspace::read_text(&location.real, &location.shown, self.limits.file_bytes() as u64)
    }
}

/// The tools of one request. It never changes: a reload makes a new one.
pub struct Registry {
    specs: Vec<ToolSpec>,
    tools: Vec<Arc<dyn Tool>>,
}

impl Registry {
    pub fn built_in() -> Self {
        let tools: Vec<Arc<dyn Tool>> = vec![Arc::new(read::ReadFile), Arc::new(write::WriteFile)];
        Self { specs: tools.iter().map(|tool| tool.spec()).collect(), tools }
    }

    pub fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    pub fn find(&self, name: &str) -> Result<Arc<dyn Tool>, Failure> {
        let names = || self.specs.iter().map(|spec| spec.name.as_str());
        let index = names().position(|known| known == name).ok_or_else(|| {
            let (name, likely) = (excerpt(name, 80), nearest(name, names()).unwrap_or_default());
            Failure(format!("there is no tool named \"{name}\"; the nearest is {likely}"))
        })?;
        Ok(Arc::clone(&self.tools[index]))
    }
}

fn spec(name: &str, description: &str, required: &[&str], properties: Value) -> ToolSpec {
    let parameters = serde_json::json!({ "type": "object", "properties": properties, "required": required });
    ToolSpec { name: name.into(), description: description.into(), parameters }
}

fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T, Failure> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let problem = excerpt(&error.to_string(), 300).replace("missing field", "missing argument");
        Failure(format!("{problem}; call the tool again with the arguments that it lists"))
    })
}
