//! Defines changes to paths. These types are part of the stored format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::area::Area;
use super::contents::Contents;
use super::file_state::FileState;
use super::merge::merge;
use super::role::Role;
use super::stored_name::{self, show_relative};

/// Changes to one tree, in the order in which they are made. A path may come more than once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delta(pub Vec<Change>);

impl Delta {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Change> {
        self.0.iter()
    }

    pub fn push(&mut self, change: Change) {
        self.0.push(change);
    }

    /// The changes that take these back. They stay one step each, because joining two steps would
    /// lose an edit that someone made between them.
    pub fn invert(&self) -> Self {
        Self(self.iter().rev().map(Change::invert).collect())
    }
}

/// A change to one path. A path starts at the root of the tree, unless it lies outside that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    #[serde(with = "stored_name")]
    pub path: PathBuf,
    pub before: FileState,
    pub after: FileState,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_command: bool,
    /// The user may have made it themselves, while the command ran.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_users: bool,
    /// It was made in a stage, when the project had no part of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_only_staged: bool,
    #[serde(default, skip_serializing_if = "Area::is_source")]
    pub area: Area,
    /// A stage forgets the role of a path that has no change, so undo has to bring that back too.
    #[serde(default, skip_serializing_if = "Role::is_default")]
    pub role: Role,
    /// Nothing changes but how the file is known: a file tool reads what commands leave unread.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_same_file: bool,
    /// Something of which there is no copy is moved here from that path. Both states are then
    /// absent.
    #[serde(
        default,
        with = "stored_name::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub moved_from: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relinking: Option<Relinking>,
}

/// A path has come to name another file, and the old one or the new one has further names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relinking {
    /// Another name of the old file, if one is known.
    #[serde(with = "stored_name::optional")]
    pub twin_before: Option<PathBuf>,
    /// Another name of the new file, if one is known.
    #[serde(with = "stored_name::optional")]
    pub twin_after: Option<PathBuf>,
}

impl Change {
    pub fn new(path: impl Into<PathBuf>, before: FileState, after: FileState) -> Self {
        Self {
            path: path.into(),
            before,
            after,
            by_command: false,
            may_be_users: false,
            was_only_staged: false,
            area: Area::Source,
            role: Role::Source,
            is_same_file: false,
            moved_from: None,
            relinking: None,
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

    pub fn invert(&self) -> Self {
        if let Some(from) = &self.moved_from {
            return Self {
                may_be_users: self.may_be_users,
                ..Self::of_move(self.path.clone(), from.clone())
            };
        }
        Self {
            by_command: self.by_command,
            may_be_users: self.may_be_users,
            was_only_staged: self.was_only_staged,
            area: self.area,
            role: self.role,
            is_same_file: self.is_same_file,
            relinking: self.relinking.clone().map(|relinking| Relinking {
                twin_before: relinking.twin_after,
                twin_after: relinking.twin_before,
            }),
            ..Self::new(&self.path, self.after.clone(), self.before.clone())
        }
    }

    /// Whether this version of the path has the change already, or a part of it.
    pub fn is_partly_in(&self, version: &FileState, contents: &mut Contents<'_>) -> bool {
        // To make the change and take it out again gives the same version, unless they overlap.
        merge(&self.before, version, &self.after, contents)
            .and_then(|changed| merge(&self.after, &changed, &self.before, contents))
            .is_ok_and(|without| without != *version && !version.is_folder())
    }

    /// Whether this does exactly the opposite of `other`.
    pub fn reverses(&self, other: &Self) -> bool {
        let back = other.invert();
        (&self.path, &self.moved_from, &self.before, &self.after)
            == (&back.path, &back.moved_from, &back.before, &back.after)
    }
}
