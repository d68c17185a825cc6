//! Programs that the user plugs in: MCP servers and hooks.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{toml_file, variable};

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HookEvent {
    BeforeTool,
    AfterTool,
    Prompt,
    TurnEnd,
}

#[derive(Clone, Debug, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    pub on: HookEvent,
    /// Names, in which a last `*` stands for any ending. None means every tool.
    #[serde(default)]
    pub tools: Vec<String>,
    /// For the shell.
    pub command: String,
    pub timeout_seconds: Option<NonZeroU32>,
}

impl Hook {
    pub fn guards(&self) -> bool {
        matches!(self.on, HookEvent::BeforeTool | HookEvent::Prompt)
    }

    pub fn fits(&self, moment: HookEvent, tool: &str) -> bool {
        let named = |name: &String| name.strip_suffix('*').map_or(name == tool, |start| tool.starts_with(start));
        self.on == moment && (self.tools.is_empty() || tool.is_empty() || self.tools.iter().any(named))
    }
}

pub fn expand(text: &str) -> Result<String, String> {
    let mut parts = text.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.try_fold(start, |done, part| {
        let (inside, rest) = part.split_once('}').ok_or("a ${ is never closed")?;
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default.into())));
        Ok(done + &variable(name).or(default).ok_or_else(|| format!("the variable {name} is not set"))? + rest)
    })
}

impl McpServer {
    /// In the shape of `.mcp.json` or of the Agent Client Protocol. Unknown keys are for other programs.
    pub fn from_json(entry: &Value) -> Self {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let pairs = |value: &Value| match value {
            Value::Array(list) => list.iter().map(|pair| (text(&pair["name"]), text(&pair["value"]))).collect(),
            map => map.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), text(value))).collect(),
        };
        let command =
            entry.get("command").into_iter().chain(entry["args"].as_array().into_iter().flatten()).map(text).collect();
        let client_id = entry["oauth"].get("clientId").map(text);
        Self {
            command,
            env: pairs(&entry["env"]),
            url: entry.get("url").map(text),
            headers: pairs(&entry["headers"]),
            client_id,
        }
    }

    /// Comments and trailing commas are fine.
    pub fn read_all(path: &Path) -> Result<Vec<(String, Self)>, String> {
        let Some(source) = toml_file::read(path).map_err(|error| error.0)? else { return Ok(Vec::new()) };
        let file: Value =
            json5::from_str(&source).map_err(|error| format!("{} is skipped: {error}", path.display()))?;
        let servers = file["mcpServers"]
            .as_object()
            .ok_or_else(|| format!("{} is skipped: line 1: it needs an object \"mcpServers\"", path.display()))?;
        Ok(servers
            .iter()
            .filter(|(_, entry)| entry["disabled"] != true)
            .map(|(name, entry)| (name.clone(), Self::from_json(entry)))
            .collect())
    }
}
