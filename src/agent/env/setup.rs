//! Holds everything that a reload replaces.

use std::sync::{Arc, Mutex};

use tokio::sync::SemaphorePermit;

use super::launch::Launch;
use super::project_config::ProjectConfig;
use super::secret_sources::Places;
use crate::agent::protocol::{Ending, Frontend};
use crate::check::{Checks, StoredChecks};
use crate::config::{ConfigError, EditTool, Limits, Settings};
use crate::conversation::{StageId, ToolSpec};
use crate::mcp::Offering;
use crate::process::Shell;
use crate::provider::Provider;
use crate::secrets::Secrets;
use crate::session::Session;
use crate::tools::Offer;
use crate::web_search::Searcher;
use crate::workspace::Workspace;

const SYSTEM_PROMPT: &str = include_str!("../../../assets/system-prompt.md");
const SHORT_SYSTEM_PROMPT: &str = include_str!("../../../assets/system-prompt-short.md");
/// At or under this many tokens, a model gets the short system prompt and fewer tools.
const SMALL_WINDOW: u64 = 16_384;

/// The configuration and the models as they were at one load. A request and its calls keep the one
/// that they started with.
pub struct Setup {
    pub launch: Launch,
    pub config: ProjectConfig,
    pub provider: Option<Arc<Provider>>,
    pub fallback: Option<Arc<Provider>>,
    /// This follows either system prompt. Nothing in it varies from day to day, so providers can
    /// cache it.
    about_project: String,
}

/// The setup that the next request gets. A clone follows the same reloads.
#[derive(Clone)]
pub struct CurrentSetup(Arc<Mutex<Arc<Setup>>>);

impl CurrentSetup {
    pub fn new(setup: Arc<Setup>) -> Self {
        Self(Arc::new(Mutex::new(setup)))
    }

    pub fn get(&self) -> Arc<Setup> {
        Arc::clone(&crate::lock(&self.0))
    }

    pub(super) fn replace(&self, setup: Arc<Setup>) {
        *crate::lock(&self.0) = setup;
    }
}

impl Setup {
    pub fn load(
        launch: Launch,
        offerings: &[(String, Arc<Offering>)],
        previous: Option<&Self>,
    ) -> Result<Self, ConfigError> {
        let config = ProjectConfig::load_with(
            &launch,
            offerings,
            previous.map(|previous| &previous.config),
        )?;
        let settings = &config.settings;
        let provider_for = |name: &String| {
            let model = settings.choose_model(name, launch.folders())?;
            // An unchanged provider keeps its open connection, and what it has learned.
            let mut known = previous.into_iter().flat_map(Self::providers);
            Ok(
                match known.find(|known| known.is_for(&model, &settings.limits)) {
                    Some(known) => Arc::clone(known),
                    None => Arc::new(Provider::new(model, settings.limits, launch.script.clone())),
                },
            )
        };
        let name = launch
            .model
            .as_ref()
            .or(settings.model.as_ref())
            .or(launch.found_model.as_ref());
        let provider = name.map(provider_for).transpose()?;
        let fallback = settings
            .fallback_model
            .as_ref()
            .map(provider_for)
            .transpose()?;
        let mut about_project = format!(
            "\nProject folder: {}\nSystem: {}, with {}{}",
            config.workspace.root().display(),
            std::env::consts::OS,
            Shell::for_commands().name(),
            config.guidance.instructions
        );
        for (server, offering) in offerings {
            if let Some(instructions) = &offering.instructions {
                about_project +=
                    &format!("\n\n[The MCP server {server} says of its tools]\n{instructions}");
            }
        }
        if let Some(agent) = &launch.agent {
            about_project += &format!("\n\n[Your role]\n{}", agent.prompt);
        }
        let setup = Self {
            launch,
            config,
            provider,
            fallback,
            about_project,
        };
        setup.launch.secrets.follow_reload(&setup.secret_places());
        Ok(setup)
    }

