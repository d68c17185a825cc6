//! Holds the environment: one project, as it is configured now.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::demo::Demo;
use super::launch::Launch;
use super::services::Services;
use super::setup::{CurrentSetup, Setup};
use crate::agent::protocol::{Controls, CustomCommand, Ending, Event, Frontend, UiConfig};
use crate::config::ConfigError;
use crate::mcp::{McpEnv, McpHub};
use crate::project::Project;
use crate::session::PromptHistory;
use crate::store::BlobStore;
use crate::text::excerpt;
use crate::worktree::{ProjectFiles, Worktree};

/// A turn waits for an MCP server only this long after its start. A person would rather go on, but
/// a script has only its one turn.
const GRACE_FOR_A_PERSON: Duration = Duration::from_secs(5);
const GRACE_FOR_A_SCRIPT: Duration = Duration::from_secs(20);

/// What one agent keeps when it switches to another session.
pub struct Environment {
    pub project: Project,
    pub hub: McpHub,
    pub controls: Arc<Controls>,
    pub demo: Option<Demo>,
    setup: CurrentSetup,
    services: Arc<Services>,
    /// This is held during a load, or a reload could take back a `/model` that came meanwhile.
    loading: tokio::sync::Mutex<()>,
    /// The problems of the last load. Each is told once, for as long as it lasts.
    reported_problems: Mutex<Vec<String>>,
}

impl Environment {
    /// Reads the configuration, and starts nothing. This blocks.
    pub fn open(
        launch: Launch,
        demo: Option<Demo>,
        controls: Arc<Controls>,
    ) -> Result<Self, ConfigError> {
        let setup = Arc::new(Setup::load(launch, &[], None)?);
        let project = setup.launch.project.clone();
        let services = setup.launch.services.join(|| {
            let blobs = BlobStore::new(project.data_folder(), setup.settings().limits.undo_bytes);
            let workspace = Arc::clone(setup.workspace());
            ProjectFiles::new(
                project.clone(),
                workspace,
                Arc::new(blobs),
                setup.launch.editor.clone(),
            )
        });
        services
            .files
            .replace_workspace(Arc::clone(setup.workspace()));
        Ok(Self {
            project,
            hub: McpHub::default(),
            controls,
            demo,
            setup: CurrentSetup::new(setup),
            services,
            loading: Default::default(),
            reported_problems: Mutex::default(),
        })
    }

    pub fn use_starting_mode(&self) {
        let setup = self.setup();
        self.controls
            .start_in(setup.launch.mode.unwrap_or(setup.settings().mode));
    }

    /// Reports what is wrong with the configuration, starts the MCP servers, and clears up after a
    /// kill.
    pub async fn start(&self, frontend: &Frontend) {
        self.report_problems(self.setup().config.warnings(), frontend);
        self.connect_servers(frontend);
        frontend.warn_of_all(self.services.worktree.recover().await);
    }

    /// Stops the MCP servers, and the language servers unless another session uses them.
    pub async fn close(self) {
        self.services.leave().await;
        self.hub.close().await;
    }

    pub fn setup(&self) -> Arc<Setup> {
        self.setup.get()
    }

    pub fn current_setup(&self) -> &CurrentSetup {
        &self.setup
    }

    /// The project's worktree, for a session that is being opened.
    pub fn worktree_for_session(&self) -> Worktree {
        self.services.worktree.for_session()
    }

    /// Reads the configuration again, and returns whether that worked. If not, the last good setup
    /// stays.
    pub async fn reload(&self, frontend: &Frontend) -> bool {
        let failure = match self.change_launch(|_| {}, frontend).await {
            Ok(()) => None,
            Err(Ending::Failed(why)) => {
                Some(format!("the last good configuration stays in use: {why}"))
            }
            Err(_) => return false,
        };
        self.connect_servers(frontend);
        let mut problems = self.setup().config.warnings();
        problems.extend(failure.clone());
        self.report_problems(problems, frontend);
        self.announce_config(frontend);
        failure.is_none()
    }

