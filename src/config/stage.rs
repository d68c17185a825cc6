//! Holds the `[stage]` table of the settings.

use schemars::JsonSchema;
use serde::Deserialize;

/// These settings say how a new stage is made.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "")]
pub struct StageSettings {
    pub kind: StageKind,
    /// A larger project is copied only after you have agreed.
    pub copy_bytes: u64,
}

impl Default for StageSettings {
    fn default() -> Self {
        Self {
            kind: StageKind::Auto,
            copy_bytes: 1_000_000_000,
        }
    }
}

/// How a stage gets its view of the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StageKind {
    /// An overlay where the system allows one, and else a copy
    Auto,
    /// A layer over the project, at the project's own path
    Overlay,
    /// A copy of the project, at another path
    Copy,
}
