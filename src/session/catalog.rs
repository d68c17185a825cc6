//! Finds sessions. The folders are the index, so instances share nothing that they could overwrite.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Claimed, LOCK, Session, SessionError, record};
use crate::config::Folders;
use crate::conversation::Message;
use crate::disk;
use crate::text::excerpt;

const ABOUT: &str = "about";

/// The sessions of one project.
#[derive(Clone, Debug)]
pub struct SessionStore {
    folder: PathBuf,
    project: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub id: String,
    pub title: String,
    pub updated: SystemTime,
    pub project: PathBuf,
    pub preview: String,
}

/// A convenience for listings: a session is whole without it.
#[derive(Serialize, Deserialize)]
struct About {
    #[serde(default)]
    version: u64,
    project: String,
    title: String,
    preview: String,
}

impl SessionStore {
    pub fn new(folders: &Folders, project: &Path) -> Self {
        Self { folder: folders.sessions(project), project: project.into() }
    }

    pub fn create(&self) -> Session {
        let id = format!("{}-{:06x}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), fastrand::u32(..1 << 24));
        Session::at(self.folder.join(id), self.project.clone())
    }

    /// The session whose id is, starts with or ends with `id`; with none, the newest.
    pub fn claim(&self, id: Option<&str>) -> Result<Claimed, SessionError> {
        let mut ids = self.newest_first()?.into_iter().map(|(_, id)| id);
        let found = match id {
            None => ids.find(|id| !self.names(id).is_empty()).ok_or(SessionError::NoneYet)?,
            Some(given) => {
                let mut fitting = ids.filter(|id| id.starts_with(given) || id.ends_with(given));
                match (fitting.next(), fitting.next()) {
                    (Some(id), None) => id,
                    (None, _) => return Err(SessionError::Unknown(excerpt(given, 60))),
                    _ => return Err(SessionError::Ambiguous(given.into())),
                }
            }
        };
        Session::at(self.folder.join(found), self.project.clone()).claim()
    }

    pub fn list(&self) -> Result<Vec<Listing>, SessionError> {
        let listing = |(updated, id): (SystemTime, String)| {
            let About { project, title, preview, .. } = self.about(&id)?;
            Some(Listing {
                id,
                title,
                updated,
                preview,
                project: if self.project.as_os_str().is_empty() { project.into() } else { self.project.clone() },
            })
        };
        Ok(self.newest_first()?.into_iter().filter_map(listing).collect())
    }

    /// This project's first, then those of the others.
    pub fn list_everywhere(&self) -> Result<Vec<Listing>, SessionError> {
        let folders = self
            .folder
            .parent()
            .and_then(|all| fs::read_dir(all).ok())
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let others = folders
            .filter(|folder| *folder != self.folder)
            .filter_map(|folder| Self { folder, project: PathBuf::new() }.list().ok());
        let mut others: Vec<_> = others.flatten().filter(|listing| listing.project.is_absolute()).collect();
        others.sort_by_key(|listing| std::cmp::Reverse(listing.updated));
        Ok([self.list()?, others].concat())
    }

    /// From its first prompt if need be. `None` for a folder with no message.
    fn about(&self, id: &str) -> Option<About> {
        let folder = self.folder.join(id);
        disk::load(&folder.join(ABOUT)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).or_else(|| {
            let names = Some(self.names(id)).filter(|names| !names.is_empty())?;
            let first = names
                .iter()
                .find_map(|name| prompt(&record::read(&folder.join(name.to_string())).ok()?).map(str::to_owned));
            Some(About::new(&self.project, first.as_deref().unwrap_or("(unreadable)")))
        })
    }

    pub fn rename(&self, id: &str, title: &str) -> Result<(), SessionError> {
        let about =
            About { title: excerpt(title, 80), ..self.about(id).ok_or_else(|| SessionError::Unknown(id.into()))? };
        about.store(&self.folder.join(id)).map_err(|error| SessionError::Io(self.folder.join(id), error))
    }

    /// Not while another redraft has it open.
    pub fn delete(&self, id: &str) -> Result<(), SessionError> {
        let _ours = self.claim(Some(id))?;
        disk::remove_folder(&self.folder.join(id)).map_err(|error| SessionError::Io(self.folder.join(id), error))
    }

    pub fn count_messages(&self, id: &str) -> usize {
        self.names(id).len()
    }

    fn names(&self, id: &str) -> Vec<record::Name> {
        record::names(&self.folder.join(id), |_| {}).unwrap_or_default()
    }

    fn newest_first(&self) -> Result<Vec<(SystemTime, String)>, SessionError> {
        let dated = |entry: fs::DirEntry| {
            let found = entry.path().join(LOCK).metadata().or_else(|_| entry.metadata()).ok()?;
            Some((found.modified().ok()?, entry.file_name().into_string().ok()?))
        };
        let mut sessions: Vec<_> = match fs::read_dir(&self.folder) {
            Ok(entries) => entries.flatten().filter_map(dated).collect(),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            Err(error) => return Err(SessionError::Io(self.folder.clone(), error)),
        };
        sessions.sort_unstable_by(|a, b| b.cmp(a));
        Ok(sessions)
    }
}

impl About {
    fn new(project: &Path, first_prompt: &str) -> Self {
        Self {
            version: disk::FORMAT,
            project: project.display().to_string(),
            title: excerpt(first_prompt, 80),
            preview: excerpt(first_prompt, 400),
        }
    }

    fn store(&self, folder: &Path) -> std::io::Result<()> {
        disk::store_record(&folder.join(ABOUT), self)
    }
}

pub(super) fn prompt(message: &Message) -> Option<&str> {
    if let Message::User(prompt) = message { Some(&prompt.text) } else { None }
}

/// A failure here is only logged: the message that it goes with is saved all the same.
pub(super) fn describe(folder: &Path, project: &Path, first_prompt: &str) {
    if !folder.join(ABOUT).exists()
        && let Err(error) = About::new(project, first_prompt).store(folder)
    {
        tracing::warn!(%error, "a session's title was not stored");
    }
}
