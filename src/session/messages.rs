//! Holds the messages of one conversation, in memory and on their way to disk.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::about::About;
use super::archive::{Archive, FullHistory};
use super::error::SaveError;
use super::record::Name;
use super::writer::Writer;
use crate::conversation::window::Window;
use crate::conversation::{ArchiveSummary, Message, ReadState};

/// One conversation. What a compaction has replaced stays on disk, and the rest is here.
#[derive(Clone, Default)]
pub struct Session {
    folder: PathBuf,
    /// A session that is never stored has no writer.
    writer: Option<Arc<Mutex<Writer>>>,
    archive: Archive,
    archive_summary: ArchiveSummary,
    /// The messages after the archived ones.
    recent: Vec<Arc<Message>>,
    /// The number of each recent message's file.
    numbers: Vec<u64>,
    /// The highest number in the folder, on any branch.
    highest_number: u64,
    read_state: Arc<ReadState>,
}

impl Session {
    /// Makes an empty session that is never stored.
    pub fn in_memory() -> Self {
        Self::default()
    }

    pub(super) fn stored(
        folder: PathBuf,
        writer: Writer,
        history: FullHistory,
        highest_number: u64,
    ) -> Self {
        Self {
            folder,
            writer: Some(Arc::new(Mutex::new(writer))),
            highest_number,
            ..Self::holding(history)
        }
    }

    fn holding(history: FullHistory) -> Self {
        let read_state = Arc::new(ReadState::of(&history.messages));
        Self {
            recent: history.messages,
            numbers: history.numbers,
            read_state,
            ..Self::default()
        }
    }

    /// Makes a copy to look at. It is never stored, and knows nothing of what the model has read.
    pub fn snapshot(&self) -> Self {
        Self {
            writer: None,
            read_state: Arc::default(),
            ..self.clone()
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The title in a listing. This reads one small file.
    pub fn title(&self) -> Option<String> {
        let about = About::load(self.folder(), Path::new("")).filter(|_| self.is_stored())?;
        Some(about.title)
    }

    pub fn is_stored(&self) -> bool {
        self.writer.is_some()
    }

    /// The id is the name of the session's folder.
    pub fn id(&self) -> &str {
        self.folder
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
    }

    /// The last messages: at least those that the model is sent.
    pub fn recent(&self) -> &[Arc<Message>] {
        &self.recent
    }

    /// The tools that `find_tools` has found, with the newest last.
    pub fn found_tools(&self) -> Vec<String> {
        let mut found = self.archive_summary().found_tools.clone();
        for outcome in self.recent().iter().filter_map(|message| message.outcome()) {
            outcome.add_found_tools(&mut found);
        }
        found
    }

    /// What is known of the messages before the recent ones.
    pub fn archive_summary(&self) -> &ArchiveSummary {
        &self.archive_summary
    }

    pub fn read_state(&self) -> &Arc<ReadState> {
        &self.read_state
    }

    /// Returns every message, at the cost of reading those that are archived.
    pub async fn full_history(&self) -> FullHistory {
        let mut history = FullHistory::default();
        if !self.archive.is_empty() {
            let archive = self.archive;
            let folder = self.folder.clone();
            history = crate::blocking(move || archive.read(&folder)).await;
        }
        history.numbers.extend_from_slice(&self.numbers);
        history.messages.extend_from_slice(&self.recent);
        history
    }

    /// Lets go of what a compaction has replaced, provided that it is on disk. Indices into
    /// [`Self::recent`] shift.
    pub fn archive_compacted(&mut self) {
        let count = Window::start(&self.recent);
        let is_on_disk = self
            .writer
            .as_ref()
            .is_some_and(|writer| crate::lock(writer).is_saved());
        if count > 0 && is_on_disk {
            self.archive.add(&self.numbers[..count]);
            self.archive_summary.follow(&self.recent[..count]);
            self.numbers = self.numbers.split_off(count);
            self.recent = self.recent.split_off(count);
        }
    }

    /// Adds a message to the conversation. It is on disk once [`Self::save`] has succeeded.
    pub fn push(&mut self, message: Arc<Message>) {
        self.highest_number = self.highest_number.saturating_add(1);
        if let Some(writer) = &self.writer {
            let name = Name {
                number: self.highest_number,
                parent: self.numbers.last().copied().unwrap_or(0),
            };
            crate::lock(writer).enqueue(name, &message);
        }
        Arc::make_mut(&mut self.read_state).follow(&message);
        self.numbers.push(self.highest_number);
        self.recent.push(message);
    }

    /// Adds a message that must not count unless it is on disk.
    pub async fn push_only_if_saved(&mut self, message: Message) -> Result<(), SaveError> {
        let read_state = Arc::clone(&self.read_state);
        self.push(Arc::new(message));
        let saved = self.save().await;
        if let (Err(_), Some(writer)) = (&saved, &self.writer) {
            crate::lock(writer).forget_newest();
            self.numbers.pop();
            self.recent.pop();
            self.read_state = read_state;
        }
        saved
    }

    /// Stores, in order, every message that is not on disk yet. What fails stays queued.
    pub async fn save(&self) -> Result<(), SaveError> {
        match self.writer.clone() {
            Some(writer) if !crate::lock(&writer).is_saved() => {
                crate::blocking(move || crate::lock(&writer).save()).await
            }
            _ => Ok(()),
        }
    }

    /// Returns this session with only the first `kept` messages, after which the next starts a
    /// branch. The rest stay on disk.
    pub fn rewound(self, mut history: FullHistory, kept: usize) -> Self {
        history.messages.truncate(kept);
        history.numbers.truncate(kept);
        Self {
            folder: self.folder,
            writer: self.writer,
            highest_number: self.highest_number,
            ..Self::holding(history)
        }
    }
}
