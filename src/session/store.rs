//! Finds, opens and deletes sessions. The folders are the index, so instances share nothing that
//! they could overwrite.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::about::About;
use super::archive::FullHistory;
use super::attempts::Attempts;
use super::error::SessionError;
use super::messages::Session;
use super::record;
use super::signs::{Sign, Signs};
use super::writer::{LOCK_FILE, Writer};
use crate::conversation::StageId;
use crate::disk::{self, FileLock};
use crate::project::Project;
use crate::text::excerpt;

/// An id is this time, a dash, and a random number.
const ID_TIME: &str = "%Y%m%d-%H%M%S";

/// The stored sessions of one project.
#[derive(Clone, Debug)]
pub struct SessionStore {
    folder: PathBuf,
    project: PathBuf,
}

/// A session as a list shows it.
#[derive(Clone, Debug)]
pub struct Listing {
    pub id: String,
    pub title: String,
    pub updated: SystemTime,
    pub project: PathBuf,
    pub preview: String,
}

impl SessionStore {
    pub fn of(project: &Project) -> Self {
        Self {
            folder: project.sessions_folder(),
            project: project.root().into(),
        }
    }

    /// Makes a new session. Nothing is stored until its first message is.
    pub fn create(&self) -> Session {
        let id = format!(
            "{}-{:06x}",
            jiff::Timestamp::now().strftime(ID_TIME),
            fastrand::u32(..1 << 24)
        );
        self.empty(&id)
    }

    /// Makes an empty session, if this is an id that [`Self::create`] could have given.
    pub fn create_again(&self, id: &str) -> Option<Session> {
        let (time, number) = id.rsplit_once('-')?;
        jiff::civil::DateTime::strptime(ID_TIME, time).ok()?;
        u32::from_str_radix(number, 16).ok()?;
        Some(self.empty(id))
    }

    fn empty(&self, id: &str) -> Session {
        let folder = self.folder.join(id);
        let writer = Writer::new(folder.clone(), self.project.clone(), None, &[]);
        Session::stored(folder, writer, FullHistory::default(), StageId::FIRST)
    }

    /// Opens the session whose id is, starts with or ends with `id`, or with no id the newest. It
    /// comes with a warning for each file that had to be skipped.
    pub fn open(&self, id: Option<&str>) -> Result<(Session, Vec<String>), SessionError> {
        let id = self.find(id)?;
        let folder = self.folder.join(&id);
        let lock = self.lock(&id)?;
        let names = record::names(&folder, disk::remove_if_temporary);
        let names = names.map_err(|error| SessionError::Io(folder.clone(), error))?;
        let (history, warnings) = FullHistory::read(&folder, &names)?;
        let writer = Writer::new(folder.clone(), self.project.clone(), Some(lock), &names);
        let stage = names.last().map_or(StageId::FIRST, |name| name.stage);
        Ok((Session::stored(folder, writer, history, stage), warnings))
    }

    /// The stage that [`Self::open`] would open this session with.
    pub fn stage_of(&self, id: &str) -> StageId {
        let folder = self.folder.join(id);
        if !Attempts::is_stored_in(&folder) {
            return StageId::FIRST;
        }
        let names = record::names(&folder, |_| {}).unwrap_or_default();
        names.last().map_or(StageId::FIRST, |name| name.stage)
    }

    pub fn signs_of(&self, id: &str) -> Signs {
        Signs::in_folder(&self.folder.join(id))
    }

    /// Lists this project's sessions, newest first.
    pub fn list(&self) -> Result<Vec<Listing>, SessionError> {
        let mut listings = list_folder(&self.folder, &self.project)?;
        for listing in &mut listings {
            listing.project.clone_from(&self.project);
        }
        Ok(listings)
    }

    /// Lists this project's sessions first, and then those of the others.
    pub fn list_everywhere(&self) -> Result<Vec<Listing>, SessionError> {
        let mut others = Vec::new();
        let all_projects = self.folder.parent().and_then(|all| fs::read_dir(all).ok());
        for entry in all_projects.into_iter().flatten().flatten() {
            if entry.path() != self.folder {
                others.extend(list_folder(&entry.path(), Path::new("")).unwrap_or_default());
            }
        }
        // A session that does not say which project it belongs to could not be opened.
        others.retain(|listing| listing.project.is_absolute());
        others.sort_by_key(|listing| std::cmp::Reverse(listing.updated));
        Ok([self.list()?, others].concat())
    }

