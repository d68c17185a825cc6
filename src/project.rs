//! Says who a project is. Where its files are read and its commands run is the business of
//! `workspace`.

use std::path::{Path, PathBuf};

use crate::config::Folders;
use crate::tree::Digest;

/// A project's identity, and the places where redraft keeps its trust, its rules and its sessions.
///
/// All of them follow from the project's own real path, so they stay the same wherever the work is
/// done.
#[derive(Clone, Debug)]
pub struct Project {
    root: PathBuf,
    folders: Folders,
}

impl Project {
    /// `root` is a real path.
    pub fn new(folders: Folders, root: PathBuf) -> Self {
        Self { root, folders }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The name of the project's folder.
    pub fn name(&self) -> String {
        self.root
            .file_name()
            .unwrap_or(self.root.as_os_str())
            .to_string_lossy()
            .into()
    }

    /// The folders that redraft uses for all projects.
    pub fn folders(&self) -> &Folders {
        &self.folders
    }

    /// The project's own configuration and tools, which count only once they are trusted.
    pub fn config_folder(&self) -> PathBuf {
        self.root.join(".redraft")
    }

    pub fn config_file(&self) -> PathBuf {
        self.config_folder().join("config.toml")
    }

    pub fn session_folder(&self, id: &str) -> PathBuf {
        self.sessions_folder().join(id)
    }

    pub fn sessions_folder(&self) -> PathBuf {
        self.folders.sessions().join(self.stored_name())
    }

    pub fn stages_folder(&self) -> PathBuf {
        self.folders.stages().join(self.stored_name())
    }

    pub fn snapshots_folder(&self) -> PathBuf {
        self.data_folder().join("snapshots")
    }

    /// This holds what was committed in stages that are gone.
    pub fn commits_folder(&self) -> PathBuf {
        self.data_folder().join("commits")
    }

    pub fn trust_file(&self) -> PathBuf {
        self.data_folder().join("trust.json")
    }

    pub fn earlier_hiding_file(&self) -> PathBuf {
        self.data_folder().join("hiding.json")
    }

    pub fn grants_folder(&self) -> PathBuf {
        self.data_folder().join("grants")
    }

    pub fn write_log_file(&self) -> PathBuf {
        self.data_folder().join("writes.log")
    }

    pub fn prompt_history_file(&self) -> PathBuf {
        self.data_folder().join("prompts.log")
    }

    pub fn data_folder(&self) -> PathBuf {
        self.folders
            .data()
            .join("projects")
            .join(self.stored_name())
    }

    /// A folder name that a person can read, and that is unique to the project's path.
    fn stored_name(&self) -> String {
        let name = self.root.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c))
            .take(32)
            .collect();
        format!(
            "{name}-{}",
            Digest::of(self.root.as_os_str().as_encoded_bytes()).short()
        )
    }
}
