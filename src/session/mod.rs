//! Stored conversations. A session is a folder, and a message is one file that is written once.

mod archive;
mod catalog;
mod prompts;
mod record;

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use archive::Archive;
pub use archive::Recalled;
pub use catalog::{Listing, SessionStore};
pub use prompts::PromptHistory;
use record::{Name, Unreadable};

use crate::conversation::window::Window;
use crate::conversation::{ArchiveSummary, Message, ReadState};
use crate::disk::{self, FileLock};
use crate::text::cause;

/// Its time is that of the newest message.
const LOCK: &str = "lock";

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error("this project has no session yet; start one without --continue")]
    NoneYet,
    #[error("no session of this project is named \"{0}\"; `redraft sessions` lists them")]
    Unknown(String),
    #[error("\"{0}\" fits several sessions; give more of the id")]
    Ambiguous(String),
    #[error("session {0} is open in another redraft; close that one, or start a new session")]
    InUse(String),
    #[error("session {0} was stored by a newer redraft (format {1}) and is left as it is; upgrade to open it")]
    Newer(String, u64),
    #[error("{} cannot be used: {}", .0.display(), cause(.1))]
    Io(PathBuf, io::Error),
}

#[derive(Debug)]
pub struct Session {
    id: String,
    folder: PathBuf,
    project: PathBuf,
    /// Taken with the first message, so that opening redraft and leaving stores nothing.
    ownership: Option<FileLock>,
    archive: Archive,
    /// Those after the shelved ones.
    messages: Vec<Arc<Message>>,
    /// The number of each message's file.
    numbers: Vec<u64>,
    highest: u64,
    read_state: Arc<ReadState>,
    unsaved: VecDeque<(Name, Vec<u8>)>,
}

/// A stored session that is ours to write, but not loaded yet, so that nothing can be added to it.
#[derive(Debug)]
pub struct Claimed {
    session: Session,
    branch: Vec<Name>,
}

impl Claimed {
    /// The last screenful, if loading all would keep the user waiting for it.
    pub fn end_if_long(&self) -> Option<Vec<Arc<Message>>> {
        const LONG: usize = 500;
        let read = |name: &Name| record::read(&self.session.folder.join(name.to_string())).ok().map(Arc::new);
        // What a newer redraft added is at the end, and has to stop the start: so then all is loaded at once.
        (self.branch.len() > LONG).then(|| self.branch[self.branch.len() - LONG / 5..].iter().map(read).collect())?
    }

    /// With a warning for each file that had to be skipped.
    pub fn load(self) -> Result<(Session, Vec<String>), SessionError> {
        let (mut session, mut warnings) = (self.session, Vec::new());
        for name in self.branch {
            let path = session.folder.join(name.to_string());
            match record::read(&path) {
                Ok(message) => session.remember(name.number, Arc::new(message)),
                Err(Unreadable::Newer(version)) => return Err(SessionError::Newer(session.id, version)),
                Err(Unreadable::Damaged(why)) => warnings
                    .push(format!("a damaged message was skipped and left as it is: {} ({why})", path.display())),
            }
        }
        session.read_state = Arc::new(ReadState::of(&session.messages));
        Ok((session, warnings))
    }
}

impl Session {
    fn at(folder: PathBuf, project: PathBuf) -> Self {
        let id = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self {
            id,
            folder,
            project,
            ownership: None,
            archive: Archive::default(),
            messages: Vec::new(),
            numbers: Vec::new(),
            highest: 0,
            read_state: Arc::default(),
            unsaved: VecDeque::new(),
        }
    }

    /// One that is never stored.
    pub fn unkept() -> Self {
        Self::at(PathBuf::new(), PathBuf::new())
    }