    pub(super) fn secret_places(&self) -> Places<'_> {
        Places {
            project: &self.launch.project,
            settings: self.settings(),
            workspace: self.workspace(),
            keys_in_use: Vec::from_iter(self.providers().filter_map(|provider| provider.key())),
        }
    }

    /// The limits, as far as this model's window has room for them.
    pub fn limits_for(&self, provider: &Provider) -> Limits {
        self.settings()
            .limits
            .within(provider.facts().context_window)
    }

    /// The secrets that are known by now. A `Masker` looks for new ones first.
    pub fn secrets(&self) -> &Secrets {
        self.launch.secrets.known()
    }

    pub fn settings(&self) -> &Settings {
        &self.config.settings
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.config.workspace
    }

    /// The checks of a change in the project's own folder. This blocks.
    pub fn checks_of_stage(&self, session: &str) -> Checks {
        let project = &self.launch.project;
        let flags =
            StoredChecks::of(project, session, StageId::FIRST).flags_or(&self.launch.checks);
        let extent = self.workspace().extent();
        Checks::find(
            flags,
            &self.settings().check,
            project,
            extent,
            &Default::default(),
        )
    }

    /// Whether this is the setup of a sub-agent that may not edit.
    pub fn only_plans(&self) -> bool {
        self.launch
            .agent
            .as_ref()
            .is_some_and(|agent| agent.limits.only_plans)
    }

    /// Returns at once outside of attempts, or if the command is stopped.
    pub async fn wait_for_core(&self, frontend: &Frontend) -> Option<SemaphorePermit<'_>> {
        let cores = self.launch.cores.as_ref()?;
        if cores.available_permits() == 0 {
            frontend.show_activity("waiting for a free core");
        }
        let core = frontend.unless_stopped(cores.acquire()).await.ok()?.ok();
        frontend.show_activity("");
        core
    }

    pub fn require_provider(&self) -> Result<Arc<Provider>, Ending> {
        self.provider.clone().ok_or_else(|| self.no_model())
    }

    pub fn no_model(&self) -> Ending {
        Ending::Unusable(format!(
            "no model is set up. Run `redraft` for a guided set-up, set a key such as \
             ANTHROPIC_API_KEY, or put `model = \"PROVIDER/MODEL\"` in {}",
            self.launch.folders().config_file().display()
        ))
    }

    pub fn providers(&self) -> impl Iterator<Item = &Arc<Provider>> {
        self.provider.iter().chain(&self.fallback)
    }

    /// Returns `None` if there is nobody to search the web.
    pub fn searcher(&self) -> Option<Searcher<'_>> {
        Searcher::new(&self.settings().search, self.provider.as_ref())
    }

    pub fn system_prompt(&self, provider: &Provider) -> String {
        let prompt = if has_small_window(provider) {
            SHORT_SYSTEM_PROMPT
        } else {
            SYSTEM_PROMPT
        };
        let mut prompt = format!("{prompt}{}", self.about_project);
        self.secrets().mask_values(&mut prompt);
        prompt
    }

    pub fn offered_tools(&self, provider: &Provider, session: &Session) -> Vec<ToolSpec> {
        let facts = provider.facts();
        let offer = Offer {
            edit_tool: facts
                .edit_tool
                .unwrap_or_else(|| EditTool::trained_into(&provider.model().id)),
            window: facts.context_window,
            only_essential: has_small_window(provider),
            can_search: self.searcher().is_some(),
            has_drafts: session.read_state().has_drafts(),
            found: &session.found_tools(),
        };
        let mut tools = offer.tools(&self.config.tools);
        for tool in &mut tools {
            self.secrets().mask_values(&mut tool.description);
            self.secrets()
                .mask_known_values_in_json(&mut tool.parameters);
        }
        tools
    }
}

fn has_small_window(provider: &Provider) -> bool {
    provider
        .facts()
        .context_window
        .is_some_and(|window| window <= SMALL_WINDOW)
}
