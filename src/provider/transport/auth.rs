//! Fetches a provider's key from a command, a file or a variable.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::config::{Cloud, ModelChoice, variable};
use crate::files::{expand_home, read_authored};
use crate::process::{self, Exit, Spec};
use crate::provider::sign_in;
use crate::text::{cause, excerpt};

const COMMAND_TIME: Duration = Duration::from_secs(60);

/// This says why the place that the settings name gave no key.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("providers.{provider}.api_key_command {error}")]
    Command {
        provider: String,
        error: KeyCommandError,
    },
    #[error("providers.{provider}.api_key_file: {error}")]
    File {
        provider: String,
        error: KeyFileError,
    },
}

/// This says why a command gave no key.
#[derive(Debug, thiserror::Error)]
pub enum KeyCommandError {
    #[error("cannot start {0}: {cause}", cause = cause(.1))]
    Start(String, std::io::Error),
    #[error("printed nothing; it must print the key")]
    NoOutput,
    #[error("failed ({exit}): {stderr}")]
    Failed { exit: Exit, stderr: String },
}

/// This says why a file gave no key.
#[derive(Debug, thiserror::Error)]
pub enum KeyFileError {
    #[error("{0} must start at the root or at ~/")]
    Relative(PathBuf),
    #[cfg(unix)]
    #[error("others can read {0}; run chmod 600 on it")]
    NotPrivate(PathBuf),
    #[error("{0}")]
    Unreadable(String),
    #[error("{0} is missing or empty; put the key in it")]
    Empty(PathBuf),
}

pub async fn fetch(model: &ModelChoice) -> Result<Option<String>, KeyError> {
    let settings = &model.settings;
    let provider = model.provider.clone();
    if let Some(command) = &settings.api_key_command {
        let key = from_command(command)
            .await
            .map_err(|error| KeyError::Command { provider, error })?;
        return Ok(Some(key));
    }
    if let Some(path) = &settings.api_key_file {
        let key =
            from_file(&expand_home(path)).map_err(|error| KeyError::File { provider, error })?;
        return Ok(Some(key));
    }
    Ok(settings.api_key_env.as_deref().and_then(variable))
}

/// Says what to change when the server refuses the key, or the lack of one.
pub fn advice(model: &ModelChoice, sent_key: Option<&str>) -> String {
    let settings = &model.settings;
    if model.is_signed_in() {
        return sign_in::advice(&model.provider);
    }
    if model.cloud == Some(Cloud::Vertex) {
        return "Run `gcloud auth login`, and check that this project may use the model.".into();
    }
    if settings.api_key_command.is_some() {
        return format!(
            "Check the key that providers.{}.api_key_command prints.",
            model.provider
        );
    }
    if sent_key.is_some()
        && let Some(place) = settings
            .api_key_file
            .as_ref()
            .or(settings.api_key_env.as_ref())
    {
        return format!("Check the key in {place}.");
    }
    match &settings.api_key_env {
        Some(name) if model.sign_in.is_some() => format!(
            "{name} is not set: put the key in it, or run `redraft login {}`.",
            model.provider
        ),
        Some(name) => format!("{name} is not set: put the key in it."),
        None => format!(
            "Name the variable with the key in providers.{}.api_key_env.",
            model.provider
        ),
    }
}

/// The file's permissions are not checked, since this is for hiding the key and not for using it.
pub fn key_in_file(path: &str) -> Option<String> {
    first_line(&read_authored(&expand_home(path)).ok()??)
}

/// A password manager prints the secret first, and notes after it.
fn first_line(text: &str) -> Option<String> {
    text.lines()
        .map(str::trim)
        .find(|line| !line.is_empty())
        .map(Into::into)
}

async fn from_command(command: &[String]) -> Result<String, KeyCommandError> {
    // The command does not run in the project, which could bring a program of the same name.
    let folder = std::env::home_dir()
        .filter(|home| home.is_dir())
        .unwrap_or_else(std::env::temp_dir);
    let words = command.iter().map(Into::into).collect();
    let spec = Spec::unconfined(words, folder, process::Input::Text(String::new()), 64_000);
    let child = process::spawn(spec).map_err(|error| {
        KeyCommandError::Start(command.first().cloned().unwrap_or_default(), error)
    })?;
    let output = child.output.clone();
    let errors = child.errors.clone();
    let exit = child
        .finish(Some(COMMAND_TIME), &CancellationToken::new())
        .await;
    if !exit.is_success() {
        let stderr = errors
            .map(|errors| errors.lock().text())
            .unwrap_or_default();
        return Err(KeyCommandError::Failed {
            exit,
            stderr: excerpt(&stderr, 300),
        });
    }
    first_line(&output.lock().text()).ok_or(KeyCommandError::NoOutput)
}

fn from_file(path: &Path) -> Result<String, KeyFileError> {
    if path.is_relative() {
        return Err(KeyFileError::Relative(path.into()));
    }
    #[cfg(unix)]
    if path
        .metadata()
        .is_ok_and(|metadata| std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0)
    {
        return Err(KeyFileError::NotPrivate(path.into()));
    }
    let text = read_authored(path).map_err(|error| KeyFileError::Unreadable(error.to_string()))?;
    text.as_deref()
        .and_then(first_line)
        .ok_or_else(|| KeyFileError::Empty(path.into()))
}
