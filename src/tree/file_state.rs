//! Defines what was at a path, without its content.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use super::digest::Digest;

/// What was at a path. A file's bytes are in the blob store under their digest, unless that had no
/// room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileState {
    #[default]
    Absent,
    /// A folder whose mode is not known stands for any folder.
    Folder {
        mode: Option<u32>,
    },
    Link(OsString),
    File {
        digest: Digest,
        mode: u32,
    },
    /// A folder or a very large file that counts as one whole, such as an installed package.
    Bulk(Digest),
}

impl FileState {
    /// The digest of the content, if this is a file.
    pub fn digest(&self) -> Option<&Digest> {
        match self {
            Self::File { digest, .. } => Some(digest),
            _ => None,
        }
    }

    pub fn is_bulk(&self) -> bool {
        matches!(self, Self::Bulk(_))
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    /// Whether the two differ in nothing but their modes.
    pub fn has_same_content(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Folder { .. }, Self::Folder { .. }) => true,
            (Self::File { digest: ours, .. }, Self::File { digest: theirs, .. }) => ours == theirs,
            _ => self == other,
        }
    }
}
