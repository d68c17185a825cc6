//! Implements `delegate`, which hands a task to a sub-agent.

use serde_json::{Value, json};

use super::context::{Context, ToolError};
use super::tool::{Proposal, Tool, ToolKind, spec};
use crate::conversation::ToolSpec;

/// The tool `delegate`.
pub struct Delegate;

impl Tool for Delegate {
    fn spec(&self) -> ToolSpec {
        let description = "Hand a self-contained task to a fresh agent, which sees none of this \
                           conversation and returns its last answer. Good for wide searches. \
                           Calls in one answer run side by side.";
        spec(
            "delegate",
            description,
            &["task"],
            json!({ "task": { "type": "string" } }),
        )
    }

    fn subject(&self) -> &str {
        "task"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Delegate
    }

    fn propose(&self, arguments: &Value, _: &Context) -> Result<Proposal, ToolError> {
        match arguments["task"].as_str() {
            Some(task) if !task.trim().is_empty() => Ok(Proposal::Task(task.into())),
            _ => Err(ToolError::new(
                "missing argument `task`; say what is to be done",
            )),
        }
    }
}
