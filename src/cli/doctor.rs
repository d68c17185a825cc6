//! Implements `redraft doctor`, which checks each thing that redraft needs and says how to mend it.

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::args::ListArgs;
use super::common::{block_on, here};
use super::listings::{self, Row};
use crate::agent::{Launch, ProjectConfig};
use crate::check::{Checks, Source};
use crate::config::{Settings, variable};
use crate::disk;
use crate::net::is_loopback;
use crate::process::{self, Container, sandbox};
use crate::provider::{Provider, discovery};
use crate::text::{cause, count, nearest};
use crate::worktree::without_container;

/// This starts a further line of a finding, under its first.
const NEXT_LINE: &str = "\n            ";

/// What one check has found, with the words for it.
enum Finding {
    Good(String),
    /// redraft works, but not all of it.
    Lacking(String),
    Broken(String),
}

pub fn run(args: &ListArgs) -> Result<ExitCode> {
    let here = here()?;
    let (config, provider, guidance, checks) = match ProjectConfig::load(&here) {
        Ok(loaded) => (
            config(&loaded, &here),
            block_on(provider(&loaded.settings, &here))?,
            guidance(&loaded),
            checks(&loaded, &here),
        ),
        Err(error) => {
            let unchecked =
                || Finding::Lacking("not checked until the configuration is mended".into());
            (
                Finding::Broken(error.to_string()),
                unchecked(),
                unchecked(),
                unchecked(),
            )
        }
    };
    let findings = [
        ("config", config),
        ("provider", provider),
        ("storage", storage(&here)),
        ("sandbox", block_on(sandbox(&here))?),
        ("undo", undo()),
        ("terminal", terminal()),
        ("guidance", guidance),
        ("checks", checks),
    ];
    let broken = findings
        .iter()
        .any(|(_, finding)| matches!(finding, Finding::Broken(_)));
    let mut rows = Vec::new();
    for (name, finding) in findings {
        let (mark, status, message) = match finding {
            Finding::Good(message) => ('✓', "ok", message),
            Finding::Lacking(message) => ('!', "warning", message),
            Finding::Broken(message) => ('✗', "error", message),
        };
        rows.push(Row {
            line: format!("{mark} {name:<9} {message}"),
            value: json!({ "check": name, "status": status, "message": message }),
        });
    }
    listings::print(args, rows, "")?;
    Ok(ExitCode::from(u8::from(broken)))
}

fn config(config: &ProjectConfig, here: &Launch) -> Finding {
    let file = here.folders().config_file();
    match config.warnings() {
        warnings if !warnings.is_empty() => Finding::Lacking(warnings.join(NEXT_LINE)),
        _ if file.exists() => Finding::Good(format!(
            "{}, {}",
            file.display(),
            count(config.tools.specs().len(), "tool")
        )),
        _ => Finding::Good(format!("the defaults; {} does not exist", file.display())),
    }
}

fn guidance(config: &ProjectConfig) -> Finding {
    Finding::Good(match &config.guidance.found[..] {
        [] => "no instructions, skills, commands or agents; /init drafts an AGENTS.md".into(),
        found => found.join(NEXT_LINE),
    })
}

fn checks(config: &ProjectConfig, here: &Launch) -> Finding {
    let (settings, extent) = (&config.settings.check, config.workspace.extent());
    let checks = Checks::find(
        Vec::new(),
        settings,
        &here.project,
        extent,
        &Default::default(),
    );
    if checks.commands.is_empty() && checks.source == Source::ProjectFiles {
        Finding::Lacking(checks.to_string())
    } else {
        Finding::Good(checks.to_string())
    }
}

