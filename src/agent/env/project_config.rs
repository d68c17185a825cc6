//! Loads the settings, the tools and the guidance that count for a project.

use std::path::PathBuf;
use std::sync::Arc;

use super::launch::Launch;
use crate::agent::protocol::is_built_in;
use crate::config::{ConfigError, Hook, Rule, Settings, mcp_file};
use crate::conversation::ToolSpec;
use crate::guidance::Guidance;
use crate::mcp::Offering;
use crate::policy::{Programs, Trust, earlier_hiding, named_by};
use crate::tools::custom::{Cache, Loader};
use crate::tools::{self, Registry, Source};
use crate::tree::Digest;
use crate::workspace::Workspace;

/// The user's configuration, with the project's over it if that is trusted.
pub struct ProjectConfig {
    pub settings: Settings,
    pub tools: Registry,
    pub workspace: Arc<Workspace>,
    pub guidance: Guidance,
    /// This is the warning to give if the project's own configuration is left out.
    pub untrusted: Option<String>,
    /// These hooks are no longer trusted. They may not run, so what they guard may not either.
    pub lapsed_guards: Vec<Hook>,
    /// The scripts that the project's trusted commands name.
    pub programs: Programs,
    mcp_file_warnings: Vec<String>,
    manifests: Cache,
}

impl ProjectConfig {
    /// Loads it without any MCP server's tools.
    pub fn load(launch: &Launch) -> Result<Self, ConfigError> {
        Self::load_with(launch, &[], None)
    }

    pub(super) fn load_with(
        launch: &Launch,
        offerings: &[(String, Arc<Offering>)],
        previous: Option<&Self>,
    ) -> Result<Self, ConfigError> {
        let project = &launch.project;
        let folders = project.folders();
        let trust = Trust::of(project)?;
        let untrusted = trust.check().err().map(|why| why.to_string());
        let is_trusted = untrusted.is_none();
        trust.complete();

        let project_file = is_trusted.then(|| project.config_file());
        let mut settings = Settings::load(&folders.config_file(), project_file.as_deref())?;
        let mut lapsed_guards = Vec::new();
        let mut mcp_file_warnings = Vec::new();
        if is_trusted {
            let file = mcp_file::read(project.root());
            settings.mcp.extend(file.servers);
            mcp_file_warnings = file.warnings;
        } else {
            let restrictions = trust.lasting_restrictions();
            settings.permissions.deny.extend(restrictions.deny);
            lapsed_guards = restrictions.guards;
        }
        settings.mcp.extend(launch.servers.clone());
        settings.effort = launch.effort.unwrap_or(settings.effort);

        let workspace = Workspace::new(project.root().into(), &folders.own());
        let earlier = earlier_hiding::lists(project, &earlier_hiding::present_list(project));
        let workspace = workspace.and_then(|workspace| workspace.with_earlier_hiding(&earlier));
        let workspace = workspace.map_err(|error| ConfigError(error.to_string()))?;
        let workspace = Arc::new(workspace.with_keys_in(&folders.keys()));
        let project_folder = is_trusted.then(|| project.config_folder());
        let guidance = Guidance::load(folders, &workspace, project_folder.as_deref(), is_built_in);

        let no_manifests = Cache::default();
        let mut loader =
            Loader::new(previous.map_or(&no_manifests, |previous| &previous.manifests));
        let mut added = Vec::from_iter(tools::skill_tool(&guidance.skills));
        added.extend(loader.folder(&folders.tools(), Source::User));
        if let Some(folder) = &project_folder {
            added.extend(loader.folder(&folder.join("tools"), Source::Project));
        }
        for (server, offering) in offerings {
            let is_offered = |tool: &&ToolSpec| {
                settings
                    .mcp
                    .get(server)
                    .is_none_or(|own| own.offers(&tool.name))
            };
            added.extend(
                offering
                    .tools
                    .iter()
                    .filter(is_offered)
                    .map(|tool| tools::remote_tool(server, tool)),
            );
        }
        let mut tools = Registry::new(added, guidance.agents.clone());
        if let Some(agent) = &launch.agent {
            tools.keep_for(agent);
        }
        let manifests = loader.finish();
        Ok(Self {
            settings,
            tools,
            workspace,
            guidance,
            untrusted,
            lapsed_guards,
            programs: if is_trusted {
                trust.programs
            } else {
                Programs::new()
            },
            mcp_file_warnings,
            manifests,
        })
    }

    /// The trusted scripts that a hook's command names. The model may edit one during a turn, so they
    /// are checked again before each run.
    pub fn pinned_for(&self, command: &str) -> Vec<(PathBuf, Digest)> {
        if self.programs.is_empty() {
            return Vec::new();
        }
        let root = self.workspace.root();
        let pin = |name: &String| Some((root.join(name), self.programs.get(name)?.clone()?));
        named_by(&[command], root).iter().filter_map(pin).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.untrusted.clone());
        warnings.extend(self.workspace.hidden().warnings().cloned());
        warnings.extend(self.tools.warnings());
        warnings.extend(self.guidance.warnings.clone());
        warnings.extend(self.mcp_file_warnings.clone());
        let faults = self
            .settings
            .permissions
            .allow
            .iter()
            .filter_map(Rule::fault);
        warnings.extend(faults.map(|fault| format!("permissions.allow: {fault}")));
        warnings
    }
}
