//! Implements `redraft trust`.

use std::io::{self, Write};

use anyhow::{Context, Result};

use super::common::{here, say, warn};
use crate::agent::ProjectConfig;
use crate::files::read_authored;
use crate::policy::{Restrictions, Trust};
use crate::text::visible::visible;

pub fn run() -> Result<()> {
    let here = here()?;
    let project = &here.project;
    let trust = Trust::of(project)?;
    let brings_nothing = trust.present.files.is_empty();
    if brings_nothing && trust.check().is_ok() {
        say("This project has no .redraft/ and no .mcp.json, so there is nothing to trust.");
        return Ok(());
    }
    trust
        .give(Restrictions::of(project)?)
        .context("the project is not trusted")?;
    if brings_nothing {
        say(
            "This project has no .redraft/ and no .mcp.json any more, so the rules and guards \
             that it had are lifted.",
        );
        return Ok(());
    }
    let mut report = String::new();
    for name in trust.present.files.keys() {
        let text = match read_authored(&project.root().join(name)) {
            Ok(Some(text)) => text,
            Ok(None) => "(a link that leads nowhere)".into(),
            Err(error) => format!("({error})"),
        };
        report += &format!("── {name}\n{}\n\n", text.trim_end());
    }
    for name in trust.programs.keys() {
        report += &format!("── {name}, which one of these runs\n\n");
    }
    writeln!(
        io::stdout(),
        "{}Trusted in {}, until any of it changes.",
        visible(&report),
        project.root().display()
    )?;
    for warning in ProjectConfig::load(&here)?.warnings() {
        warn(warning);
    }
    Ok(())
}