    /// Loads the configuration under a changed launch. Nothing changes unless that works.
    pub async fn change_launch(
        &self,
        change: impl FnOnce(&mut Launch),
        frontend: &Frontend,
    ) -> Result<(), Ending> {
        let _alone = self.loading.lock().await;
        let loaded = self.setup_with(change, frontend).await?;
        self.services
            .files
            .replace_workspace(Arc::clone(loaded.workspace()));
        self.setup.replace(loaded);
        Ok(())
    }

    /// Loads the configuration under a changed launch, and leaves the present setup in use.
    pub async fn setup_with(
        &self,
        change: impl FnOnce(&mut Launch),
        frontend: &Frontend,
    ) -> Result<Arc<Setup>, Ending> {
        let previous = self.setup();
        let mut launch = previous.launch.clone();
        change(&mut launch);
        let offerings = self.hub.offerings();
        let loaded = frontend
            .blocking(move || Setup::load(launch, &offerings, Some(&previous)))
            .await?;
        Ok(Arc::new(loaded.map_err(Ending::failed)?))
    }

    /// Tells the front end of its settings, and of the commands and resources that the user can
    /// name.
    pub fn announce_config(&self, frontend: &Frontend) {
        let setup = self.setup();
        let templates = &setup.config.guidance.commands;
        let mut commands: Vec<_> = templates
            .iter()
            .map(|(name, template)| CustomCommand {
                name: name.clone(),
                help: template.description.clone(),
            })
            .collect();
        let mut resources = Vec::new();
        for (server, offering) in self.hub.offerings() {
            for (name, help, _) in &offering.prompts {
                commands.push(CustomCommand {
                    name: prompt_command_name(&server, name),
                    help: excerpt(help, 80),
                });
            }
            resources.extend(
                offering
                    .resources
                    .iter()
                    .map(|uri| format!("{server}:{uri}")),
            );
        }
        frontend.emit(Event::Configured(Arc::new(UiConfig {
            ui: setup.settings().ui.clone(),
            keys: setup.settings().keys.clone(),
            themes: self.project.folders().themes(),
            scratch: self.project.folders().data().into(),
            workspace: Arc::clone(setup.workspace()),
            prompts: PromptHistory::of(&self.project),
            commands,
            resources,
        })));
    }

    /// Gives the servers that have just been started a moment to connect.
    pub async fn wait_for_servers(&self, frontend: &Frontend) {
        let grace = if self.setup().launch.is_interactive {
            GRACE_FOR_A_PERSON
        } else {
            GRACE_FOR_A_SCRIPT
        };
        for late in frontend
            .unless_stopped(self.hub.settle(grace))
            .await
            .unwrap_or_default()
        {
            frontend.warn(format!(
                "the MCP server {late} is slow to connect, so its tools are missing until it has"
            ));
        }
    }

    fn connect_servers(&self, frontend: &Frontend) {
        let setup = self.setup();
        if !setup.launch.with_servers {
            return;
        }
        self.hub.follow(&setup.settings().mcp, || {
            let frontend = frontend.clone();
            McpEnv {
                folders: self.project.folders().clone(),
                project: setup.workspace().root().into(),
                surroundings: Default::default(),
                limits: setup.settings().limits,
                hidden_variables: setup.settings().key_variables(),
                warn: Arc::new(move |warning| frontend.emit(Event::Warning(warning))),
            }
        });
    }

    fn report_problems(&self, problems: Vec<String>, frontend: &Frontend) {
        let mut reported = crate::lock(&self.reported_problems);
        frontend.warn_of_all(
            problems
                .iter()
                .filter(|problem| !reported.contains(problem))
                .cloned(),
        );
        *reported = problems;
    }
}

/// The slash command that stands for a prompt of an MCP server.
pub fn prompt_command_name(server: &str, prompt: &str) -> String {
    format!("mcp__{server}__{prompt}")
}
