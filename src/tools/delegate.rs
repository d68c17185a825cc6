//! Implements `delegate`, which hands a task to a sub-agent.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::context::{Context, ToolError};
use super::tool::{Proposal, Task, Tool, ToolKind, spec};
use crate::conversation::ToolSpec;
use crate::guidance::CustomAgent;
use crate::text::{excerpt, nearest};

/// The tool `delegate`, with the user's custom agents by their names.
pub struct Delegate(pub BTreeMap<String, CustomAgent>);

impl Delegate {
    fn agent(&self, name: &str) -> Result<CustomAgent, ToolError> {
        if let Some(agent) = self.0.get(name) {
            return Ok(agent.clone());
        }
        let likely = nearest(name, self.0.keys().map(String::as_str)).unwrap_or_default();
        Err(ToolError::new(format!(
            "there is no agent named \"{}\"; the nearest is {likely}, or name none",
            excerpt(name, 80)
        )))
    }
}

impl Tool for Delegate {
    fn spec(&self) -> ToolSpec {
        let description = "Hand a self-contained task to a fresh agent, which sees none of this \
                           conversation and returns its last answer. Good for wide searches. \
                           Calls in one answer run side by side.";
        let mut properties = json!({ "task": { "type": "string" } });
        if !self.0.is_empty() {
            let listed: String = self
                .0
                .values()
                .map(|agent| format!("\n- {}: {}", agent.name, agent.description))
                .collect();
            properties["agent"] = json!({ "type": "string", "description": format!("A specialist, if one fits:{listed}") });
        }
        spec("delegate", description, &["task"], properties)
    }

    fn subject(&self) -> &str {
        "task"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Delegate
    }

    fn propose(&self, arguments: &Value, _: &Context) -> Result<Proposal, ToolError> {
        let Some(text) = arguments["task"]
            .as_str()
            .filter(|task| !task.trim().is_empty())
        else {
            return Err(ToolError::new(
                "missing argument `task`; say what is to be done",
            ));
        };
        let agent = arguments["agent"].as_str().filter(|name| !name.is_empty());
        let agent = agent.map(|name| self.agent(name)).transpose()?;
        Ok(Proposal::Task(Box::new(Task {
            text: text.into(),
            agent,
        })))
    }
}
