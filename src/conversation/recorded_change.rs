//! Defines the record of a change to one path, and the form in which messages store it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::file_state::FileState;
use super::stored_name::{StoredName, show_relative};

/// A change that was made to one path. All paths start at the project's folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredChange", into = "StoredChange")]
pub struct RecordedChange {
    pub path: PathBuf,
    pub before: FileState,
    pub after: FileState,
    pub by_command: bool,
    /// Something of which there is no copy was moved here from that path. Both states are then
    /// absent.
    pub moved_from: Option<PathBuf>,
    pub relinking: Option<Relinking>,
    pub place: Place,
}

/// Where a change was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    #[default]
    Project,
    Stage,
    /// It was made in the stage, to a file that conflicted with the user's. An undo has to bring
    /// the conflict back too, or the next apply would replace their work.
    Conflict,
    /// It came to the project from the stage, and an undo puts it back there.
    Applied,
}

impl Place {
    pub fn is_in_stage(self) -> bool {
        matches!(self, Self::Stage | Self::Conflict)
    }

    fn is_project(&self) -> bool {
        *self == Self::Project
    }
}

/// A path has come to name another file, and the old one or the new one has further names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Relinking {
    /// Another name of the old file, if one is known.
    pub twin_before: Option<PathBuf>,
    /// Another name of the new file, if one is known.
    pub twin_after: Option<PathBuf>,
}

impl RecordedChange {
    pub fn new(path: impl Into<PathBuf>, before: FileState, after: FileState) -> Self {
        Self {
            path: path.into(),
            before,
            after,
            by_command: false,
            moved_from: None,
            relinking: None,
            place: Place::Project,
        }
    }

    /// Only commands make such moves.
    pub fn of_move(from: PathBuf, to: PathBuf) -> Self {
        Self {
            moved_from: Some(from),
            by_command: true,
            ..Self::new(to, FileState::Absent, FileState::Absent)
        }
    }

    pub fn shown_path(&self) -> String {
        show_relative(&self.path)
    }

    /// Whether this does exactly the opposite of `other`.
    pub fn reverses(&self, other: &Self) -> bool {
        match &self.moved_from {
            Some(from) => *from == other.path && other.moved_from.as_ref() == Some(&self.path),
            None => {
                self.path == other.path && self.before == other.after && self.after == other.before
            }
        }
    }
}

/// The stored form of a change. Format 1 may lack any field but the first three.
#[derive(Serialize, Deserialize)]
struct StoredChange {
    path: StoredName,
    before: StoredState,
    after: StoredState,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    by_command: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    folder_mode_before: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    folder_mode_after: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    moved_from: Option<StoredName>,
    /// The twin before, and the twin after.
    #[serde(skip_serializing_if = "Option::is_none")]
    relinking: Option<[Option<StoredName>; 2]>,
    #[serde(default, skip_serializing_if = "Place::is_project")]
    place: Place,
}

/// The stored form of a [`FileState`], which has no room for a folder's mode.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredState {
    Absent,
    Folder,
    Link(StoredName),
    File { digest: Digest, mode: u32 },
}

impl StoredState {
    /// Returns a folder's mode beside the state.
    fn split(state: FileState) -> (Self, Option<u32>) {
        match state {
            FileState::Absent => (Self::Absent, None),
            FileState::Folder { mode } => (Self::Folder, mode),
            FileState::Link(target) => (Self::Link(StoredName::new(target)), None),
            FileState::File { digest, mode } => (Self::File { digest, mode }, None),
        }
    }

    fn join(self, folder_mode: Option<u32>) -> FileState {
        match self {
            Self::Absent => FileState::Absent,
            Self::Folder => FileState::Folder { mode: folder_mode },
            Self::Link(target) => FileState::Link(target.into_path().into()),
            Self::File { digest, mode } => FileState::File { digest, mode },
        }
    }
}

impl From<RecordedChange> for StoredChange {
    fn from(change: RecordedChange) -> Self {
        let (before, folder_mode_before) = StoredState::split(change.before);
        let (after, folder_mode_after) = StoredState::split(change.after);
        let twins = change
            .relinking
            .map(|relinking| [relinking.twin_before, relinking.twin_after]);
        Self {
            path: StoredName::of_path(change.path),
            before,
            after,
            by_command: change.by_command,
            place: change.place,
            folder_mode_before,
            folder_mode_after,
            moved_from: change.moved_from.map(StoredName::of_path),
            relinking: twins.map(|twins| twins.map(|twin| twin.map(StoredName::of_path))),
        }
    }
}

impl From<StoredChange> for RecordedChange {
    fn from(stored: StoredChange) -> Self {
        Self {
            path: stored.path.into_path(),
            before: stored.before.join(stored.folder_mode_before),
            after: stored.after.join(stored.folder_mode_after),
            by_command: stored.by_command,
            place: stored.place,
            moved_from: stored.moved_from.map(StoredName::into_path),
            relinking: stored.relinking.map(|[before, after]| Relinking {
                twin_before: before.map(StoredName::into_path),
                twin_after: after.map(StoredName::into_path),
            }),
        }
    }
}
