//! Defines what a stage remembers beside its files. These types are part of the stored format.

use std::collections::{BTreeMap, HashSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::backing::Backing;
use super::path_map;
use crate::conversation::{Base, Caution};
use crate::disk;
use crate::effect::{MAX_COMPARED_BYTES, find_renames};
use crate::store::Pins;
use crate::tree::{Digest, FileState};

const COMMANDS_KEPT: usize = 20;

/// The record of one stage. All paths start at the project's folder.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub version: u64,
    pub backing: Backing,
    #[serde(with = "path_map")]
    pub entries: BTreeMap<PathBuf, Entry>,
    /// The view has shown all that the user saved before this moment.
    pub synced_at: SystemTime,
    /// The view has shown all that the user saved inside ignored folders before this moment.
    pub fully_synced_at: SystemTime,
    /// The last sync at which no command or job was running. One that runs now began after it.
    pub idle_at: Option<SystemTime>,
    pub evidence: Evidence,
    /// A review has been shown since the last turn began.
    pub is_review_shown: bool,
    /// The entries say what an earlier review showed.
    pub has_earlier_review: bool,
}

/// One path that has been touched in the stage. It stays here when it no longer differs, because
/// the view then still has a file of its own, which has to follow the user's saves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The project's version that `staged` was made from. It is unknown if the user saved the file
    /// while a command changed it.
    pub base: Option<FileState>,
    pub staged: FileState,
    /// What the earlier review showed, if it had this path.
    pub reviewed: Option<FileState>,
    /// Whether a file tool has written it.
    pub is_written: bool,
    pub cautions: Vec<Caution>,
    /// When the user's newest save reached the view.
    pub saved_at: Option<SystemTime>,
    /// A version from a program that may have read the file before that save, and so may have
    /// written over it.
    pub suspect_version: Option<FileState>,
    /// Why the view's file cannot be taken, if it cannot.
    pub problem: Option<String>,
    /// An undo has set `staged`, and the view may not show that yet. The next sync writes it there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ahead_of_view: bool,
}

/// What a review says of the work, beside its changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The newest command is the last.
    pub commands: Vec<RanCommand>,
    pub has_changed_since_command: bool,
    /// The commit that the view had checked out at the last sync.
    pub head: Option<String>,
    pub has_own_commit: bool,
}

/// A command that has run in the stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RanCommand {
    pub command: String,
    /// How it ended, such as "exit code 1".
    pub ending: String,
    pub is_success: bool,
    pub last_lines: String,
}

impl Entry {
    pub fn new(base: Option<FileState>, staged: FileState) -> Self {
        Self {
            base,
            staged,
            reviewed: None,
            is_written: false,
            cautions: Vec::new(),
            saved_at: None,
            suspect_version: None,
            problem: None,
            is_ahead_of_view: false,
        }
    }

    pub fn is_change(&self) -> bool {
        self.base.as_ref() != Some(&self.staged)
    }

    /// Notes that the view's file has just changed. `idle_at` is that of the record.
    pub fn note_change(&mut self, idle_at: Option<SystemTime>) {
        let is_saved_since_idle = match (self.saved_at, idle_at) {
            (Some(saved_at), Some(idle_at)) => saved_at > idle_at,
            _ => false,
        };
        if is_saved_since_idle && self.suspect_version.is_none() {
            self.suspect_version = Some(self.staged.clone());
        }
    }

    pub fn as_base(&self) -> Base {
        let mut cautions = self.cautions.clone();
        if self.suspect_version.is_some() && !cautions.contains(&Caution::MayLackSave) {
            cautions.push(Caution::MayLackSave);
        }
        Base {
            version: self.base.clone(),
            cautions,
            is_written_by_tool: self.is_written,
        }
    }

    pub fn clear_cautions(&mut self) {
        self.cautions.clear();
        self.suspect_version = None;
    }

    /// Whether neither side has any content of its own.
    pub fn is_about_folder(&self) -> bool {
        let mut sides = self.base.iter().chain([&self.staged]);
        sides.all(|side| matches!(side, FileState::Absent | FileState::Folder { .. }))
    }
}

