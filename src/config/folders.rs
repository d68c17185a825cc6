use std::path::{Path, PathBuf};

use super::ConfigError;
use crate::conversation::Digest;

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

    /// What no command and no unasked write may change. Some of it may be links that lead elsewhere.
    pub fn own(&self) -> Vec<PathBuf> {
        vec![self.config.clone(), self.data.clone(), self.config_file(), self.tools()]
    }

    pub fn key_file(&self, provider: &str) -> PathBuf {
        self.data.join("keys").join(provider)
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

    pub fn sessions(&self, project: &Path) -> PathBuf {
        self.data.join("sessions").join(folder_name(project))
    }

    /// What is kept about a project: trust and grants.
    pub fn about(&self, project: &Path) -> PathBuf {
        self.data.join("projects").join(folder_name(project))
    }

    pub fn blobs(&self, project: &Path) -> PathBuf {
        self.about(project).join("copies")
    }

    /// Notes on writes in progress.
    pub fn journal(&self) -> PathBuf {
        self.data.join("journal")
    }

    pub fn log_file(&self) -> PathBuf {
        self.data.join("redraft.log")
    }
}

/// Readable, and unique to the project's real path.
fn folder_name(project: &Path) -> String {
    let name = project.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).take(32).collect();
    format!("{name}-{}", Digest::of(project.as_os_str().as_encoded_bytes()).short())
}
