//! Says where redraft keeps its own files.

use std::path::{Path, PathBuf};

use super::error::ConfigError;
use crate::tree::Digest;

pub const SIGN_IN_EXTENSION: &str = "sign-in";

/// The folders for the user's configuration and for redraft's data. Nothing is created until
/// something is stored.
#[derive(Clone, Debug)]
pub struct Folders {
    config: PathBuf,
    data: PathBuf,
}

impl Folders {
    pub fn find() -> Result<Self, ConfigError> {
        if let Some(home) = std::env::var_os("REDRAFT_HOME").filter(|home| !home.is_empty()) {
            let home = std::path::absolute(home)
                .map_err(|error| ConfigError(format!("REDRAFT_HOME: {error}")))?;
            return Ok(Self::under(&home));
        }
        let platform = directories::ProjectDirs::from("", "", "redraft").ok_or_else(|| {
            ConfigError(
                "no home folder was found; set REDRAFT_HOME to a folder for redraft's files".into(),
            )
        })?;
        Ok(Self {
            config: platform.config_dir().into(),
            data: platform.data_local_dir().into(),
        })
    }

    pub fn under(home: &Path) -> Self {
        Self {
            config: home.into(),
            data: home.into(),
        }
    }

    /// The paths that no command and no unasked write may change. Some of them may be links that
    /// lead elsewhere.
    pub fn own(&self) -> Vec<PathBuf> {
        vec![
            self.config.clone(),
            self.data.clone(),
            self.config_file(),
            self.tools(),
        ]
    }

    /// The paths that no sandboxed command may read. The rest, such as tools, skills and the
    /// scripts of hooks, has to be readable for those to run.
    pub fn private(&self) -> Vec<PathBuf> {
        let mut paths =
            Vec::from(["keys", "projects", "redraft.old.log"].map(|name| self.data.join(name)));
        paths.extend([
            self.config_file(),
            self.sessions(),
            self.stages(),
            self.journal(),
            self.log_file(),
        ]);
        paths
    }

    /// This holds the keys and the sign-ins.
    pub fn keys(&self) -> PathBuf {
        self.data.join("keys")
    }

    pub fn key_file(&self, provider: &str) -> PathBuf {
        self.keys().join(provider)
    }

    /// A sign-in holds for one server only, so a changed `base_url` is never sent its token.
    pub fn sign_in_file(&self, provider: &str, origin: &str) -> PathBuf {
        self.key_file(&format!(
            "{provider}-{}.{SIGN_IN_EXTENSION}",
            Digest::of(origin).short()
        ))
    }

    /// This holds the random text that makes a mask's tag say nothing of its value.
    pub fn salt_file(&self) -> PathBuf {
        self.keys().join(".salt")
    }

    /// This holds files for commands to read, such as the user's settings of tools without their tokens.
    pub fn for_commands(&self) -> PathBuf {
        self.data.join("settings")
    }

    /// This holds the grants that count in every project.
    pub fn grants(&self) -> PathBuf {
        self.data.join("grants")
    }

    /// The catalogue of models that the user has fetched.
    pub fn catalogue_file(&self) -> PathBuf {
        self.data.join("models.txt")
    }

    pub fn themes(&self) -> PathBuf {
        self.config.join("themes")
    }

    pub fn tools(&self) -> PathBuf {
        self.config.join("tools")
    }

    pub fn config(&self) -> &Path {
        &self.config
    }

    pub fn data(&self) -> &Path {
        &self.data
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// This holds one folder of sessions for each project.
    pub fn sessions(&self) -> PathBuf {
        self.data.join("sessions")
    }

    /// This holds one folder of stages for each project.
    pub fn stages(&self) -> PathBuf {
        self.data.join("stages")
    }

    /// This holds the notes on changes that are in progress.
    pub fn journal(&self) -> PathBuf {
        self.data.join("journal")
    }

    pub fn log_file(&self) -> PathBuf {
        self.data.join("redraft.log")
    }
}
