//! Implements `redraft login`, `redraft logout` and `redraft mcp`.

use anyhow::{Context, Result, anyhow, bail};
use tokio::sync::mpsc;

use super::common::{UsageError, block_on, here, say};
use crate::agent::ProjectConfig;
use crate::config::{ModelChoice, Settings};
use crate::process;
use crate::provider::sign_in::{self, Attempt, SignInError};

pub fn login(provider: &str) -> Result<()> {
    let (settings, server) = find(provider)?;
    let signed_in = block_on(async {
        let attempt = Attempt::begin(&server, &settings.limits).await?;
        say(&format!(
            "Open this page to sign in:\n\n{}\n\nIf your browser is on another machine, it ends at \
             a page that does not load. Paste that page's address here.",
            attempt.page
        ));
        process::open_in_browser(attempt.page.as_str());
        let address = tokio::select! {
            address = attempt.wait_for_browser() => address?,
            Some(address) = wait_for_paste(&attempt) => address,
        };
        attempt.finish(&address).await
    })?;
    say(&signed_in.with_context(|| format!("signing in to {provider} failed"))?);
    let is_in_use = settings
        .model
        .as_ref()
        .is_none_or(|model| model.starts_with(&format!("{provider}/")));
    if !is_in_use {
        let model = server.settings.default_model.unwrap_or("MODEL".into());
        say(&format!(
            "Your configuration names another provider. Use this one with `redraft --model \
             {provider}/{model}`."
        ));
    }
    Ok(())
}

pub fn logout(provider: &str) -> Result<()> {
    let (settings, server) = find(provider)?;
    say(&block_on(sign_in::sign_out(&server, &settings.limits))??);
    Ok(())
}

pub fn mcp(name: &str) -> Result<()> {
    let here = here()?;
    let settings = ProjectConfig::load(&here)?.settings;
    let Some(server) = settings.mcp.get(name) else {
        bail!(UsageError(format!(
            "no MCP server is named {name}; add [mcp.{name}] to the configuration"
        )));
    };
    let show_page = |page: &str| say(&format!("Open this page to sign in:\n{page}"));
    let signed_in = block_on(crate::mcp::oauth::sign_in(
        server,
        here.folders(),
        settings.limits.sign_in(),
        show_page,
    ))?;
    signed_in.map_err(|error| anyhow!("signing in to {name} failed: {error}"))?;
    say("Signed in.");
    Ok(())
}

fn find(provider: &str) -> Result<(Settings, ModelChoice)> {
    let here = here()?;
    let settings = ProjectConfig::load(&here)?.settings;
    match settings.choose_provider(provider, here.folders()) {
        Ok(server) if server.sign_in.is_some() => Ok((settings, server)),
        _ => bail!(UsageError(
            SignInError::NotOffered(provider.into()).to_string()
        )),
    }
}

/// Returns `None` at the end of the input.
async fn wait_for_paste(attempt: &Attempt) -> Option<url::Url> {
    let (sender, mut lines) = mpsc::unbounded_channel();
    // A read of the terminal cannot be abandoned, so it gets a thread that nobody waits for.
    std::thread::spawn(move || {
        std::io::stdin()
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    loop {
        match attempt.pasted(&lines.recv().await?) {
            Ok(address) => return Some(address),
            Err(error) => say(&format!("error: {error}")),
        }
    }
}