impl Evidence {
    pub fn add_command(&mut self, command: RanCommand) {
        if self.commands.len() >= COMMANDS_KEPT {
            self.commands.remove(0);
        }
        self.commands.push(command);
        self.has_changed_since_command = false;
    }
}

impl Record {
    pub fn new(backing: Backing, now: SystemTime) -> Self {
        Self {
            version: disk::FORMAT,
            backing,
            entries: BTreeMap::new(),
            synced_at: now,
            fully_synced_at: now,
            idle_at: Some(now),
            evidence: Evidence::default(),
            is_review_shown: false,
            has_earlier_review: false,
        }
    }

    pub fn changes(&self) -> impl Iterator<Item = (&PathBuf, &Entry)> {
        self.entries
            .iter()
            .filter(|(_, entry)| entry.is_change() && entry.problem.is_none())
    }

    /// A folder that comes or goes with the changes inside it has no row of its own in a review.
    pub fn is_implied(&self, path: &Path, entry: &Entry) -> bool {
        let stays_a_folder =
            entry.staged.is_folder() && entry.base.as_ref().is_some_and(FileState::is_folder);
        let later = self
            .entries
            .range::<Path, _>((Bound::Excluded(path), Bound::Unbounded));
        let mut inside = later.take_while(|(other, _)| other.starts_with(path));
        entry.is_about_folder() && !stays_a_folder && inside.any(|(_, other)| other.is_change())
    }

    /// The number of rows in a review. `is_current` tells whether the project still has a base,
    /// since a deletion that conflicts is no part of a rename.
    pub fn count_files(
        &self,
        pins: &Pins,
        mut is_current: impl FnMut(&Path, &FileState) -> bool,
    ) -> usize {
        let mut deleted = Vec::new();
        let mut created = Vec::new();
        let mut rows = 0;
        for (path, entry) in self.changes() {
            rows += usize::from(!self.is_implied(path, entry));
            match (&entry.base, &entry.staged) {
                (Some(base), FileState::Absent) if is_current(path, base) => {
                    deleted.extend(base.digest())
                }
                (Some(FileState::Absent), staged) => created.extend(staged.digest()),
                _ => {}
            }
        }
        rows - count_renames(&deleted, &created, pins)
    }

    /// The contents that have to be kept.
    pub fn needed_contents(&self) -> HashSet<&Digest> {
        let mut needed = HashSet::new();
        for entry in self.entries.values() {
            if entry.is_change() || entry.is_ahead_of_view {
                needed.extend(entry.base.as_ref().and_then(FileState::digest));
                needed.extend(entry.staged.digest());
            }
            needed.extend(entry.reviewed.as_ref().and_then(FileState::digest));
        }
        needed
    }

    /// Lets the next review compare with the one that was shown before this turn, if one was.
    pub fn begin_turn(&mut self) {
        if std::mem::take(&mut self.is_review_shown) {
            self.has_earlier_review = true;
            for entry in self.entries.values_mut() {
                entry.reviewed = entry.is_change().then(|| entry.staged.clone());
            }
        }
    }
}

/// How many of the deleted files a review shows as renamed to one of the created ones.
fn count_renames(deleted: &[&Digest], created: &[&Digest], pins: &Pins) -> usize {
    if deleted.is_empty() || created.is_empty() {
        return 0;
    }
    // A large file is paired only with an equal one, and its digest will do for that.
    let read = |digest: &&Digest| {
        pins.bytes(digest, MAX_COMPARED_BYTES)
            .unwrap_or_else(|| digest.short().into())
    };
    let deleted: Vec<Vec<u8>> = deleted.iter().map(read).collect();
    let created: Vec<Vec<u8>> = created.iter().map(read).collect();
    let deleted: Vec<&[u8]> = deleted.iter().map(Vec::as_slice).collect();
    let created: Vec<&[u8]> = created.iter().map(Vec::as_slice).collect();
    find_renames(&deleted, &created).len()
}
