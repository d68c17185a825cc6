//! Holds the settings for programs that the user plugs in: MCP servers and hooks.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::environment::{ExpandError, expand};
use super::error::ConfigError;
use super::toml_file;

/// Give `command` or `url`. `${NAME}` and `${NAME:-default}` stand for variables.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// For OAuth with a server that does not register clients itself.
    pub client_id: Option<String>,
    /// Only these of its tools are used. A last `*` stands for any ending.
    pub include: Vec<String>,
    /// These are not.
    pub exclude: Vec<String>,
    /// An editor has given these values, with its own variables filled in.
    #[serde(skip)]
    pub is_literal: bool,
    /// It is said to use the older SSE transport.
    #[serde(skip)]
    pub is_sse: bool,
}

/// This is the moment at which a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "")]
pub enum HookEvent {
    BeforeTool,
    AfterTool,
    Prompt,
    TurnEnd,
}

/// A hook is a command of the user's that runs at a given moment of a turn.
#[derive(Clone, Debug, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub struct Hook {
    pub on: HookEvent,
    /// Names, in which a last `*` stands for any ending. None means every tool.
    #[serde(default)]
    pub tools: Vec<String>,
    /// For the shell.
    pub command: String,
    /// The default is bash, and on Windows PowerShell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shell: Option<HookShell>,
    pub timeout_seconds: Option<NonZeroU32>,
}

/// The shells that a hook can be written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum HookShell {
    Bash,
    Powershell,
}

impl Hook {
    pub fn guards(&self) -> bool {
        matches!(self.on, HookEvent::BeforeTool | HookEvent::Prompt)
    }

    pub fn fits(&self, moment: HookEvent, tool: &str) -> bool {
        self.on == moment
            && (self.tools.is_empty() || tool.is_empty() || is_named(tool, &self.tools))
    }
}

/// This says why the servers in a `.mcp.json` cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum McpFileError {
    #[error(transparent)]
    Unreadable(#[from] ConfigError),
    #[error("{path} is skipped: {error}")]
    Syntax { path: PathBuf, error: json5::Error },
    #[error("{0} is skipped: line 1: it needs an object \"mcpServers\"")]
    NoServers(PathBuf),
}

impl McpServer {
    /// Reads an entry in the shape of `.mcp.json` or of the Agent Client Protocol. Unknown keys are
    /// for other programs.
    pub fn from_json(entry: &Value) -> Self {
        let command = entry
            .get("command")
            .into_iter()
            .chain(entry["args"].as_array().into_iter().flatten())
            .map(text)
            .collect();
        let client_id = entry["oauth"].get("clientId").map(text);
        Self {
            command,
            env: pairs(&entry["env"]),
            url: entry.get("url").map(text),
            headers: pairs(&entry["headers"]),
            client_id,
            is_sse: entry["type"] == "sse",
            ..Self::default()
        }
    }

    /// Fills in the variables in one of its values.
    pub fn expand(&self, value: &str) -> Result<String, ExpandError> {
        if self.is_literal {
            Ok(value.into())
        } else {
            expand(value)
        }
    }

    pub fn seems_to_use_sse(&self) -> bool {
        self.is_sse
            || self
                .url
                .as_ref()
                .is_some_and(|url| url.trim_end_matches('/').ends_with("/sse"))
    }

    pub fn offers(&self, tool: &str) -> bool {
        (self.include.is_empty() || is_named(tool, &self.include)) && !is_named(tool, &self.exclude)
    }

    /// Comments and trailing commas are fine.
    pub fn read_all(path: &Path) -> Result<Vec<(String, Self)>, McpFileError> {
        let Some(source) = toml_file::read(path)? else {
            return Ok(Vec::new());
        };
        let file: Value = json5::from_str(&source).map_err(|error| McpFileError::Syntax {
            path: path.into(),
            error,
        })?;
        let servers = file["mcpServers"]
            .as_object()
            .ok_or_else(|| McpFileError::NoServers(path.into()))?;
        Ok(servers
            .iter()
            .filter(|(_, entry)| entry["disabled"] != true)
            .map(|(name, entry)| (name.clone(), Self::from_json(entry)))
            .collect())
    }
}

fn is_named(tool: &str, names: &[String]) -> bool {
    names.iter().any(|name| match name.strip_suffix('*') {
        Some(start) => tool.starts_with(start),
        None => name == tool,
    })
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Reads names with values, which `.mcp.json` gives as an object and the Agent Client Protocol as a
/// list.
fn pairs(value: &Value) -> BTreeMap<String, String> {
    match value {
        Value::Array(list) => list
            .iter()
            .map(|pair| (text(&pair["name"]), text(&pair["value"])))
            .collect(),
        Value::Object(map) => map
            .iter()
            .map(|(name, value)| (name.clone(), text(value)))
            .collect(),
        _ => BTreeMap::new(),
    }
}
