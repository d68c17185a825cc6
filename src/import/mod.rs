//! Takes over the settings of another agent.
//!
//! A reader for each agent turns that agent's files into [`Findings`](found::Findings): the user's
//! and the project's. Each part is then added to the matching `config.toml`, so what a
//! project brings still needs the user's trust.

mod claude;
mod codex;
mod files;
mod found;
mod hooks;
mod opencode;
mod prefix_rules;
mod rules;
mod strictness;
mod target;
mod without_secrets;

use std::path::PathBuf;

use found::{Findings, Found};
use target::{Scope, Target};
use tokio_util::sync::CancellationToken;
#[cfg(feature = "internals")]
pub use {prefix_rules::parse as parse_prefix_rules, without_secrets::has_secret};

use crate::config::ConfigError;
use crate::files::{expand_home, is_within};
use crate::project::Project;

/// The agents whose settings can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum OtherAgent {
    Claude,
    Codex,
    Opencode,
}

/// What an import would change. Nothing is written before [`Import::save`].
pub struct Import {
    /// The files that were found.
    pub sources: Vec<PathBuf>,
    targets: Vec<Target>,
    /// Each line names a setting that is not taken, and says why.
    left: Vec<String>,
    journal: PathBuf,
}

impl OtherAgent {
    /// The agents that have something for redraft to take.
    pub fn with_settings(project: &Project) -> Vec<(Self, Import)> {
        let import = |agent| Some((agent, Import::read(agent, project).ok()?));
        let all = [Self::Claude, Self::Codex, Self::Opencode].into_iter();
        let readable = all.filter_map(import);
        readable
            .filter(|(_, import)| import.adds_anything())
            .collect()
    }

    /// The name that `redraft import` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
        }
    }

    fn read(self, project: &Project) -> Result<Findings, ConfigError> {
        let root = project.root();
        match self {
            Self::Claude => claude::read(root, project.folders()),
            Self::Codex => codex::read(root),
            Self::Opencode => opencode::read(root),
        }
    }
}

impl Import {
    pub fn read(agent: OtherAgent, project: &Project) -> Result<Self, ConfigError> {
        let mut findings = agent.read(project)?;
        // In the home folder, the project's files are the user's own, which have been read.
        if dunce::canonicalize(expand_home("~/")).is_ok_and(|home| home == project.root()) {
            findings.project = Found::default();
        }
        findings.keep_as_strict();

        let folders = project.folders();
        let mut import = Self {
            sources: [
                findings.user.sources.clone(),
                findings.project.sources.clone(),
            ]
            .concat(),
            targets: Vec::new(),
            left: Vec::new(),
            journal: folders.journal(),
        };
        let mut target = Target::open(&folders.config_file(), Scope::User)?;
        let known = target.settings().clone();
        import.left = target.add(findings.user, &known, folders);
        import.targets.push(target);

        if !findings.project.sources.is_empty() || !findings.project.servers.is_empty() {
            let mut target = Target::open(&project.config_file(), Scope::Project)?;
            // A link could lead a stranger's settings into the user's own configuration.
            if !is_within(target.path(), project.root()) {
                return Err(ConfigError(format!(
                    "{} leads out of the project; remove that link, and import again",
                    project.config_file().display()
                )));
            }
            import
                .left
                .extend(target.add(findings.project, &known, folders));
            import.targets.push(target);
        }
        import.targets.retain(Target::is_changed);
        Ok(import)
    }

    pub fn adds_anything(&self) -> bool {
        !self.targets.is_empty()
    }

    /// Lists what would be added, and what would not.
    pub fn describe(&self) -> String {
        let mut parts = Vec::from_iter(self.targets.iter().map(Target::describe));
        if !self.left.is_empty() {
            parts.push(list("Not taken:", &self.left));
        }
        parts.join("\n\n")
    }

    /// Returns what the user has to do next.
    pub fn save(&self, stop: &CancellationToken) -> Result<String, String> {
        let mut report = Vec::new();
        for target in &self.targets {
            report.push(target.save(&self.journal, stop)?);
        }
        Ok(report.join("\n"))
    }
}

fn list(title: &str, lines: &[String]) -> String {
    format!("{title}\n  {}", lines.join("\n  "))
}
