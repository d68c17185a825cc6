//! Writes a session's messages to its folder, in order. What cannot be written waits for the next
//! attempt.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;

use super::about::About;
use super::error::SaveError;
use super::record::{self, Name};
use crate::conversation::Message;
use crate::disk::{self, FileLock};

/// The one writer of a session holds a lock on this file. The file's time is that of the newest
/// message.
pub const LOCK_FILE: &str = "lock";

/// The one writer of a stored session.
pub struct Writer {
    folder: PathBuf,
    project: PathBuf,
    /// A new session takes its lock with its first message, so that opening redraft and leaving
    /// stores nothing.
    lock: Option<FileLock>,
    queue: VecDeque<Queued>,
}

/// A message that is not on disk yet.
struct Queued {
    name: Name,
    bytes: Vec<u8>,
    /// A session's first prompt gives it its title.
    about: Option<About>,
}

impl Writer {
    pub fn new(folder: PathBuf, project: PathBuf, lock: Option<FileLock>) -> Self {
        Self {
            folder,
            project,
            lock,
            queue: VecDeque::new(),
        }
    }

    pub fn enqueue(&mut self, name: Name, message: &Message) {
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
