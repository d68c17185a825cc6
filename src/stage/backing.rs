//! Defines what the two kinds of stage have to do for a sync.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::error::StageError;
use crate::disk;
use crate::files::FileStamp;
use crate::workspace::{View, Workspace};

/// How a stage gets its view, with what that kind has to remember.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Backing {
    Overlay {
        /// The folders that the stage had deleted or replaced, at the last sync.
        hidden_folders: BTreeSet<OsString>,
    },
    Copy {
        #[serde(with = "super::path_map")]
        copied: BTreeMap<PathBuf, Copied>,
        /// What the first copy took does not count against the quota.
        first_bytes: u64,
    },
}

/// The fingerprints of a path in the project and in the copy, from when it was copied.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Copied {
    pub project: u64,
    pub copy: u64,
}

/// What the view had at a path, before that was touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It had what the project has now.
    Project,
    /// The user has made the path in a folder that the stage had deleted.
    Nothing,
    /// The user has saved the path in the meantime.
    Unknown,
}

/// What it takes to compare the stage with the project once.
pub struct Comparison<'a> {
    pub project: &'a Workspace,
    pub view: &'a View,
    /// The folder with the stage's own files.
    pub files: &'a Path,
    /// The record follows these paths, so they are not copied.
    pub is_recorded: &'a dyn Fn(&Path) -> bool,
    pub synced_at: SystemTime,
    /// With a time here, what was saved inside ignored folders since then is followed too.
    pub fully_synced_at: Option<SystemTime>,
}

impl Comparison<'_> {
    /// Gives the view the project's version of a path. Returns false if there is none to be read,
    /// or if the stage has put something else in the way.
    pub fn copy_in(&self, path: &Path) -> Result<bool, StageError> {
        use std::io::ErrorKind::{
            AlreadyExists, IsADirectory, NotADirectory, NotFound, PermissionDenied,
        };
        let to = self.view.root().join(path);
        match disk::copy_entry(&self.project.root().join(path), &to) {
            Ok(()) => Ok(true),
            Err(error)
                if matches!(
                    error.kind(),
                    NotFound | PermissionDenied | NotADirectory | IsADirectory | AlreadyExists
                ) =>
            {
                Ok(false)
            }
            Err(error) => Err(StageError::Io(to, error)),
        }
    }

    /// An ignored file has no base to merge from, so the user's save replaces the stage's version.
    pub fn copy_in_if_saved(&self, path: &Path, since: SystemTime) -> Result<(), StageError> {
        let stamp = FileStamp::at(&self.project.root().join(path));
        if stamp.is_some_and(|stamp| is_saved_since(&stamp, since)) && !(self.is_recorded)(path) {
            self.copy_in(path)?;
        }
        Ok(())
    }
}

pub fn is_saved_since(stamp: &FileStamp, time: SystemTime) -> bool {
    stamp
        .changed
        .max(stamp.created)
        .is_some_and(|changed| changed > time)
}
