//! Remembers what a view was given of the project, so that a scan tells who has changed a path.
//!
//! An index that is out of date costs time and no work, since contents are then compared. These
//! types are part of the stored format.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::error::StageError;
use crate::disk;
use crate::files::Fingerprint;
use crate::tree::path_map;
use crate::workspace::Class;

/// The paths of a snapshot or of a view, from the top.
#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    #[serde(with = "path_map")]
    pub paths: HashMap<PathBuf, Given>,
    /// Each git folder, with the refs that the project had in it.
    #[serde(with = "path_map")]
    pub refs: BTreeMap<PathBuf, BTreeMap<String, String>>,
}

/// One path that the view has from the project.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(from = "StoredGiven", into = "StoredGiven")]
pub struct Given {
    pub origin: Origin,
    pub class: Class,
    pub in_project: Fingerprint,
    /// This is unknown where the view has no file of its own.
    pub in_view: Fingerprint,
    /// The room that the view's own file takes, which is not charged to the stage.
    pub bytes: u64,
}

/// Where a view has a path from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Snapshot,
    /// It is a folder of the snapshot through which an overlay shows the project's.
    OpenFolder,
    /// It was copied from the project, and no other copy is kept.
    Copied,
    /// An overlay shows the project's own.
    Live,
}

/// An index has a row for every file, so it is stored without the names of the fields.
type StoredGiven = (Origin, Class, Fingerprint, Fingerprint, u64);

impl From<StoredGiven> for Given {
    fn from((origin, class, in_project, in_view, bytes): StoredGiven) -> Self {
        Self {
            origin,
            class,
            in_project,
            in_view,
            bytes,
        }
    }
}

impl From<Given> for StoredGiven {
    fn from(given: Given) -> Self {
        (
            given.origin,
            given.class,
            given.in_project,
            given.in_view,
            given.bytes,
        )
    }
}

impl Given {
    pub fn new(origin: Origin, class: Class, in_project: Fingerprint) -> Self {
        Self {
            origin,
            class,
            in_project,
            in_view: Fingerprint::default(),
            bytes: 0,
        }
    }

    pub fn is_in_snapshot(&self) -> bool {
        matches!(self.origin, Origin::Snapshot | Origin::OpenFolder)
    }
}

impl Index {
    /// Returns `None` for one that is missing or damaged.
    pub fn load(file: &Path) -> Option<Self> {
        serde_json::from_slice(&disk::load(file).ok()?).ok()
    }

    pub fn store(&self, file: &Path) -> Result<(), StageError> {
        let bytes = serde_json::to_vec(self).map_err(io::Error::from);
        bytes
            .and_then(|bytes| disk::store(file, &bytes))
            .map_err(StageError::at(file))
    }
}
