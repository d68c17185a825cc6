//! Settings, and where redraft keeps its files.

mod extensions;
mod folders;
mod limits;
mod models;
mod permissions;
mod provider;
pub mod toml_file;
mod ui;

use std::collections::BTreeMap;
use std::path::Path;

pub use extensions::{Hook, HookEvent, McpServer, expand};
pub use folders::Folders;
pub use limits::Limits;
pub use models::{CATALOGUE, Effort, ModelFacts, Price};
pub use permissions::{Permissions, Rule, SandboxSettings};
pub use provider::{Api, ModelChoice, ProviderSettings, Quirk, variable};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::{Table, Value};
pub use ui::{Keys, Ui};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);

/// How much may happen without asking, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Read only: edits are refused, commands ask
    Plan,
    /// Edits and commands ask
    #[default]
    Ask,
    /// Edits in the project are applied, commands ask
    Edits,
    /// Edits are applied, commands run in a sandbox
    Auto,
    /// No sandbox, and only deny rules hold anything back
    Full,
}

impl Mode {
    pub fn name(self) -> &'static str {
        ["plan", "ask", "edits", "auto", "full"][self as usize]
    }

    pub fn promise(self) -> &'static str {
        match self {
            Self::Plan => "In plan mode no file is edited",
            Self::Ask => "In ask mode nothing is written or run until you say yes",
            Self::Edits => "In edits mode changes are applied at once, and commands ask",
            Self::Auto => "In auto mode changes are applied at once, and commands run in a sandbox",
            Self::Full => "In full mode nothing asks, and there is no sandbox",
        }
    }

    pub fn next(self) -> Self {
        [Self::Ask, Self::Edits, Self::Auto, Self::Full, Self::Plan][self as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub model: Option<String>,
    pub fallback_model: Option<String>,
    pub effort: Option<Effort>,
    pub mode: Mode,
    pub providers: BTreeMap<String, ProviderSettings>,
    pub models: BTreeMap<String, ModelFacts>,
    pub limits: Limits,
    pub permissions: Permissions,
    pub sandbox: SandboxSettings,
    pub mcp: BTreeMap<String, McpServer>,
    pub hooks: Vec<Hook>,
    pub ui: Ui,
    pub keys: BTreeMap<String, Keys>,
}

impl Settings {
    /// The user's settings, with a trusted project's over them. Lists add up.
    pub fn load(user: &Path, project: Option<&Path>) -> Result<Self, ConfigError> {
        let user_source = toml_file::read(user)?.unwrap_or_default();
        let settings: Self = toml_file::parse(&user_source, user)?;
        let Some((project, source)) = project.zip(project.map(toml_file::read).transpose()?.flatten()) else {
            return Ok(settings);
        };
        let own: Self = toml_file::parse(&source, project)?;
        if !own.providers.is_empty() {
            let why = "a project may not define providers, since keys and code would go where it says";
            return Err(ConfigError(format!("{}: {why}; move them to {}", project.display(), user.display())));
        }
        let mut merged: Table = toml_file::parse(&user_source, user)?;
        overlay(&mut merged, toml_file::parse(&source, project)?);
        let mut merged: Self =
            merged.try_into().map_err(|error| ConfigError(format!("{}: {error}", project.display())))?;
        // A server is replaced whole: the user's headers must not go to the project's address.
        merged.mcp.extend(own.mcp);
        Ok(merged)
    }
}

fn overlay(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => overlay(base, over),
            (Some(Value::Array(base)), Value::Array(more)) => base.extend(more),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
