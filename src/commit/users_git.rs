//! Runs git as the user would: with their settings, their filters and their hooks, and no sandbox.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::error::CommitError;
use crate::process::{self, Exit, Input, Spec};
use crate::text::{head, shorten};
use crate::workspace::Repository;

const MAX_OUTPUT_BYTES: usize = 32_000_000;
/// An error has this much of what git and its hooks have printed.
const MAX_REASON_BYTES: usize = 4000;
/// After a stop, a hook has this long to put back what it has stashed.
const HOOKS_GRACE: Duration = Duration::from_secs(30);
const MAX_MESSAGE_BYTES: usize = 600;

/// Git, in one working tree and on one index.
#[derive(Clone)]
pub struct UsersGit {
    program: PathBuf,
    folder: PathBuf,
    variables: Vec<(String, OsString)>,
}

impl UsersGit {
    pub fn of(repository: &Repository) -> Result<Self, CommitError> {
        Ok(Self {
            program: process::installed("git".as_ref()).ok_or(CommitError::NotInstalled)?,
            folder: repository.top.clone(),
            variables: Vec::new(),
        })
    }

    pub(super) fn in_folder(&self, folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            ..self.clone()
        }
    }

    pub(super) fn with_index(&self, file: &Path) -> Self {
        self.with("GIT_INDEX_FILE", file)
    }

    /// Has the repository take this folder for its working tree.
    pub(super) fn with_files_in(&self, folder: &Path, repository: &Repository) -> Self {
        self.in_folder(folder)
            .with("GIT_DIR", &repository.git_folder)
            .with("GIT_WORK_TREE", folder)
    }

    fn with(&self, name: &str, value: &Path) -> Self {
        let mut git = self.clone();
        git.variables.push((name.into(), value.into()));
        git
    }

    /// Whether commits are signed, which may ask for a passphrase.
    pub async fn signs(&self) -> bool {
        let setting = self
            .text(&["config", "--type=bool", "commit.gpgsign"])
            .await;
        setting.is_ok_and(|setting| setting == "true")
    }

    /// The starts of the newest commits' messages.
    pub async fn recent_messages(&self) -> Vec<String> {
        let log = self
            .text(&[
                "log",
                "-12",
                "-z",
                "--no-merges",
                "--no-show-signature",
                "--format=%B",
            ])
            .await;
        let log = log.unwrap_or_default();
        let messages = log
            .split('\0')
            .map(|message| head(message.trim(), MAX_MESSAGE_BYTES));
        messages
            .filter(|message| !message.is_empty())
            .map(String::from)
            .collect()
    }

    pub(super) async fn text(
        &self,
        arguments: &[impl AsRef<OsStr>],
    ) -> Result<String, CommitError> {
        let output = self.run(arguments, String::new()).await?;
        Ok(String::from_utf8_lossy(&output).trim().into())
    }

    /// Runs a command that has been given `-z`.
    pub(super) async fn paths(&self, arguments: &[&str]) -> Result<BTreeSet<PathBuf>, CommitError> {
        let output = self.run(arguments, String::new()).await?;
        let names = output
            .split(|&byte| byte == 0)
            .filter(|name| !name.is_empty());
        Ok(names
            .filter_map(|name| Some(gix_path::from_byte_slice(name).ok()?.into()))
            .collect())
    }

    /// This is never stopped, since a change would be left half made.
    pub(super) async fn run(
        &self,
        arguments: &[impl AsRef<OsStr>],
        input: String,
    ) -> Result<Vec<u8>, CommitError> {
        let spec = self.spec(arguments, Input::Text(input));
        let child = crate::blocking(move || process::spawn(spec)).await?;
        let (output, errors) = (child.output.clone(), child.errors.clone());
        if !child
            .finish(None, &CancellationToken::new())
            .await
            .is_success()
        {
            return Err(refused(
                &errors
                    .map(|errors| errors.lock().text())
                    .unwrap_or_default(),
            ));
        }
        output.lock().whole().ok_or(CommitError::TooMuchOutput)
    }

    /// Commits the index with the message in this file.
    pub(super) async fn commit(
        &self,
        message: &Path,
        stop: &CancellationToken,
    ) -> Result<(), CommitError> {
        let arguments = [
            "commit".as_ref(),
            "--quiet".as_ref(),
            "--file".as_ref(),
            message.as_os_str(),
        ];
        let spec = self.spec(&arguments, Input::Nothing);
        // Git then has the terminal, and gets Ctrl+C from there.
        if self.signs().await {
            let (status, output) = crate::blocking(move || {
                process::run_near_terminal(&spec.command, &spec.folder, spec.variables)
            })
            .await?;
            return if status.success() {
                Ok(())
            } else {
                Err(refused(&output))
            };
        }
        let child = crate::blocking(move || process::spawn(spec)).await?;
        let output = child.output.clone();
        match child.finish_gently(HOOKS_GRACE, stop).await {
            exit if exit.is_success() => Ok(()),
            Exit::Stopped => Err(CommitError::Stopped(
                shorten(output.lock().text().trim(), MAX_REASON_BYTES).into(),
            )),
            _ => Err(refused(&output.lock().text())),
        }
    }

    fn spec(&self, arguments: &[impl AsRef<OsStr>], input: Input) -> Spec {
        let mut command = vec![self.program.clone().into()];
        command.extend(
            arguments
                .iter()
                .map(|argument| argument.as_ref().to_owned()),
        );
        Spec {
            variables: self.variables.clone(),
            ..Spec::unconfined(command, self.folder.clone(), input, MAX_OUTPUT_BYTES)
        }
    }
}

fn refused(output: &str) -> CommitError {
    CommitError::Refused(match output.trim() {
        "" => "It has failed, and neither it nor a hook has said why.".into(),
        output => shorten(output, MAX_REASON_BYTES).into(),
    })
}
