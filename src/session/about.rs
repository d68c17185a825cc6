//! Defines a session's title and project. They are a convenience for listings, and a session is
//! whole without them.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::record;
use crate::disk;
use crate::files::FileStamp;
use crate::text::excerpt;

const FILE: &str = "about";

/// What a listing shows of a session.
#[derive(Serialize, Deserialize)]
pub struct About {
    #[serde(default)]
    version: u64,
    pub project: String,
    /// This finds the session again after the project's folder has been renamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder_id: Option<FolderId>,
    pub title: String,
    pub preview: String,
}

/// What a folder keeps through a rename. The number of its inode alone is soon used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FolderId(u64, SystemTime);

impl FolderId {
    pub fn of(folder: &Path) -> Option<Self> {
        let stamp = FileStamp::at(folder)?;
        Some(Self(stamp.inode, stamp.created?))
    }
}

impl About {
    pub fn new(project: &Path, first_prompt: &str) -> Self {
        Self {
            version: disk::FORMAT,
            project: project.display().to_string(),
            folder_id: FolderId::of(project),
            title: excerpt(first_prompt, 80),
            preview: excerpt(first_prompt, 400),
        }
    }

    /// Falls back on the session's first prompt. Returns `None` for a folder with no message.
    pub fn load(folder: &Path, project: &Path) -> Option<Self> {
        if let Ok(bytes) = disk::load(&folder.join(FILE))
            && let Ok(about) = serde_json::from_slice(&bytes)
        {
            return Some(about);
        }
        let names = record::names(folder, |_| {})
            .ok()
            .filter(|names| !names.is_empty())?;
        let mut messages = names
            .iter()
            .filter_map(|name| record::read(&folder.join(name.to_string())).ok());
        let first_prompt = messages.find_map(|message| Some(message.prompt()?.text.clone()));
        Some(Self::new(
            project,
            first_prompt.as_deref().unwrap_or("(unreadable)"),
        ))
    }

    pub fn moved_to(self, project: &Path) -> Self {
        Self {
            title: self.title,
            preview: self.preview,
            ..Self::new(project, "")
        }
    }

    pub fn store(&self, folder: &Path) -> io::Result<()> {
        disk::store_record(&folder.join(FILE), self)
    }

    /// A failure here is only logged, since the message that this goes with is saved all the same.
    pub fn store_if_missing(&self, folder: &Path) {
        if !folder.join(FILE).exists()
            && let Err(error) = self.store(folder)
        {
            tracing::warn!(%error, "a session's title was not stored");
        }
    }
}
