//! Closes to a sandboxed command what is private: the home's hidden entries, the files that
//! `.redraftignore` hides, and the user's secret variables.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::config::{Folders, Settings};
use crate::disk;
use crate::files::{expand_home, read_authored};
use crate::process::{self, Access, ClosedHome, HiddenFiles, Network, StandIn};
use crate::tree::Digest;
use crate::workspace::{self, GitConfig, Workspace, listing};

/// How a command's variables differ from the user's.
#[derive(Default)]
pub struct Variables {
    pub removed: Vec<String>,
    pub set: Vec<(String, OsString)>,
}

impl Variables {
    /// Even a command with no sandbox gets no provider's key.
    pub fn without_keys(settings: &Settings) -> Self {
        Self {
            removed: settings.key_variables(),
            set: Vec::new(),
        }
    }

    pub fn without_secrets(settings: &Settings, network: Network) -> Self {
        let mut variables = Self::default();
        for secret in process::secret_variables(settings) {
            // A command that has the network has no proxy of ours, and needs the user's.
            if network != Network::Private && secret.name.to_uppercase().ends_with("_PROXY") {
                continue;
            }
            match secret.stand_in {
                Some(value) => variables.set.push((secret.name, value.into())),
                None => variables.removed.push(secret.name),
            }
        }
        variables
    }

    /// Sets one of git's settings, as `git -c` does.
    pub fn set_for_git(&mut self, name: &str, value: &str) {
        const VARIABLE: &str = "GIT_CONFIG_PARAMETERS";
        let earlier = self.set.iter().rfind(|(name, _)| name == VARIABLE);
        let mut all = match earlier {
            Some((_, settings)) => settings.clone(),
            None if self.removed.iter().any(|name| name == VARIABLE) => OsString::new(),
            None => std::env::var_os(VARIABLE).unwrap_or_default(),
        };
        let space = if all.is_empty() { "" } else { " " };
        all.push(format!("{space}'{name}={}'", value.replace('\'', "'\\''")));
        self.set.push((VARIABLE.into(), all));
    }

    pub fn extend(&mut self, more: impl IntoIterator<Item = (&'static str, OsString)>) {
        self.set
            .extend(more.into_iter().map(|(name, value)| (name.into(), value)));
    }
}

/// Returns the variables that lead tools to their settings without tokens. This blocks.
pub fn close_home(
    access: &mut Access,
    project: &Workspace,
    folders: &Folders,
    opened: &[PathBuf],
) -> Vec<(&'static str, OsString)> {
    let ClosedHome { entries, stand_ins } = ClosedHome::find(project, folders, opened);
    let home = workspace::home().unwrap_or_default();
    let mut in_home = [
        access.writable.clone(),
        process::scratch_places(project.root()),
    ]
    .concat();
    in_home.retain(|folder| folder.starts_with(&home) && *folder != home);
    let is_for_broker = |entry: &PathBuf| {
        process::can_hold_calls() && in_home.iter().any(|folder| entry.starts_with(folder))
    };
    (access.withheld, access.unreadable_in_home) = entries.into_iter().partition(is_for_broker);
    let stored = |stand_in: &StandIn| {
        Some((
            stand_in.variable,
            store_for_commands(&stand_in.text, folders)?.into(),
        ))
    };
    stand_ins.iter().filter_map(stored).collect()
}

/// `workspace` is that of the `project`, or of a stage of it. This blocks.
pub fn close_hidden_files(access: &mut Access, workspace: &Workspace, project: &Workspace) {
    if !workspace.hides_anything() {
        return;
    }
    if process::can_hold_calls() {
        access.hidden = Some(HiddenFiles::of(workspace, project).into());
        return;
    }
    let paths = listing::hidden_paths(workspace);
    access.hidden_paths =
        Vec::from_iter(paths.iter().map(|path| workspace.path_for_commands(path)));
}

/// The files that a hook, a tool or a language server names. The user has configured those, so they are
/// open wherever they lie.
pub fn files_named_by(command: &[OsString]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for argument in command {
        let argument = argument.to_string_lossy();
        let mut words = shlex::split(&argument).unwrap_or_default();
        words.push(argument.into());
        let in_home = |word: &String| {
            expand_home(&word.replacen("${HOME}", "~", 1).replacen("$HOME", "~", 1))
        };
        files.extend(
            words
                .iter()
                .map(in_home)
                .filter(|path| path.is_absolute() && path.is_file()),
        );
    }
    files
}

/// Has git ignore the hidden files, since `git add -A` and `git stash -u` would fail on them. This blocks.
pub fn have_git_ignore_hidden_files(
    variables: &mut Variables,
    project: &Workspace,
    folders: &Folders,
) {
    let Some(repository) = project.repository().filter(|_| project.hides_anything()) else {
        return;
    };
    let users_own = GitConfig::of_user(Some(&repository.git_folder)).excludes_file();
    let mut rules = Vec::from_iter(users_own.and_then(|file| read_authored(&file).ok()?));
    rules.extend(project.hidden().as_gitignore(&repository.top));
    if let Some(file) = store_for_commands(&rules.join("\n"), folders) {
        variables.set_for_git("core.excludesFile", &file.to_string_lossy());
    }
}

/// Keeps a text where commands can read it. If that fails, they do without.
pub fn store_for_commands(text: &str, folders: &Folders) -> Option<PathBuf> {
    let path = folders.for_commands().join(Digest::of(text).short());
    if !path.exists() {
        disk::store_with_folder(&path, text.as_bytes()).ok()?;
    }
    Some(path)
}
