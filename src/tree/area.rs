//! Defines the places for which undo has its own rules. This type is part of the stored format.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// Where a path lies that a command has changed. Undo has other rules for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Area {
    /// It is a file that people work on, whether git ignores it or not.
    #[default]
    Source,
    /// It lies this far below a folder of build output, packages or caches.
    Built { depth: usize },
    /// It lies this far below a git folder.
    Git { depth: usize },
    /// It is something else outside the project.
    Outside,
}

impl Area {
    pub fn is_source(&self) -> bool {
        *self == Self::Source
    }

    /// Whether people keep the files here, and no build or git does.
    pub fn is_kept_by_hand(self) -> bool {
        matches!(self, Self::Source | Self::Outside)
    }

    /// The folder that is shown in the place of such a path, and that goes back as one.
    pub fn folder(self, path: &Path) -> Option<&Path> {
        match self {
            Self::Built { depth } | Self::Git { depth } => path.ancestors().nth(depth),
            Self::Source | Self::Outside => None,
        }
    }
}
