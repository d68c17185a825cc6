//! Implements `jobs`, which looks after the commands that run in the background.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::tool::{Proposal, Tool, spec};
use crate::conversation::ToolSpec;
use crate::effect::{Effect, JobAction};
use crate::text::size;

const MAX_WAIT_SECONDS: f64 = 3600.0;
const MAX_INPUT_BYTES: usize = 128_000;

/// Most input is answered at once, so a write waits this long unless the call says otherwise.
const WAIT_FOR_ANSWER: Duration = Duration::from_secs(1);

/// The tool `jobs`.
pub struct Jobs;

/// The arguments of `jobs`.
#[derive(Deserialize)]
struct JobArguments {
    action: Verb,
    id: Option<usize>,
    wait_seconds: Option<f64>,
    input: Option<String>,
}

/// What `jobs` is asked to do.
#[derive(Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
enum Verb {
    List,
    Read,
    Write,
    Stop,
}

impl Tool for Jobs {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "action": { "type": "string", "enum": ["list", "read", "write", "stop"] },
            "id": { "type": "integer" },
            "wait_seconds": { "type": "integer", "description": "Until it ends or listens" },
            "input": { "type": "string", "description": "To write, with its newline" },
        });
        let description =
            "List background commands, read one's new output, write to it, or stop it.";
        spec("jobs", description, &["action"], properties)
    }

    fn subject(&self) -> &str {
        "action"
    }

    fn propose(&self, arguments: &Value, _: &Context) -> Result<Proposal, ToolError> {
        let JobArguments {
            action,
            id,
            wait_seconds,
            input,
        } = parse(arguments)?;
        let text = input.unwrap_or_default();
        if action != Verb::Write && !text.is_empty() {
            return Err(ToolError::new(
                "Not run: input goes only with the action `write`",
            ));
        }
        let wait = wait_seconds
            .map(|seconds| Duration::from_secs_f64(seconds.clamp(0.0, MAX_WAIT_SECONDS).ceil()));
        if matches!(action, Verb::List | Verb::Stop) && wait.is_some_and(|wait| !wait.is_zero()) {
            return Err(ToolError::new(
                "Not run: wait_seconds goes only with `read` and `write`",
            ));
        }
        let action = match (action, id) {
            (Verb::List, _) => JobAction::List,
            (_, None) => return Err(ToolError::new("give the job's id; `list` shows them")),
            (Verb::Read, Some(id)) => JobAction::Read {
                id,
                wait: wait.unwrap_or_default(),
            },
            (Verb::Write, _) if text.is_empty() || text.len() > MAX_INPUT_BYTES => {
                let limit = size(MAX_INPUT_BYTES as u64);
                return Err(ToolError::new(format!(
                    "input must be text of 1 byte to {limit}"
                )));
            }
            (Verb::Write, Some(id)) => JobAction::Write {
                id,
                text,
                wait: wait.unwrap_or(WAIT_FOR_ANSWER),
            },
            (Verb::Stop, Some(id)) => JobAction::Stop(id),
        };
        Ok(Proposal::Effect(Effect::Job(action)))
    }
}
