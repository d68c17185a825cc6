//! Holds the messages of one conversation, in memory and on their way to disk.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::about::About;
use super::archive::{Archive, FullHistory};
use super::error::{SaveError, SessionError};
use super::record;
use super::signs::Signs;
use super::writer::Writer;
use crate::conversation::window::Window;
use crate::conversation::{ArchiveSummary, Message, ReadState, StageId};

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
    stage: StageId,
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
        stage: StageId,
    ) -> Self {
        Self {
            folder,
            writer: Some(Arc::new(Mutex::new(writer))),
            stage,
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

    /// The stage that this branch of the conversation works in.
    pub fn stage(&self) -> StageId {
        self.stage
    }

    /// The number of this branch's last message, or 0 if it has none.
    pub fn newest_number(&self) -> u64 {
        self.numbers.last().copied().unwrap_or(0)
    }

    pub fn signs(&self) -> Signs {
        Signs::in_folder(&self.folder)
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
        let parent = self.newest_number();
        let number = match &self.writer {
            Some(writer) => crate::lock(writer).enqueue(parent, self.stage, &message),
            None => parent + 1,
        };
        Arc::make_mut(&mut self.read_state).follow(&message);
        self.numbers.push(number);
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

    /// Returns a branch that goes on beside this one, with a stage that comes after `known`.
    pub fn fork(&self, known: StageId) -> Self {
        let writer = self.writer.as_ref();
        Self {
            stage: writer.map_or(known, |writer| crate::lock(writer).new_stage(known)),
            ..self.clone()
        }
    }

    /// Reads the branch of another stage, which was forked at the message `start`. All messages have to
    /// be saved. It comes with a warning for each file that had to be skipped. This blocks.
    pub fn branch_of(
        &self,
        stage: StageId,
        start: u64,
    ) -> Result<(Self, Vec<String>), SessionError> {
        let names = record::names(&self.folder, |_| {});
        let mut names = names.map_err(|error| SessionError::Io(self.folder.clone(), error))?;
        let newest = names.iter().rfind(|name| name.stage == stage);
        let end = newest.map_or(start, |name| name.number);
        names.retain(|name| name.number <= end);
        let (history, warnings) = FullHistory::read(&self.folder, &names)?;
        let branch = Self {
            folder: self.folder.clone(),
            writer: self.writer.clone(),
            stage,
            ..Self::holding(history)
        };
        Ok((branch, warnings))
    }

    /// The time from one stored message to another. This blocks.
    pub fn time_between(&self, first: u64, last: u64) -> Option<Duration> {
        let names = record::names(&self.folder, |_| {}).ok()?;
        let stored_at = |number| {
            let name = names.iter().find(|name| name.number == number)?;
            self.folder
                .join(name.to_string())
                .metadata()
                .ok()?
                .modified()
                .ok()
        };
        stored_at(last)?.duration_since(stored_at(first)?).ok()
    }

    /// Returns this session with only the first `kept` messages, after which the next starts a
    /// branch. The rest stay on disk.
    pub fn rewound(self, mut history: FullHistory, kept: usize) -> Self {
        history.messages.truncate(kept);
        history.numbers.truncate(kept);
        Self {
            folder: self.folder,
            writer: self.writer,
            stage: self.stage,
            ..Self::holding(history)
        }
    }
}
