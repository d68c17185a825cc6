use std::path::{Path, PathBuf};

use super::ConfigError;

/// Where redraft keeps its own files. Nothing is created until something is stored.
#[derive(Clone, Debug)]
pub struct Folders {
    config: PathBuf,
    data: PathBuf,
}

impl Folders {
    pub fn find() -> Result<Self, ConfigError> {
        if let Some(home) = std::env::var_os("REDRAFT_HOME").filter(|home| !home.is_empty()) {
            let home = std::path::absolute(home).map_err(|error| ConfigError(format!("REDRAFT_HOME: {error}")))?;
            return Ok(Self::under(&home));
        }
        let platform = directories::ProjectDirs::from("", "", "redraft").ok_or_else(|| {
            ConfigError("no home folder was found; set REDRAFT_HOME to a folder for redraft's files".into())
        })?;
        Ok(Self { config: platform.config_dir().into(), data: platform.data_local_dir().into() })
    }

    pub fn under(home: &Path) -> Self {
        Self { config: home.into(), data: home.into() }
    }

    pub fn all(&self) -> [&Path; 2] {
        [&self.config, &self.data]
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn sessions(&self) -> PathBuf {
        self.data.join("sessions")
    }

    /// Notes on writes in progress.
    pub fn journal(&self) -> PathBuf {
        self.data.join("journal")
    }

    pub fn log_file(&self) -> PathBuf {
        self.data.join("redraft.log")
    }
}
