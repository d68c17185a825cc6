//! Finds sessions. The folders are the index, so instances share nothing that they could overwrite.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Session, SessionError, record};
use crate::config::Folders;
use crate::conversation::Message;
use crate::disk;
use crate::text::excerpt;

const ABOUT: &str = "about";

/// The sessions of one project.
#[derive(Clone, Debug)]
pub struct Catalog {
    folder: PathBuf,
    project: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub id: String,
    pub title: String,
    pub updated: SystemTime,
    pub messages: usize,
}

/// A convenience for listings: a session is whole without it.
#[derive(Serialize, Deserialize)]
struct About {
    project: String,
    title: Option<String>,
}

impl Catalog {
    pub fn new(folders: &Folders, project: &Path) -> Self {
        Self { folder: folders.sessions(project), project: project.into() }
    }

    pub fn create(&self) -> Session {
        let id = format!("{}-{:06x}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), fastrand::u32(..1 << 24));
        Session::at(self.folder.join(id), self.project.clone())
    }

    /// Opens the session whose id is, starts with or ends with `id`; with none, the newest.
    pub fn open(&self, id: Option<&str>) -> Result<(Session, Vec<String>), SessionError> {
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
        let mut session = Session::at(self.folder.join(found), self.project.clone());
        let warnings = session.load()?;
        Ok((session, warnings))
    }

    pub fn list(&self) -> Result<Vec<Listing>, SessionError> {
        let listing = |(updated, id): (SystemTime, String)| {
            let (folder, names) = (self.folder.join(&id), self.names(&id));
            let about =
                disk::load(&folder.join(ABOUT)).ok().and_then(|bytes| serde_json::from_slice::<About>(&bytes).ok());
            let first_prompt =
                || names.iter().find_map(|name| title(&record::read(&folder.join(name.to_string())).ok()?));
            let title =
                about.and_then(|about| about.title).or_else(first_prompt).unwrap_or_else(|| "(unreadable)".into());
            (!names.is_empty()).then_some(Listing { id, title, updated, messages: names.len() })
        };
        Ok(self.newest_first()?.into_iter().filter_map(listing).collect())
    }

    fn names(&self, id: &str) -> Vec<record::Name> {
        record::names(&self.folder.join(id), |_| {}).unwrap_or_default()
    }

    fn newest_first(&self) -> Result<Vec<(SystemTime, String)>, SessionError> {
        let dated = |entry: fs::DirEntry| {
            Some((entry.metadata().ok()?.modified().ok()?, entry.file_name().into_string().ok()?))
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

pub(super) fn title(message: &Message) -> Option<String> {
    match message {
        Message::User(prompt) => Some(excerpt(&prompt.text, 80)),
        _ => None,
    }
}

/// A failure here is only logged: the message that it goes with is saved all the same.
pub(super) fn describe(folder: &Path, project: &Path, title: Option<String>) {
    let about = serde_json::to_vec(&About { project: project.display().to_string(), title }).unwrap_or_default();
    if let Err(error) = disk::store(&folder.join(ABOUT), &about) {
        tracing::warn!(%error, "a session's title was not stored");
    }
}
