//! `redraft demo`: the real program, in a scratch project, with a script in the model's place.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::agent::{Launch, Start};
use crate::config::{Folders, toml_file};
use crate::provider::Script;
use crate::{disk, tui};

#[derive(Deserialize)]
struct Demo {
    banner: String,
    prompt: String,
    config: String,
    files: BTreeMap<String, String>,
    script: Script,
}

pub fn run() -> Result<()> {
    super::need_terminal()?;
    let demo: Demo = toml_file::parse(include_str!("../../assets/demo.toml"), Path::new("demo.toml"))?;
    let scratch = disk::scratch_folder().context("the demo's scratch folder cannot be made; check TMPDIR")?;
    let root = dunce::canonicalize(scratch.path())?;
    let (folders, project) = (Folders::under(&root.join("home")), root.join("project"));
    let files = demo.files.into_iter().map(|(name, text)| (project.join(name), text));
    for (path, text) in files.chain([(folders.config_file(), demo.config)]) {
        path.parent().map(disk::make_private_folder).transpose()?;
        disk::store(&path, text.as_bytes())?;
    }
    let launch = Launch { folders, project, model: None, mode: None, script: Some(Arc::new(demo.script)) };
    tui::run(
        super::launch_agent(launch, &Start::New)?,
        tui::Opening { prompt: Some(demo.prompt), banner: Some(demo.banner) },
    )?;
    super::say(
        "That was a script, and its scratch project is removed. Run `redraft` in a project of yours to use a model.",
    );
    Ok(())
}
