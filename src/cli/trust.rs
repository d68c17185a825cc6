use std::io::{self, Write};

use anyhow::{Context, Result};

use crate::agent::ProjectConfig;
use crate::config::Settings;
use crate::files::read_authored;
use crate::policy::{Restrictions, Trust};
use crate::text::visible::visible;

pub fn run() -> Result<()> {
    let here = super::here()?;
    let trust = Trust::of(&here.folders, &here.project)?;
    if trust.survey.files.is_empty() {
        super::say("This project has no .redraft/ and no .mcp.json, so there is nothing to trust.");
        return Ok(());
    }
    let all = Settings::load(&here.folders.config_file(), Some(&here.project.join(".redraft/config.toml")))?;
    let users = Settings::load(&here.folders.config_file(), None)?;
    let deny = all.permissions.deny.into_iter().filter(|rule| !users.permissions.deny.contains(rule)).collect();
    let guards = all.hooks.into_iter().filter(|hook| hook.guards() && !users.hooks.contains(hook)).collect();
    trust.give(Restrictions { deny, guards }).context("the project is not trusted")?;
    let mut report = String::new();
    for name in trust.survey.files.keys() {
        let text = read_authored(&here.project.join(name)).unwrap_or_else(|error| Some(format!("({error})")));
        report += &format!("── {name}\n{}\n\n", text.as_deref().unwrap_or("(a link that leads nowhere)").trim_end());
    }
    writeln!(io::stdout(), "{}Trusted in {}, until any of it changes.", visible(&report), here.project.display())?;
    ProjectConfig::load(&here, &Default::default(), None)?
        .warnings()
        .iter()
        .for_each(|warning| super::say(&format!("warning: {warning}")));
    Ok(())
}
