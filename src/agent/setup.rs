//! Everything that a reload replaces.

use std::path::PathBuf;
use std::sync::Arc;

use crate::config::{ConfigError, Folders, Mode, Settings};
use crate::policy::Trust;
use crate::provider::{Provider, Script};
use crate::tools::Registry;
use crate::tools::custom::{Cache, Loader, Source};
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

/// The settings and the tools that count for a project.
pub struct Equipment {
    pub settings: Settings,
    pub tools: Registry,
    /// The warning to give, if the project's own are left out.
    pub untrusted: Option<String>,
    cache: Cache,
}

impl Equipment {
    pub fn load(launch: &Launch, previous: Option<&Self>) -> Result<Self, ConfigError> {
        let untrusted = Trust::of(&launch.folders, &launch.project).check().err();
        let own = untrusted.is_none().then(|| launch.project.join(".redraft"));
        let mut settings =
            Settings::load(&launch.folders.config_file(), own.as_ref().map(|own| own.join("config.toml")).as_deref())?;
        // Losing trust must not lift a restriction.
        if let Some(previous) = previous.filter(|_| untrusted.is_some()) {
            settings.deny_for_project(previous.settings.project_denials.clone());
        }
        let none = Cache::default();
        let mut loader =
            Loader { previous: previous.map_or(&none, |previous| &previous.cache), cache: Cache::default() };
        let mut custom = loader.folder(&launch.folders.tools(), Source::User);
        custom.extend(own.iter().flat_map(|own| loader.folder(&own.join("tools"), Source::Project)));
        Ok(Self { settings, tools: Registry::new(custom), untrusted, cache: loader.cache })
    }

    pub fn warnings(&self) -> Vec<String> {
        self.untrusted.clone().into_iter().chain(self.tools.warnings()).collect()
    }
}

/// A request and its calls keep the one that they started with.
pub struct Setup {
    pub equipment: Equipment,
    pub provider: Arc<Provider>,
    pub workspace: Arc<Workspace>,
    pub system: String,
}

impl std::ops::Deref for Setup {
    type Target = Equipment;

    fn deref(&self) -> &Equipment {
        &self.equipment
    }
}

impl Setup {
    pub fn load(launch: &Launch, previous: Option<&Self>) -> Result<Self, ConfigError> {
        let equipment = Equipment::load(launch, previous.map(|previous| &previous.equipment))?;
        let limits = equipment.settings.limits;
        let model = equipment.settings.choose_model(launch.model.as_deref(), &launch.folders.config_file())?;
        // An unchanged provider keeps its open connection.
        let kept =
            previous.filter(|previous| *previous.provider.model() == model && previous.settings.limits == limits);
        let provider = kept.map_or_else(
            || Arc::new(Provider::new(model, limits, launch.script.clone())),
            |kept| Arc::clone(&kept.provider),
        );
        let workspace = Workspace::new(launch.project.clone(), &launch.folders.own())
            .map_err(|error| ConfigError(error.to_string()))?;
        // Nothing here varies from day to day, so providers can cache it.
        let (folder, system, shell) = (launch.project.display(), std::env::consts::OS, crate::process::shell_name());
        let system = format!("{SYSTEM_PROMPT}\nProject folder: {folder}\nSystem: {system}, with {shell}");
        Ok(Self { equipment, provider, workspace: Arc::new(workspace), system })
    }
}
