//! Chooses the shell for a command or a hook, and gives it a script.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::programs::installed;
use crate::config::{HookShell, variable};

/// Its output would otherwise be in the console's code page. In constrained mode it may not be set.
const USE_UTF8: &str = "try { [Console]::OutputEncoding = [Text.UTF8Encoding]::new() } catch {}";
/// PowerShell itself would turn every exit code of a program into 1.
const PASS_ON_EXIT_CODE: &str =
    "if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }";

/// A shell, with the program that starts it.
#[derive(Debug, PartialEq, Eq)]
pub enum Shell {
    Posix(PathBuf),
    PowerShell(&'static str),
}

impl Shell {
    /// Models and rules are written for bash, so on Windows that of Git is used where it is
    /// installed.
    pub fn for_commands() -> Self {
        if cfg!(windows) {
            Self::git_bash().unwrap_or_else(Self::powershell)
        } else {
            Self::posix()
        }
    }

    /// On Windows a hook that names no shell was written for PowerShell.
    pub fn for_hook(named: Option<HookShell>) -> Self {
        match named {
            Some(HookShell::Powershell) => Self::powershell(),
            None if cfg!(windows) => Self::powershell(),
            Some(HookShell::Bash) if cfg!(windows) => Self::git_bash().unwrap_or_else(Self::posix),
            Some(HookShell::Bash) | None => Self::posix(),
        }
    }

    fn posix() -> Self {
        Self::Posix(
            if installed("bash".as_ref()).is_some() {
                "bash"
            } else {
                "/bin/sh"
            }
            .into(),
        )
    }

    fn powershell() -> Self {
        Self::PowerShell(if cfg!(windows) && installed("pwsh".as_ref()).is_none() {
            "powershell"
        } else {
            "pwsh"
        })
    }

    fn git_bash() -> Option<Self> {
        let program_files = variable("ProgramFiles").map(PathBuf::from);
        let places = git_bash_places(
            installed("git".as_ref()).as_deref(),
            program_files.as_deref(),
        );
        places
            .into_iter()
            .find(|path| path.is_file())
            .map(Self::Posix)
    }

    pub fn is_bash(&self) -> bool {
        matches!(self, Self::Posix(program) if program.file_stem() == Some("bash".as_ref()))
    }

    /// Its name, as the model is told.
    pub fn name(&self) -> String {
        match self {
            Self::Posix(_) if cfg!(windows) => "Git Bash".into(),
            Self::Posix(program) => program.display().to_string(),
            Self::PowerShell(program) => (*program).into(),
        }
    }

    /// Returns the words that run `script`.
    pub fn command(&self, script: &str) -> Vec<OsString> {
        match self {
            Self::Posix(program) => vec![program.into(), "-c".into(), script.into()],
            Self::PowerShell(program) => {
                let script = format!("{USE_UTF8}; {script}\n{PASS_ON_EXIT_CODE}");
                // `npm` is a script there, which the stock policy would refuse.
                [
                    program,
                    "-NoProfile",
                    "-NonInteractive",
                    "-ExecutionPolicy",
                    "Bypass",
                    "-Command",
                    &script,
                ]
                .map(Into::into)
                .into()
            }
        }
    }
}

/// The `bash` on the `PATH` of Windows starts another system, WSL. So Git's is looked for near git.
fn git_bash_places(git: Option<&Path>, program_files: Option<&Path>) -> Vec<PathBuf> {
    let near_git = git
        .into_iter()
        .flat_map(|git| git.ancestors().skip(2).take(2))
        .map(PathBuf::from);
    let usual = program_files.map(|folder| folder.join("Git"));
    near_git
        .chain(usual)
        .map(|top| top.join("bin").join("bash.exe"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gits_bash_is_found_from_each_folder_that_has_git() {
        for git in ["G/cmd/git.exe", "G/bin/git.exe", "G/mingw64/bin/git.exe"] {
            assert!(
                git_bash_places(Some(git.as_ref()), None).contains(&"G/bin/bash.exe".into()),
                "{git}"
            );
        }
        assert_eq!(
            git_bash_places(None, Some("P".as_ref())),
            [Path::new("P/Git/bin/bash.exe")]
        );
    }
}
