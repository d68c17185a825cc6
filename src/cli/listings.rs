//! Commands that print a list and end.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::{Value, json};

use super::args::ListArgs;
use crate::agent::ProjectConfig;
use crate::config::CATALOGUE;
use crate::policy::{self, Grants};
use crate::provider::discovery::{self, Offer};
use crate::session::{Listing, SessionStore};
use crate::text::count;
use crate::text::visible::visible;
use crate::tools::custom::Entry;

pub fn sessions(args: &ListArgs) -> Result<()> {
    let here = super::here()?;
    let catalog = SessionStore::new(&here.folders, &here.project);
    let entry = |Listing { id, title, updated, .. }| {
        let messages = catalog.count_messages(&id);
        let updated = jiff::Timestamp::try_from(updated).unwrap_or_default();
        let local = updated.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M");
        let line = format!("{id}  {local}  {:>13}  {title}", count(messages, "message"));
        (line, json!({ "id": id, "title": title, "updated": format!("{updated:.0}"), "messages": messages }))
    };
    let sessions = catalog.list()?;
    print(args, sessions.into_iter().map(entry).collect(), "This project has no sessions yet.")
}

pub fn tools(args: &ListArgs) -> Result<()> {
    let entry = |Entry { name, source, path, tool }: &Entry| {
        let (source, path, problem) = (json!(source), path.display().to_string(), tool.as_ref().err());
        let disabled = problem.map(|problem| format!("\n  disabled: {problem}")).unwrap_or_default();
        let line = format!("{name:<16} {:<9} {path}{disabled}", source.as_str().unwrap_or_default());
        (
            line.trim_end().into(),
            json!({ "name": name, "source": source, "path": (!path.is_empty()).then_some(path), "problem": problem }),
        )
    };
    print(args, equipment()?.tools.entries().iter().map(entry).collect(), "")
}

pub fn rules(args: &ListArgs, revoke: Option<&str>) -> Result<()> {
    let here = super::here()?;
    let grants = Grants::new(&here.folders, &here.project);
    revoke.map(|name| grants.revoke(name)).transpose().map_err(super::Usage)?;
    let rules = policy::list_rules(&equipment()?.settings.permissions, &grants);
    print(args, rules.iter().map(|rule| (rule.to_string(), json!(rule))).collect(), "There are no rules.")
}

pub fn models(args: &ListArgs) -> Result<()> {
    let settings = equipment()?.settings;
    let offers = super::block_on(discovery::offers(
        &settings,
        settings.model.as_deref().and_then(|name| name.split('/').next()),
    ))?;
    let entry = |offer: &Offer| {
        let mut value = json!(offer.facts);
        (value["name"], value["served"]) = (json!(offer.name), json!(offer.served));
        (format!("{:<44} {}", offer.name, offer.detail()).trim_end().into(), value)
    };
    print(args, offers.models.iter().map(entry).collect(), "")?;
    for problem in &offers.problems {
        super::say(&format!("warning: {problem}"));
    }
    super::say(&format!("Prices are US dollars a million tokens. The catalogue is from {}.", CATALOGUE.source));
    Ok(())
}

fn equipment() -> Result<ProjectConfig> {
    let equipment = ProjectConfig::load(&super::here()?, &Default::default(), None)?;
    if let Some(warning) = &equipment.untrusted {
        super::say(&format!("warning: {warning}"));
    }
    Ok(equipment)
}

/// Each entry is given as a line for people and as a value for programs.
pub fn print(args: &ListArgs, entries: Vec<(String, Value)>, when_empty: &str) -> Result<()> {
    let (lines, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
    match args.json {
        true => writeln!(io::stdout(), "{}", Value::from(values))?,
        false if lines.is_empty() => super::say(when_empty),
        false => writeln!(io::stdout(), "{}", visible(&lines.join("\n")))?,
    }
    Ok(())
}
