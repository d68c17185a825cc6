//! Tells from a call and its output where that output may have come from.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::secrets::is_secret_file;
use crate::workspace::Workspace;

/// These commands of git's print what files have held earlier.
const HISTORY_COMMANDS: [&str; 6] = ["log", "show", "diff", "blame", "grep", "cat-file"];

/// A command or a search that has ended.
pub struct FinishedCall<'a> {
    /// This is the project's workspace, or that of a stage.
    pub workspace: &'a Workspace,
    pub command: &'a str,
    pub output: &'a str,
    /// These are real paths.
    pub changed: Vec<PathBuf>,
}

impl FinishedCall<'_> {
    /// The real paths of the files of secrets that it has changed or named, or has printed a line of as
    /// grep does.
    pub(super) fn files_of_secrets(&self) -> Vec<PathBuf> {
        let quoted = self
            .output
            .lines()
            .filter_map(|line| Some(line.split_once(':')?.0));
        let names: BTreeSet<&str> = self
            .words()
            .chain(quoted)
            .filter(|name| is_secret_file(name.as_ref()))
            .collect();
        let mut files = self.changed.clone();
        files.retain(|path| is_secret_file(path));
        for name in names {
            if let Ok(location) = self.workspace.locate(name) {
                files.push(location.real().into());
            }
        }
        files
    }

    pub(super) fn mentions_file_of_secrets(&self) -> bool {
        self.words().any(|word| is_secret_file(word.as_ref()))
    }

    pub(super) fn reads_history(&self) -> bool {
        let mut from_git_on = self.words().skip_while(|word| *word != "git");
        from_git_on.any(|word| HISTORY_COMMANDS.contains(&word))
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.command
            .split(|c: char| c.is_whitespace() || "\"';|&<>()=".contains(c))
    }
}
