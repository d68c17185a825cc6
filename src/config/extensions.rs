//! Holds the settings for programs that the user plugs in: MCP servers and hooks.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;

use super::environment::{ExpandError, expand};
use crate::text::matches_wildcard;

/// Give `command` or `url`. `${NAME}` and `${NAME:-default}` stand for variables.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The folder that the command runs in. The default is the project.
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// For OAuth with a server that does not register clients itself.
    pub client_id: Option<String>,
    /// The secret of that client, if it has one.
    pub client_secret: Option<String>,
    /// That client's callback is http://localhost:PORT/callback.
    pub callback_port: Option<u16>,
    /// What a sign-in asks for. By default the server says.
    pub scopes: Vec<String>,
    /// Only these of its tools are used. A `*` stands for any text.
    pub include: Vec<String>,
    /// These are not.
    pub exclude: Vec<String>,
    /// These are from its `envFile`. `env` goes over them, and nothing in them is filled in.
    #[serde(skip)]
    pub env_from_file: BTreeMap<String, String>,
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
    Notify,
}

/// A hook is a command of the user's that runs at a given moment of a turn.
#[derive(Clone, Debug, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub struct Hook {
    pub on: HookEvent,
    /// Names, in which a `*` stands for any text. None means every tool.
    #[serde(default)]
    pub tools: Vec<String>,
    /// For the shell.
    pub command: String,
    /// The default is bash, and on Windows PowerShell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shell: Option<HookShell>,
    pub timeout_seconds: Option<NonZeroU32>,
    /// Set this for a hook that was written for another agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<HookFormat>,
}

/// The other agents whose hooks can run unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum HookFormat {
    /// It reads Claude Code's input, and answers as Claude Code expects.
    Claude,
}

/// The shells that a hook can be written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum HookShell {
    Bash,
    Powershell,
}

impl HookEvent {
    pub fn name(self) -> &'static str {
        match self {
            Self::BeforeTool => "before_tool",
            Self::AfterTool => "after_tool",
            Self::Prompt => "prompt",
            Self::TurnEnd => "turn_end",
            Self::Notify => "notify",
        }
    }
}

impl Hook {
    pub fn guards(&self) -> bool {
        matches!(self.on, HookEvent::BeforeTool | HookEvent::Prompt)
    }

    /// `tool` has the names of the tool that is called. An event that is about no call has none.
    pub fn fits(&self, moment: HookEvent, tool: &[&str]) -> bool {
        let is_listed = || tool.iter().any(|name| is_named(name, &self.tools));
        self.on == moment && (self.tools.is_empty() || tool.is_empty() || is_listed())
    }
}

impl McpServer {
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
}

fn is_named(tool: &str, names: &[String]) -> bool {
    names.iter().any(|name| matches_wildcard(name, tool))
}
