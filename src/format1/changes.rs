//! Turns format 1's lists of changes into operations.

use serde::Deserialize;

use crate::conversation::{Base, BaseChange, Direction, Operation, Uncovered, UndoRecord};
use crate::tree::{Change, Digest, FileState, Relinking, StoredName};

/// The changes of a call, a step of the stage, an undo or a redo.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OldRecord {
    changes: Vec<OldChange>,
    uncovered: Vec<String>,
}

#[derive(Deserialize)]
struct OldChange {
    path: StoredName,
    before: OldState,
    after: OldState,
    #[serde(default)]
    by_command: bool,
    folder_mode_before: Option<u32>,
    folder_mode_after: Option<u32>,
    moved_from: Option<StoredName>,
    /// The twin before, and the twin after.
    relinking: Option<[Option<StoredName>; 2]>,
    #[serde(default)]
    place: Place,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldState {
    Absent,
    Folder,
    Link(StoredName),
    File { digest: Digest, mode: u32 },
}

/// Where a change was made.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Place {
    #[default]
    Project,
    Stage,
    /// It was made in the stage, between a version that conflicted and the user's own.
    Conflict,
    /// It was made in the project, by an apply or by the undo or redo of one.
    Applied,
}

impl OldRecord {
    /// `direction` is `Redo` for everything but an undo. Each run of changes in one place becomes
    /// one operation.
    pub fn upgrade(self, direction: Direction) -> UndoRecord {
        let mut operations: Vec<Operation> = Vec::new();
        let mut last_place = None;
        for old in self.changes {
            let place = old.place;
            if last_place.replace(place) != Some(place) {
                operations.push(Operation::default());
            }
            if let Some(operation) = operations.last_mut() {
                add(old.upgrade(), place, direction, operation);
            }
        }
        UndoRecord {
            operations,
            uncovered: self
                .uncovered
                .into_iter()
                .map(Uncovered::Described)
                .collect(),
        }
    }
}

/// No file has this content and no store keeps it, so whatever stands on it is a conflict.
pub fn unknown_version() -> FileState {
    FileState::File {
        digest: Digest::of("a version that format 1 did not know"),
        mode: 0o644,
    }
}

fn add(change: Change, place: Place, direction: Direction, operation: &mut Operation) {
    let (before, after) = (change.before.clone(), change.after.clone());
    // Format 1 did not store the base of a conflict, so that comes back as unknown.
    let versions = match (place, direction) {
        (Place::Project | Place::Stage, _) => None,
        (Place::Applied, _) => Some((before, after)),
        (Place::Conflict, Direction::Redo) => Some((unknown_version(), after)),
        (Place::Conflict, Direction::Undo) => Some((before, unknown_version())),
    };
    if let Some((before, after)) = versions {
        let base = |version| Base {
            version,
            is_written_by_tool: true,
            ..Base::default()
        };
        operation.stage.bases.push(BaseChange {
            path: change.path.clone(),
            before: base(before),
            after: base(after),
        });
    }
    match place {
        Place::Project | Place::Applied => operation.project.push(change),
        Place::Stage | Place::Conflict => operation.stage.files.push(change),
    }
}

impl OldChange {
    fn upgrade(self) -> Change {
        Change {
            path: self.path.into_path(),
            before: self.before.upgrade(self.folder_mode_before),
            after: self.after.upgrade(self.folder_mode_after),
            by_command: self.by_command,
            may_be_users: false,
            was_only_staged: false,
            is_same_file: false,
            area: Default::default(),
            role: Default::default(),
            moved_from: self.moved_from.map(StoredName::into_path),
            relinking: self.relinking.map(|[before, after]| Relinking {
                twin_before: before.map(StoredName::into_path),
                twin_after: after.map(StoredName::into_path),
            }),
        }
    }
}

impl OldState {
    fn upgrade(self, folder_mode: Option<u32>) -> FileState {
        match self {
            Self::Absent => FileState::Absent,
            Self::Folder => FileState::Folder { mode: folder_mode },
            Self::Link(target) => FileState::Link(target.into_path().into()),
            Self::File { digest, mode } => FileState::File { digest, mode },
        }
    }
}
