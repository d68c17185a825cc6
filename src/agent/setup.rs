//! Everything that a reload replaces.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::config::{ConfigError, Effort, Folders, Hook, McpServer, Mode, Settings};
use crate::conversation::ToolSpec;
use crate::guidance::Guidance;
use crate::mcp::McpHub;
use crate::policy::Trust;
use crate::provider::{Provider, Script};
use crate::tools::custom::{Cache, Loader, Source};
use crate::tools::{Registry, extra};
use crate::workspace::Workspace;

const SHORT_PROMPT: &str = include_str!("../../assets/system-prompt-short.md");
/// At or under this many tokens, a model gets the short prompt and fewer tools.
const SMALL_WINDOW: u64 = 16_384;
const SYSTEM_PROMPT: &str = include_str!("../../assets/system-prompt.md");

/// What the command line decided.
#[derive(Clone, Debug)]
pub struct Launch {
    pub folders: Folders,
    /// A real path.
    pub project: PathBuf,
    pub model: Option<String>,
    pub mode: Option<Mode>,
    /// `Some(None)` sets aside the configured effort.
    pub effort: Option<Option<Effort>>,
    pub max_requests: Option<u32>,
    pub max_cost: Option<f64>,
    /// Used only while no model is named or configured.
    pub found_model: Option<String>,
    /// An editor's MCP servers, beside the configured ones.
    pub servers: BTreeMap<String, McpServer>,
    pub with_servers: bool,
    pub script: Option<Arc<Script>>,
}

impl Launch {
    pub fn new(folders: Folders, project: PathBuf) -> Self {
        Self {
            folders,
            project,
            model: None,
            mode: None,
            effort: None,
            max_requests: None,
            max_cost: None,
            found_model: None,
            servers: BTreeMap::new(),
            with_servers: true,
            script: None,
        }
    }
}

/// The settings and the tools that count for a project.
pub struct ProjectConfig {
    pub settings: Settings,
    pub tools: Registry,
    pub workspace: Arc<Workspace>,
    pub guidance: Guidance,
    /// The warning to give, if the project's own are left out.
    pub untrusted: Option<String>,
    /// They may not run, so what they guard may not either.
    pub lapsed_guards: Vec<Hook>,
    cache: Cache,
}

impl ProjectConfig {
    pub fn load(launch: &Launch, hub: &McpHub, previous: Option<&Self>) -> Result<Self, ConfigError> {
        let trust = Trust::of(&launch.folders, &launch.project)?;
        let untrusted = trust.check().err();
        let own = untrusted.is_none().then(|| launch.project.join(".redraft"));
        let mut settings =
            Settings::load(&launch.folders.config_file(), own.as_ref().map(|own| own.join("config.toml")).as_deref())?;
        let lapsed = untrusted.as_ref().map(|_| trust.restrictions()).unwrap_or_default();
        settings.permissions.deny.extend(lapsed.deny);
        settings.effort = launch.effort.unwrap_or(settings.effort);
        let none = Cache::default();
        let mut loader =
            Loader { previous: previous.map_or(&none, |previous| &previous.cache), cache: Cache::default() };
        let mut custom = loader.folder(&launch.folders.tools(), Source::User);
        custom.extend(own.iter().flat_map(|own| loader.folder(&own.join("tools"), Source::Project)));
        let workspace = Workspace::new(launch.project.clone(), &launch.folders.own())
            .map_err(|error| ConfigError(error.to_string()))?;
        let mut guidance = Guidance::load(&launch.folders, &workspace, own.is_some());
        let listed = own.map_or(Ok(Vec::new()), |_| McpServer::read_all(&launch.project.join(".mcp.json")));
        settings.mcp.extend(
            listed
                .map_err(|problem| guidance.problems.push(problem.to_string()))
                .into_iter()
                .flatten()
                .chain(launch.servers.clone()),
        );
        custom.splice(..0, extra::skills(&guidance.skills));
        custom.extend(
            hub.offerings()
                .iter()
                .flat_map(|(server, offering)| offering.tools.iter().map(|tool| extra::remote(server, tool))),
        );
        Ok(Self {
            settings,
            workspace: Arc::new(workspace),
            guidance,
            tools: Registry::new(custom),
            untrusted,
            lapsed_guards: lapsed.guards,
            cache: loader.cache,
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        self.untrusted.clone().into_iter().chain(self.tools.warnings()).chain(self.guidance.problems.clone()).collect()
    }
}

/// A request and its calls keep the one that they started with.
pub struct Setup {
    pub equipment: ProjectConfig,
    pub provider: Option<Arc<Provider>>,
    pub fallback: Option<Arc<Provider>>,
    /// What follows either system prompt.
    surroundings: String,
}

impl std::ops::Deref for Setup {
    type Target = ProjectConfig;

    fn deref(&self) -> &ProjectConfig {
        &self.equipment
    }
}

impl Setup {
    pub fn load(launch: &Launch, hub: &McpHub, previous: Option<&Self>) -> Result<Self, ConfigError> {
        let equipment = ProjectConfig::load(launch, hub, previous.map(|previous| &previous.equipment))?;
        let settings = &equipment.settings;
        let provider = |name: &String| {
            let model = settings.choose_model(name, &launch.folders.config_file())?;
            // An unchanged provider keeps its open connection, and what it has learned.
            let mut known =
                previous.into_iter().flat_map(|previous| previous.provider.iter().chain(&previous.fallback));
            let kept = known.find(|known| known.is_for(&model, &settings.limits)).cloned();
            Ok(kept.unwrap_or_else(|| Arc::new(Provider::new(model, settings.limits, launch.script.clone()))))
        };
        let name = launch.model.as_ref().or(settings.model.as_ref()).or(launch.found_model.as_ref());
        let (provider, fallback) =
            (name.map(provider).transpose()?, settings.fallback_model.as_ref().map(provider).transpose()?);

        // Nothing here varies from day to day, so providers can cache it.
        let (folder, system, shell) = (launch.project.display(), std::env::consts::OS, crate::process::shell_name());
        let surroundings =
            format!("\nProject folder: {folder}\nSystem: {system}, with {shell}{}", equipment.guidance.instructions);
        Ok(Self { equipment, provider, fallback, surroundings })
    }

    /// The system prompt and the tools for this model.
    pub fn brief(&self, provider: &Provider) -> (String, Cow<'_, [ToolSpec]>) {
        match provider.facts().context_window {
            Some(..=SMALL_WINDOW) => (format!("{SHORT_PROMPT}{}", self.surroundings), self.tools.fewer_specs().into()),
            _ => (format!("{SYSTEM_PROMPT}{}", self.surroundings), self.tools.specs().into()),
        }
    }
}
