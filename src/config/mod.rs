//! Settings, and where redraft keeps its files.

mod folders;
mod limits;
mod provider;
pub mod toml_file;

use std::collections::BTreeMap;
use std::path::Path;

pub use folders::Folders;
pub use limits::Limits;
pub use provider::{Api, ModelChoice, ProviderSettings};
use serde::Deserialize;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);

/// How much may happen without asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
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
    /// Nothing asks, and there is no sandbox
    Full,
}

impl Mode {
    pub fn name(self) -> &'static str {
        ["plan", "ask", "edits", "auto", "full"][self as usize]
    }

    pub fn next(self) -> Self {
        [Self::Ask, Self::Edits, Self::Auto, Self::Full, Self::Plan][self as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub model: Option<String>,
    pub mode: Mode,
    pub providers: BTreeMap<String, ProviderSettings>,
    pub limits: Limits,
}

impl Settings {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        Ok(toml_file::load(path)?.unwrap_or_default())
    }
}
