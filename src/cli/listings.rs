//! Implements the subcommands that print a list and end.

use std::io::{self, Write};

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::args::ListArgs;
use super::common::{UsageError, block_on, here, say, warn};
use crate::agent::{Overview, ProjectConfig};
use crate::config::Catalogue;
use crate::policy::{self, Grants};
use crate::provider::{discovery, models_dev};
use crate::session::{Listing, Progress, SessionStore};
use crate::text::count;
use crate::text::visible::visible;
use crate::tools::Entry;

/// One entry of a list, as a line for people and as a value for programs.
pub struct Row {
    pub line: String,
    pub value: Value,
}

pub fn sessions(args: &ListArgs) -> Result<()> {
    let here = here()?;
    let store = SessionStore::of(&here.project);
    // A broken configuration costs only the verdicts.
    let config = ProjectConfig::load(&here).ok();
    let mut rows = Vec::new();
    for Listing {
        id, title, updated, ..
    } in store.list()?
    {
        let messages = store.count_messages(&id);
        let updated = jiff::Timestamp::try_from(updated).unwrap_or_default();
        let local = updated
            .to_zoned_datetime(jiff::tz::TimeZone::system())
            .strftime("%Y-%m-%d %H:%M");
        let overview = Overview::of(&here.project, &id, config.as_ref());
        let mut line = format!("{id}  {local}  {:>13}  {title}", count(messages, "message"));
        let words = overview.words();
        if !words.is_empty() {
            line += &format!("  ({words})");
        }
        rows.push(Row {
            line,
            value: json!({
                "id": id,
                "title": title,
                "updated": format!("{updated:.0}"),
                "messages": messages,
                "state": overview.state,
                "detached": overview.detached_end.as_ref().map(Progress::name),
                "staged_files": overview.staged.files,
                "verdict": overview.verdict,
            }),
        });
    }
    print(args, rows, "This project has no sessions yet.")
}

pub fn tools(args: &ListArgs) -> Result<()> {
    let mut rows = Vec::new();
    for Entry {
        name,
        source,
        path,
        tool,
    } in load_config()?.tools.entries()
    {
        let source = json!(source);
        let path = path.display().to_string();
        let problem = tool.as_ref().err().map(ToString::to_string);
        let mut line = format!(
            "{name:<16} {:<9} {path}",
            source.as_str().unwrap_or_default()
        );
        if let Some(problem) = &problem {
            line += &format!("\n  disabled: {problem}");
        }
        let path = (!path.is_empty()).then_some(path);
        let value = json!({ "name": name, "source": source, "path": path, "problem": problem });
        rows.push(Row {
            line: line.trim_end().into(),
            value,
        });
    }
    print(args, rows, "")
}

pub fn rules(args: &ListArgs, revoke: Option<&str>) -> Result<()> {
    let project = here()?.project;
    if let Some(name) = revoke {
        Grants::revoke(name, &project).map_err(|error| UsageError(error.to_string()))?;
    }
    let rules = policy::list_rules(&load_config()?.settings, &project);
    let rows = rules
        .iter()
        .map(|rule| Row {
            line: rule.to_string(),
            value: json!(rule),
        })
        .collect();
    print(args, rows, "There are no rules.")
}

pub fn models(args: &ListArgs, refresh: bool) -> Result<()> {
    let settings = load_config()?.settings;
    let folders = here()?.folders().clone();
    if refresh {
        let stored = block_on(models_dev::refresh(&folders, &settings.limits))?;
        let stored = stored.map_err(|why| anyhow!("the catalogue is unchanged, because {why}"))?;
        say(&format!(
            "The catalogue has {} from models.dev.",
            count(stored, "model")
        ));
    }
    let in_use = settings
        .model
        .as_deref()
        .and_then(|name| name.split('/').next());
    let offers = block_on(discovery::offers(&settings, &folders, in_use))?;
    let mut rows = Vec::new();
    for offer in &offers.models {
        let mut value = json!(offer.facts);
        value["name"] = json!(offer.name);
        value["served"] = json!(offer.served);
        rows.push(Row {
            line: format!("{:<44} {}", offer.name, offer.detail())
                .trim_end()
                .into(),
            value,
        });
    }
    print(args, rows, "")?;
    for problem in &offers.problems {
        warn(problem);
    }
    say(&format!(
        "Prices are US dollars a million tokens. The catalogue is from {}.",
        Catalogue::load(&folders).source()
    ));
    Ok(())
}

fn load_config() -> Result<ProjectConfig> {
    let config = ProjectConfig::load(&here()?)?;
    if let Some(warning) = &config.untrusted {
        warn(warning);
    }
    Ok(config)
}

pub fn print(args: &ListArgs, rows: Vec<Row>, when_empty: &str) -> Result<()> {
    let (lines, values): (Vec<_>, Vec<_>) =
        rows.into_iter().map(|row| (row.line, row.value)).unzip();
    if args.json {
        writeln!(io::stdout(), "{}", Value::from(values))?;
    } else if lines.is_empty() {
        say(when_empty);
    } else {
        writeln!(io::stdout(), "{}", visible(&lines.join("\n")))?;
    }
    Ok(())
}
