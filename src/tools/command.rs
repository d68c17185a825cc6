//! Implements `execute_command`, which runs a line in the shell.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::tool::{Proposal, Tool, ToolKind, spec};
use crate::conversation::ToolSpec;
use crate::effect::{Effect, Program, Run};
use crate::text::size;
use crate::workspace::Location;

pub const NAME: &str = "execute_command";
/// One argument of a process may hold 128 KB on Linux. A whole command line may hold 32,767
/// characters on Windows, where quoting can double its length.
const MAX_COMMAND_BYTES: usize = if cfg!(windows) { 16_000 } else { 128_000 };
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

/// The tool `execute_command`.
pub struct ExecuteCommand;

/// The arguments of `execute_command`.
#[derive(Deserialize)]
struct CommandArguments {
    command: String,
    cwd: Option<String>,
    timeout_seconds: Option<f64>,
    background: Option<bool>,
    outside_sandbox: Option<bool>,
}

impl Tool for ExecuteCommand {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "command": { "type": "string" },
            "cwd": { "type": "string", "description": "Another folder to run in" },
            "timeout_seconds": {
                "type": "integer",
                "description": "Raise it for work of over two minutes",
            },
            "background": {
                "type": "boolean",
                "description": "For servers and watchers; see `jobs`",
            },
        "outside_sandbox": { "type": "boolean", "description": "Needs approval" },
        });
        let description = "Run a shell command in the project folder, with no terminal and no \
                           input. Use the file tools to read, search and change files.";
        spec(NAME, description, &["command"], properties)
    }

    fn subject(&self) -> &str {
        "command"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Command
    }

    fn propose(&self, arguments: &Value, context: &Context) -> Result<Proposal, ToolError> {
        let CommandArguments {
            command,
            cwd,
            timeout_seconds,
            background,
            outside_sandbox,
        } = parse(arguments)?;
        if command.trim().is_empty() || command.contains('\0') || command.len() > MAX_COMMAND_BYTES
        {
            return Err(ToolError::new(format!(
                "a command must be text of 1 byte to {}; write a longer script to a file, and run \
                 that",
                size(MAX_COMMAND_BYTES as u64)
            )));
        }
        let background = background == Some(true);
        let timeout = match timeout_seconds {
            Some(seconds) if seconds > 0.0 => Some(Duration::from_secs_f64(
                seconds.min(MAX_TIMEOUT.as_secs_f64()),
            )),
            _ if background => None,
            _ => Some(context.limits.command()),
        };
        Ok(Proposal::Effect(Effect::Run(Arc::new(Run {
            folder: folder(cwd.as_deref().unwrap_or_default(), context)?,
            background,
            unconfined: outside_sandbox == Some(true),
            ..Run::new(Program::Shell(command), timeout)
        }))))
    }
}

/// Returns `None` for the workspace's root.
fn folder(cwd: &str, context: &Context) -> Result<Option<Location>, ToolError> {
    if cwd.is_empty() {
        return Ok(None);
    }
    let location = context.workspace.locate(cwd)?;
    if !context.workspace.is_folder(&location) {
        return Err(ToolError::new(format!(
            "Not run: cwd {} is not a folder; check the path",
            location.shown()
        )));
    }
    Ok((location.real() != context.workspace.root()).then_some(location))
}
