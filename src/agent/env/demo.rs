//! Implements the demo: the real program, in a scratch project, with a script in the model's place.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use serde::Deserialize;

use super::launch::Launch;
use super::project_config::ProjectConfig;
use crate::agent::protocol::DemoStatus;
use crate::config::{Folders, Mode};
use crate::disk;
use crate::project::Project;
use crate::provider::{Script, discovery};

/// The file `assets/demo.toml`.
#[derive(Deserialize)]
struct DemoFile {
    banner: String,
    prompt: String,
    config: String,
    files: BTreeMap<String, String>,
    script: Script,
}

/// A demo that is ready to play. Its scratch folder goes when it does.
pub struct Demo {
    pub launch: Launch,
    /// The user's own project and configuration, which `/setup` saves into and returns to.
    pub users_launch: Launch,
    pub prompt: String,

    _scratch: tempfile::TempDir,
}

impl Demo {
    pub fn prepare(users_launch: Launch) -> io::Result<Self> {
        let source: DemoFile =
            toml::from_str(include_str!("../../../assets/demo.toml")).map_err(io::Error::other)?;
        let scratch = disk::scratch_folder()?;
        let root = dunce::canonicalize(scratch.path())?;
        let project = Project::new(Folders::under(&root.join("home")), root.join("project"));
        for (name, text) in source.files {
            disk::store_with_folder(&project.root().join(name), text.as_bytes())?;
        }
        disk::store_with_folder(&project.folders().config_file(), source.config.as_bytes())?;
        let leads_to_setup = ProjectConfig::load(&users_launch).is_ok_and(|config| {
            config.settings.model.is_none()
                && discovery::by_key(&config.settings, users_launch.folders()).is_none()
        });
        let launch = Launch {
            mode: Some(Mode::Stage),
            script: Some(Arc::new(source.script)),
            is_interactive: true,
            demo: Some(DemoStatus {
                banner: source.banner,
                leads_to_setup,
            }),
            ..Launch::new(project)
        };
        Ok(Self {
            launch,
            users_launch,
            prompt: source.prompt,
            _scratch: scratch,
        })
    }
}