/// The provider is checked by its list of models, which costs nothing.
async fn provider(settings: &Settings, here: &Launch) -> Finding {
    let mut name = settings
        .model
        .clone()
        .or_else(|| Some(discovery::by_key(settings, here.folders())?.0));
    if name.is_none() {
        name = discovery::by_local_server(settings, here.folders())
            .await
            .map(|(name, _)| name);
    }
    let Some(name) = name else {
        return Finding::Broken("no model is set up; run `redraft` for a guided set-up".into());
    };
    let choice = match settings.choose_model(&name, here.folders()) {
        Ok(choice) => choice,
        Err(error) => return Finding::Broken(error.to_string()),
    };
    let id = choice.id.clone();
    let origin = choice.base_url.origin().ascii_serialization();
    if let Some(fallback) = &settings.fallback_model
        && let Err(error) = settings.choose_model(fallback, here.folders())
    {
        return Finding::Broken(format!("fallback_model: {error}"));
    }
    if let Some(unset) = &choice.settings.api_key_env
        && !choice.has_key()
        && !is_loopback(&choice.base_url)
    {
        return Finding::Broken(format!("{name} needs a key: put it in {unset}"));
    }
    if choice.cloud.is_some() {
        return Finding::Lacking(format!(
            "{name} is set up for {origin}, which has no list of models to check it by"
        ));
    }
    match tokio::time::timeout(
        settings.limits.connect(),
        Provider::new(choice, settings.limits, None).models(),
    )
    .await
    {
        Err(_) => Finding::Broken(format!(
            "{origin} does not answer; check the server and the provider's base_url"
        )),
        Ok(Err(failure)) if failure.status == Some(404) => Finding::Lacking(format!(
            "{origin} answers, but has no list of models; if prompts fail, check its base_url"
        )),
        Ok(Err(failure)) => Finding::Broken(format!("{name}: {}", failure.message)),
        Ok(Ok(models)) if models.iter().any(|listed| listed.is_named(&id)) => {
            Finding::Good(format!("{name} is listed at {origin}"))
        }
        Ok(Ok(models)) => match nearest(&id, models.iter().map(|listed| listed.id.as_str())) {
            None => Finding::Lacking(format!(
                "{origin} answers, but lists no model; load or pull one"
            )),
            Some(listed) => Finding::Lacking(format!(
                "{origin} answers, but does not list {id}; if it fails, try {listed}"
            )),
        },
    }
}

fn storage(here: &Launch) -> Finding {
    let folder = here.project.sessions_folder();
    let trial = folder.with_file_name(format!("doctor-{}", std::process::id()));
    let tried = disk::store_with_folder(&trial, b"")
        .and_then(|()| disk::FileLock::claim(&trial).map(drop))
        .and_then(|()| disk::remove(&trial));
    match tried {
        Ok(()) => Finding::Good(format!(
            "{} can be written and locked",
            trial.parent().unwrap_or(&folder).display()
        )),
        Err(error) => Finding::Broken(format!(
            "{}: {}; free space there, mend its permissions, or set REDRAFT_HOME",
            folder.display(),
            cause(&error)
        )),
    }
}

/// The container is tried for real, since many settings can each refuse one.
async fn sandbox(here: &Launch) -> Finding {
    if let Err(why) = sandbox::check() {
        let mut lack = format!("{why}, so every command asks");
        if cfg!(target_os = "linux") {
            lack += &format!(". {}", sandbox::LINUX_REMEDY);
        }
        return Finding::Lacking(lack);
    }
    if cfg!(target_os = "linux")
        && let Err(error) = Container::start(here.project.root())
    {
        let lack = match Container::start_under_bwrap(here.project.root()) {
            Ok(_) => {
                "the sandbox gets its namespaces from bwrap, so a stage is a copy at another path"
                    .into()
            }
            Err(_) => without_container(&error),
        };
        Finding::Lacking(format!("{lack}. To mend that, {}", process::remedy()))
    } else if let Some(lack) = sandbox::lacks_loopback() {
        Finding::Lacking(lack.into())
    } else if sandbox::allows_all_own_sockets() {
        Finding::Good("auto mode can use all of it".into())
    } else {
        Finding::Good(
            "auto mode can use all of it but Unix datagram sockets, which need Landlock 9".into(),
        )
    }
}

fn undo() -> Finding {
    if sandbox::check().is_ok() && process::can_hold_calls() {
        Finding::Good("a journal records what sandboxed commands do".into())
    } else {
        Finding::Lacking(
            "no system call can be held here, so a scan finds what commands have done; it cannot \
             tell that from your own saves"
                .into(),
        )
    }
}

fn terminal() -> Finding {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(variable)
        .unwrap_or_default()
        .to_lowercase();
    match variable("TERM") {
        _ if !std::io::stdout().is_terminal() => {
            Finding::Lacking("the output is not a terminal; run this in one to check it".into())
        }
        _ if cfg!(windows) => Finding::Good("a console".into()),
        Some(name) if name != "dumb" && locale.contains("utf") => {
            Finding::Good(format!("{name}, UTF-8"))
        }
        Some(name) if name != "dumb" => Finding::Lacking(
            "the locale is not UTF-8, so marks may be garbled; set LANG=C.UTF-8".into(),
        ),
        _ => Finding::Lacking(
            "TERM is unset or dumb; set it to xterm-256color, or use `redraft run`".into(),
        ),
    }
}
