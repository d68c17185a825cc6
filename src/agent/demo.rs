//! The demo: the real program, in a scratch project, with a script in the model's place.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use serde::Deserialize;

use super::Launch;
use crate::config::{Folders, Mode};
use crate::disk;
use crate::provider::Script;

#[derive(Deserialize)]
struct Source {
    banner: String,
    prompt: String,
    config: String,
    files: BTreeMap<String, String>,
    script: Script,
}

/// Its scratch folder goes when it does.
pub struct Demo {
    pub launch: Launch,
    pub banner: String,
    pub prompt: String,
    _scratch: tempfile::TempDir,
}

impl Demo {
    pub fn prepare() -> io::Result<Self> {
        let Source { banner, prompt, config, files, script } =
            toml::from_str(include_str!("../../assets/demo.toml")).map_err(io::Error::other)?;
        let scratch = disk::scratch_folder()?;
        let root = dunce::canonicalize(scratch.path())?;
        let (folders, project) = (Folders::under(&root.join("home")), root.join("project"));
        let files = files.into_iter().map(|(name, text)| (project.join(name), text));
        for (path, text) in files.chain([(folders.config_file(), config)]) {
            disk::store_with_folder(&path, text.as_bytes())?;
        }
        let launch = Launch { mode: Some(Mode::Ask), script: Some(Arc::new(script)), ..Launch::new(folders, project) };
        Ok(Self { launch, banner, prompt, _scratch: scratch })
    }
}
