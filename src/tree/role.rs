//! Defines how a stage treats each of its paths. This type is part of the stored format.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::area::Area;

/// What a staged path is to a review.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Source,
    /// It is a source that was moved to an ignored place.
    Moved,
    /// Git ignores it, and only a command has changed it.
    Ignored,
    /// It lies this far below a dependency folder, whose row it is a part of.
    Dependency { depth: usize },
    /// It lies this far below an ignored folder with so many changes that they share one row.
    InIgnoredFolder { depth: usize },
}

impl Role {
    pub fn is_source(self) -> bool {
        matches!(self, Self::Source | Self::Moved)
    }

    /// The folder whose row a path with this role is a part of.
    pub fn folder(self, path: &Path) -> Option<&Path> {
        self.area().folder(path)
    }

    /// Undo treats a folder that shares one row as it does a build's.
    pub fn area(self) -> Area {
        match self {
            Self::Dependency { depth } | Self::InIgnoredFolder { depth } => Area::Built { depth },
            Self::Source | Self::Moved | Self::Ignored => Area::Source,
        }
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
