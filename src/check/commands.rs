//! Says which commands check a change, and keeps what the user has chosen for a project.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::implied;
use super::knowledge::KNOWLEDGE;
use super::node_runner::node_option;
use super::parts::Changes;
use crate::config::{CheckSettings, variable};
use crate::disk;
use crate::project::Project;
use crate::workspace::Extent;

/// The commands that check a change. There may be none.
#[derive(Clone, Debug)]
pub struct Checks {
    pub commands: Vec<String>,
    pub source: Source,
    /// No check was found for these changed files.
    pub uncovered: Vec<String>,
}

/// Who has named the commands. Each source wins over those after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Flag,
    SlashCommand,
    Configuration,
    ProjectFiles,
}

impl Checks {
    /// `flags` are the session's `--check` commands. This blocks.
    pub fn find(
        flags: Vec<String>,
        settings: &CheckSettings,
        project: &Project,
        extent: &Extent,
        changes: &Changes,
    ) -> Self {
        let mut uncovered = Vec::new();
        let (mut commands, source) = if !flags.is_empty() {
            (flags, Source::Flag)
        } else if let Some(commands) = ProjectChoices::of(project).commands {
            (commands, Source::SlashCommand)
        } else if let Some(commands) = &settings.commands {
            (commands.clone(), Source::Configuration)
        } else {
            let implied = implied::for_changes(extent, changes);
            uncovered = implied.uncovered;
            (implied.commands, Source::ProjectFiles)
        };
        // The shell would pass an empty command.
        commands.retain(|command| !command.trim().is_empty());
        Self {
            commands,
            source,
            uncovered,
        }
    }

    /// The variables that a check gets.
    pub fn variables(command: &str, project: &Project) -> Vec<(&'static str, OsString)> {
        let mut variables = vec![("CI", "1".into())];
        let known = KNOWLEDGE.variables.iter();
        let known = known.map(|(name, added)| (name.as_str(), added.clone()));
        let for_node = node_option(command, project).map(|option| ("NODE_OPTIONS", option));
        for (name, added) in known.chain(for_node) {
            let users = variable(name).unwrap_or_default();
            variables.push((name, format!("{users} {added}").trim().into()));
        }
        variables
    }

    /// Each command in backquotes.
    pub fn quoted(&self) -> String {
        Vec::from_iter(self.commands.iter().map(|command| format!("`{command}`"))).join(", ")
    }

    /// The words that follow "Not checked", if there is no command.
    pub fn why_none(&self) -> &'static str {
        match self.source {
            Source::ProjectFiles => "no check was found (/check or --check sets one)",
            Source::SlashCommand => "checks are off (/check auto turns them on)",
            Source::Flag | Source::Configuration => "check.commands has turned checks off",
        }
    }
}

impl std::fmt::Display for Checks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let source = match self.source {
            _ if self.commands.is_empty() => return f.write_str(self.why_none()),
            Source::Flag => "given with --check",
            Source::SlashCommand => "set with /check",
            Source::Configuration => "set in check.commands",
            Source::ProjectFiles => "found in the project's files",
        };
        write!(f, "{}, {source}", self.quoted())
    }
}

/// What the user has said of one project's checks. This is part of the stored format.
#[derive(Default, Serialize, Deserialize)]
pub struct ProjectChoices {
    version: u64,
    /// These were set with `/check`.
    pub commands: Option<Vec<String>>,
    /// These were only found, and may have the ports and the network that the user has granted.
    pub confirmed: Vec<String>,
}

impl ProjectChoices {
    /// A damaged or newer file has chosen nothing.
    pub fn of(project: &Project) -> Self {
        disk::load_record(&Self::file(project)).unwrap_or_default()
    }

    pub fn change(project: &Project, change: impl FnOnce(&mut Self)) -> io::Result<()> {
        let mut choices = Self::of(project);
        choices.version = disk::FORMAT;
        change(&mut choices);
        disk::store_record(&Self::file(project), &choices)
    }

    fn file(project: &Project) -> PathBuf {
        project.data_folder().join("checks.json")
    }
}