    pub fn rename(&self, id: &str, title: &str) -> Result<(), SessionError> {
        let folder = self.folder.join(id);
        let mut about =
            About::load(&folder, &self.project).ok_or_else(|| SessionError::Unknown(id.into()))?;
        about.title = excerpt(title, 80);
        about
            .store(&folder)
            .map_err(|error| SessionError::Io(folder, error))
    }

    /// This fails while the session is open anywhere.
    pub fn delete(&self, id: &str) -> Result<(), SessionError> {
        let id = self.find(Some(id))?;
        let _lock = self.lock(&id)?;
        let folder = self.folder.join(id);
        disk::remove_folder(&folder).map_err(|error| SessionError::Io(folder, error))
    }

    /// The text of each prompt in a session, on any branch.
    pub fn prompts_of(&self, id: &str) -> Vec<String> {
        let folder = self.folder.join(id);
        let names = record::names(&folder, |_| {}).unwrap_or_default();
        let messages = names
            .iter()
            .filter_map(|name| record::read(&folder.join(name.to_string())).ok());
        messages
            .filter_map(|message| Some(message.prompt()?.text.clone()))
            .collect()
    }

    /// The messages of a session that may be in use elsewhere.
    pub fn messages_of(&self, id: &str) -> FullHistory {
        let folder = self.folder.join(id);
        let names = record::names(&folder, |_| {}).unwrap_or_default();
        FullHistory::read(&folder, &names).unwrap_or_default().0
    }

    pub fn count_messages(&self, id: &str) -> usize {
        record::names(&self.folder.join(id), |_| {}).map_or(0, |names| names.len())
    }

    /// The whole id of the session that [`Self::open`] would open.
    pub fn find(&self, given: Option<&str>) -> Result<String, SessionError> {
        let mut ids = newest_first(&self.folder)?.into_iter().map(|(_, id)| id);
        let Some(given) = given else {
            return ids
                .find(|id| self.count_messages(id) > 0)
                .ok_or(SessionError::NoneYet);
        };
        let mut fitting = ids.filter(|id| id.starts_with(given) || id.ends_with(given));
        match (fitting.next(), fitting.next()) {
            (Some(id), None) => Ok(id),
            (None, _) => Err(SessionError::Unknown(excerpt(given, 60))),
            (Some(_), Some(_)) => Err(SessionError::Ambiguous(given.into())),
        }
    }

    pub(super) fn lock(&self, id: &str) -> Result<FileLock, SessionError> {
        let folder = self.folder.join(id);
        match FileLock::claim(&folder.join(LOCK_FILE)) {
            Ok(Some(lock)) => Ok(lock),
            Ok(None) if self.signs_of(id).is_up(Sign::Detached) => {
                Err(SessionError::Detached(id.into()))
            }
            Ok(None) => Err(SessionError::InUse(id.into())),
            Err(error) => Err(SessionError::Io(folder, error)),
        }
    }
}

/// `project` is given to a session that does not name its own.
fn list_folder(folder: &Path, project: &Path) -> Result<Vec<Listing>, SessionError> {
    let mut listings = Vec::new();
    for (updated, id) in newest_first(folder)? {
        if let Some(About {
            project,
            title,
            preview,
            ..
        }) = About::load(&folder.join(&id), project)
        {
            listings.push(Listing {
                id,
                title,
                updated,
                project: project.into(),
                preview,
            });
        }
    }
    Ok(listings)
}

/// The ids of the sessions in a folder, each with the time of its newest message.
fn newest_first(folder: &Path) -> Result<Vec<(SystemTime, String)>, SessionError> {
    let dated = |entry: fs::DirEntry| {
        let found = entry
            .path()
            .join(LOCK_FILE)
            .metadata()
            .or_else(|_| entry.metadata())
            .ok()?;
        Some((
            found.modified().ok()?,
            entry.file_name().into_string().ok()?,
        ))
    };
    let mut sessions: Vec<_> = match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().filter_map(dated).collect(),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(SessionError::Io(folder.into(), error)),
    };
    sessions.sort_unstable_by(|a, b| b.cmp(a));
    Ok(sessions)
}
