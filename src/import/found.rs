//! Holds another agent's settings in redraft's terms.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::config::{Api, Effort, Hook, McpServer, Rule, mcp_file};

/// The keys of a file that no reader has a use for.
pub type OtherKeys = BTreeMap<String, IgnoredAny>;

/// What all of an agent's files say.
pub struct Findings {
    pub user: Found,
    pub project: Found,
}

/// What the user's files say, or the project's. A later file goes over an earlier one.
#[derive(Default)]
pub struct Found {
    pub sources: Vec<PathBuf>,
    pub model: Option<Model>,
    pub effort: Option<Effort>,
    pub starts_by_planning: bool,
    pub has_vim_keys: bool,
    pub forbids_search: bool,
    pub rules: Rules,
    pub servers: BTreeMap<String, McpServer>,
    pub hooks: Vec<Hook>,
    /// The hooks' scripts are in these folders, which the sandbox would hide.
    pub hook_folders: Vec<PathBuf>,
    /// Each line names a setting that is not taken, and says why.
    pub left: Vec<String>,
}

#[derive(Default)]
pub struct Rules {
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// redraft cannot take these, so they only hold back the allow rules that they narrow.
    pub ask: Vec<Rule>,
    /// These rules replace those of the files before them.
    pub starts_afresh: bool,
    /// The model is not to get these tools of MCP servers.
    pub denied_tools: Vec<DeniedTool>,
}

pub struct DeniedTool {
    /// This is the rule as the other agent has it.
    pub rule: String,
    /// Claude Code's rules tell the server from the tool, and opencode's do not.
    pub server: Option<String>,
    /// This has the form `SERVER_TOOL`, and may have a `*` in it.
    pub name: String,
}

pub struct Model {
    pub provider: String,
    pub id: String,
    /// This is there if the provider is not reached at its usual address.
    pub endpoint: Option<Endpoint>,
}

pub struct Endpoint {
    pub base_url: String,
    pub api: Api,
    pub key_variable: Option<String>,
}

impl Found {
    pub fn leave(&mut self, what: &str, why: &str) {
        self.left.push(format!("{what}: {why}"));
    }

    /// Notes a file as read, and lists its keys that were not.
    pub fn add_source(&mut self, path: &Path, other_keys: impl IntoIterator<Item = String>) {
        self.sources.push(path.into());
        let keys = Vec::from_iter(other_keys.into_iter().filter(|key| key != "$schema"));
        if !keys.is_empty() {
            let what = format!("{} in {}", keys.join(", "), path.display());
            self.leave(&what, "redraft takes no such settings");
        }
    }

    pub fn set_effort(&mut self, name: Option<String>) {
        let Some(name) = name else { return };
        self.effort = Effort::from_str(&name, true).ok();
        if self.effort.is_none() {
            self.leave(&format!("the effort {name}"), "redraft has no such level");
        }
    }

    pub fn leave_mode(&mut self, setting: &str) {
        self.leave(
            setting,
            "an import never loosens the mode, which is `ask` at first",
        );
    }

    /// `entry` has the shape of one in `.mcp.json`.
    pub fn add_server(&mut self, name: &str, entry: &Value) {
        let what = format!("the MCP server {name}");
        self.servers.remove(name);
        match mcp_file::is_turned_off(entry) {
            Ok(false) => {}
            Ok(true) => return self.leave(&what, "it is turned off"),
            Err(why) => return self.leave(&what, &why),
        }
        match mcp_file::server(entry) {
            Err(why) => self.leave(&what, &why),
            Ok((server, _)) if server.is_sse => {
                self.leave(&what, "it uses SSE; add its Streamable HTTP address");
            }
            Ok((server, _)) if server.command.is_empty() == server.url.is_none() => {
                self.leave(&what, "it needs either a command or an address");
            }
            Ok((server, mut ignored)) => {
                if !entry["envFile"].is_null() {
                    ignored.push("`envFile`".into());
                }
                if !ignored.is_empty() {
                    let keys = format!("{} of {what}", ignored.join(", "));
                    self.leave(&keys, "redraft takes no such settings");
                }
                self.servers.insert(name.into(), server);
            }
        }
    }
}