    fn claim(mut self) -> Result<Claimed, SessionError> {
        let failed = |error| SessionError::Io(self.folder.clone(), error);
        let claimed = FileLock::claim(&self.folder.join(LOCK)).map_err(failed)?;
        self.ownership = Some(claimed.ok_or_else(|| SessionError::InUse(self.id.clone()))?);
        let names = record::names(&self.folder, disk::remove_if_temporary).map_err(failed)?;
        self.highest = names.last().map_or(0, |name| name.number);
        Ok(Claimed { branch: record::newest_branch(&names), session: self })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The last messages: at least those that the model is sent.
    pub fn recent(&self) -> &[Arc<Message>] {
        &self.messages
    }

    /// Of the messages before the recent ones.
    pub fn earlier(&self) -> &ArchiveSummary {
        &self.archive.summary
    }

    pub fn recall(&self) -> Recalled {
        let mut all = self.archive.read(&self.folder);
        all.numbers.extend_from_slice(&self.numbers);
        all.messages.extend_from_slice(&self.messages);
        all
    }

    /// Lets go of what a compaction has replaced, provided that it is on disk. Indices into [`Self::recent`] shift.
    pub fn archive_compacted(&mut self) {
        let count = Window::start(&self.messages);
        if count > 0 && self.unsaved.is_empty() && !self.id.is_empty() {
            self.archive.add(&self.numbers[..count], &self.messages[..count]);
            (self.numbers, self.messages) = (self.numbers.split_off(count), self.messages.split_off(count));
        }
    }

    pub fn read_state(&self) -> &Arc<ReadState> {
        &self.read_state
    }

    /// Adds a message to the conversation. It is on disk once [`Self::save`] has succeeded.
    pub fn push(&mut self, message: Arc<Message>) {
        self.highest = self.highest.saturating_add(1);
        let name = Name { number: self.highest, parent: self.numbers.last().copied().unwrap_or(0) };
        self.unsaved.extend((!self.id.is_empty()).then(|| (name, record::encode(&message))));
        Arc::make_mut(&mut self.read_state).follow(&message);
        self.remember(name.number, message);
    }

    pub fn push_only_if_saved(&mut self, message: Message) -> Result<(), String> {
        let read_state = Arc::clone(&self.read_state);
        self.push(Arc::new(message));
        self.save().inspect_err(|_| {
            self.unsaved.pop_back();
            self.numbers.pop();
            self.messages.pop();
            self.read_state = read_state;
        })
    }

    /// The next message starts a branch after the first `kept`. The rest stay on disk.
    pub fn rewind(&mut self, Recalled { messages, numbers, .. }: Recalled, kept: usize) {
        (self.archive, self.messages, self.numbers) = (Archive::default(), messages, numbers);
        self.messages.truncate(kept);
        self.numbers.truncate(kept);
        self.read_state = Arc::new(ReadState::of(&self.messages));
    }

    /// Stores, in order, every message that is not on disk yet. What fails stays queued.
    pub fn save(&mut self) -> Result<(), String> {
        self.store_unsaved().map_err(|error| format!("{} cannot be written: {}", self.folder.display(), cause(&error)))
    }

    fn store_unsaved(&mut self) -> io::Result<()> {
        while let Some((name, bytes)) = self.unsaved.front() {
            disk::make_private_folder(&self.folder)?;
            if self.ownership.is_none() {
                self.ownership = Some(FileLock::claim(&self.folder.join(LOCK))?.ok_or(io::ErrorKind::ResourceBusy)?);
            }
            disk::store(&self.folder.join(name.to_string()), bytes)?;
            self.ownership.iter().for_each(FileLock::touch);
            if let Some(first) =
                self.messages.iter().find_map(|message| catalog::prompt(message)).filter(|_| name.number <= 2)
            {
                catalog::describe(&self.folder, &self.project, first);
            }
            self.unsaved.pop_front();
        }
        Ok(())
    }

    fn remember(&mut self, number: u64, message: Arc<Message>) {
        self.messages.push(message);
        self.numbers.push(number);
    }
}
