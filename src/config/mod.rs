//! Reads the settings, and knows where redraft keeps its files.
//!
//! Doc comments on the types that derive `JsonSchema` are published in the schema of the settings.
//! A comment that is only for readers of the code is kept out of it with `#[schemars(description =
//! "")]`.

mod environment;
mod error;
mod extensions;
mod folders;
mod limits;
mod mode;
mod models;
mod permissions;
mod provider;
mod settings;
pub mod toml_file;
mod ui;

pub use environment::{ExpandError, expand, variable};
pub use error::ConfigError;
pub use extensions::{Hook, HookEvent, McpServer};
pub use folders::Folders;
pub use limits::Limits;
pub use mode::Mode;
pub use models::{CATALOGUE, Effort, ModelFacts, Price};
pub use permissions::{Permissions, Rule, SandboxSettings};
pub use provider::{Api, ModelChoice, Quirk};
pub use settings::Settings;
pub use ui::{Keys, Ui};
