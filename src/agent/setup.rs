//! Everything that a reload replaces.

use std::path::PathBuf;
use std::sync::Arc;

use crate::config::{ConfigError, Folders, Mode, Settings};
use crate::provider::{Provider, Script};
use crate::tools::Registry;
use crate::workspace::Workspace;

const SYSTEM_PROMPT: &str = include_str!("../../assets/system-prompt.md");

/// What the command line decided.
#[derive(Clone, Debug)]
pub struct Launch {
    pub folders: Folders,
    /// A real path.
    pub project: PathBuf,
    pub model: Option<String>,
    pub mode: Option<Mode>,
    pub script: Option<Arc<Script>>,
}

/// A request and its calls keep the one that they started with.
pub struct Setup {
    pub settings: Settings,
    pub provider: Provider,
    pub tools: Registry,
    pub workspace: Arc<Workspace>,
    pub system: String,
}

impl Setup {
    pub fn load(launch: &Launch) -> Result<Self, ConfigError> {
        let file = launch.folders.config_file();
        let settings = Settings::load(&file)?;
        let model = settings.choose_model(launch.model.as_deref(), &file)?;
        let workspace = Arc::new(Workspace::new(launch.project.clone(), &launch.folders.all()));
        Ok(Self {
            provider: Provider::new(model, settings.limits, launch.script.clone()),
            tools: Registry::built_in(),
            // Nothing here varies from day to day, so providers can cache it.
            system: format!(
                "{SYSTEM_PROMPT}\nProject folder: {}\nSystem: {}",
                workspace.root().display(),
                std::env::consts::OS
            ),
            workspace,
            settings,
        })
    }
}
