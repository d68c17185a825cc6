//! Where a provider's key comes from.

use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::config::{ModelChoice, variable};
use crate::files::{expand_home, read_authored};
use crate::process::{self, Spec};
use crate::text::{cause, excerpt};

const COMMAND_TIME: Duration = Duration::from_secs(60);

pub async fn fetch(model: &ModelChoice) -> Result<Option<String>, String> {
    let settings = &model.settings;
    let key = match (&settings.api_key_command, &settings.api_key_file) {
        (Some(command), _) => {
            from_command(command).await.map_err(|why| format!("providers.{}.api_key_command {why}", model.provider))?
        }
        (None, Some(path)) => {
            from_file(&expand_home(path)).map_err(|why| format!("providers.{}.api_key_file: {why}", model.provider))?
        }
        (None, None) => return Ok(settings.api_key_env.as_deref().and_then(variable)),
    };
    Ok(Some(key))
}

/// What to change when the server refuses the key, or the lack of one.
pub fn advice(model: &ModelChoice, sent: bool) -> String {
    let settings = &model.settings;
    match (&settings.api_key_file, &settings.api_key_env) {
        _ if settings.api_key_command.is_some() => {
            format!("Check the key that providers.{}.api_key_command prints.", model.provider)
        }
        (Some(place), _) | (None, Some(place)) if sent => format!("Check the key in {place}."),
        (_, Some(name)) => format!("{name} is not set: put the key in it."),
        _ => format!("Name the variable with the key in providers.{}.api_key_env.", model.provider),
    }
}

/// Whoever may read the file, since this is for hiding the key and not for using it.
pub fn key_in_file(path: &str) -> Option<String> {
    first_line(&read_authored(&expand_home(path)).ok()??)
}

/// A password manager prints the secret first, and notes after it.
fn first_line(text: &str) -> Option<String> {
    text.lines().map(str::trim).find(|line| !line.is_empty()).map(Into::into)
}

async fn from_command(command: &[String]) -> Result<String, String> {
    // Not in the project, which could bring a program of the same name.
    let folder = std::env::home_dir().filter(|home| home.is_dir()).unwrap_or_else(std::env::temp_dir);
    let spec = Spec {
        command: command.iter().map(Into::into).collect(),
        folder,
        input: Some(String::new()),
        hidden_variables: Vec::new(),
        sandbox: None,
        output_bytes: 64_000,
    };
    let child = process::spawn(spec).map_err(|error| format!("cannot be started: {}", cause(&error)))?;
    let (output, errors) = (child.output.clone(), child.errors.clone());
    match child.finish(Some(COMMAND_TIME), &CancellationToken::new()).await {
        exit if exit.is_success() => {
            first_line(&output.lock().text()).ok_or("printed nothing; it must print the key".into())
        }
        exit => Err(format!(
            "failed ({exit}): {}",
            excerpt(&errors.map(|errors| errors.lock().text()).unwrap_or_default(), 300)
        )),
    }
}

fn from_file(path: &Path) -> Result<String, String> {
    let shown = path.display();
    if path.is_relative() {
        return Err(format!("{shown} must start at the root or at ~/"));
    }
    #[cfg(unix)]
    if path.metadata().is_ok_and(|metadata| std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0) {
        return Err(format!("others can read {shown}; run chmod 600 on it"));
    }
    let text = read_authored(path).map_err(|error| error.to_string())?;
    text.as_deref().and_then(first_line).ok_or_else(|| format!("{shown} is missing or empty; put the key in it"))
}
