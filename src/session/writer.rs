//! Writes a session's messages to its folder, in order. What cannot be written waits for the next
//! attempt.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;

use super::about::About;
use super::error::SaveError;
use super::record::{self, Name};
use crate::conversation::{Message, StageId};
use crate::disk::{self, FileLock};

/// The one writer of a session holds a lock on this file. The file's time is that of the newest
/// message.
pub const LOCK_FILE: &str = "lock";

/// The one writer of a stored session. Attempts that run side by side share it.
pub struct Writer {
    folder: PathBuf,
    project: PathBuf,
    /// A new session takes its lock with its first message, so that opening redraft and leaving
    /// stores nothing.
    lock: Option<FileLock>,
    queue: VecDeque<Queued>,
    /// The highest number in the folder or the queue, on any branch.
    highest_number: u64,
    highest_stage: StageId,
}

/// A message that is not on disk yet.
struct Queued {
    name: Name,
    bytes: Vec<u8>,
    /// A session's first prompt gives it its title.
    about: Option<About>,
}

impl Writer {
    pub fn new(folder: PathBuf, project: PathBuf, lock: Option<FileLock>, stored: &[Name]) -> Self {
        Self {
            folder,
            project,
            lock,
            queue: VecDeque::new(),
            highest_number: stored.last().map_or(0, |name| name.number),
            highest_stage: stored
                .iter()
                .map(|name| name.stage)
                .max()
                .unwrap_or_default(),
        }
    }

    /// Returns a stage that no message names, and that comes after `known` too.
    pub fn new_stage(&mut self, known: StageId) -> StageId {
        self.highest_stage = StageId(self.highest_stage.max(known).0.saturating_add(1));
        self.highest_stage
    }

    /// Returns the message's number.
    pub fn enqueue(&mut self, parent: u64, stage: StageId, message: &Message) -> u64 {
        self.highest_number = self.highest_number.saturating_add(1);
        let name = Name {
            number: self.highest_number,
            parent,
            stage,
        };
        let about = match message.prompt() {
            // A note on the mode may come before the first prompt.
            Some(prompt) if name.number <= 2 => Some(About::new(&self.project, &prompt.text)),
            _ => None,
        };
        self.queue.push_back(Queued {
            name,
            bytes: record::encode(message),
            about,
        });
        name.number
    }

    pub fn forget_newest(&mut self) {
        self.queue.pop_back();
    }

    pub fn is_saved(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn save(&mut self) -> Result<(), SaveError> {
        self.write_queue().map_err(|source| SaveError {
            folder: self.folder.clone(),
            source,
        })
    }

    fn write_queue(&mut self) -> io::Result<()> {
        while let Some(message) = self.queue.front() {
            disk::make_private_folder(&self.folder)?;
            let lock = match &self.lock {
                Some(lock) => lock,
                None => self.lock.insert(
                    FileLock::claim(&self.folder.join(LOCK_FILE))?
                        .ok_or(io::ErrorKind::ResourceBusy)?,
                ),
            };
            disk::store(&self.folder.join(message.name.to_string()), &message.bytes)?;
            lock.touch();
            if let Some(about) = &message.about {
                about.store_if_missing(&self.folder);
            }
            self.queue.pop_front();
        }
        Ok(())
    }
}
