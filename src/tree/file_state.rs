//! Defines what was at a path, without its content.

use std::ffi::OsString;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::digest::Digest;

/// What was at a path. A file's bytes are in the blob store under their digest, unless that had no
/// room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    Unread(UnreadFile),
}

/// A file that is known by its metadata alone, since reading it would cost too much: a very large
/// one, build output, or one of git's. It goes back with its time, so builds stay right.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct UnreadFile {
    /// The store keeps the file under this name, which follows it through a rename.
    pub key: Digest,
    pub length: u64,
    /// These are nanoseconds since 1970.
    pub modified: i64,
    pub mode: u32,
}

/// A copy of a file has another key, and is still equal to it.
impl PartialEq for UnreadFile {
    fn eq(&self, other: &Self) -> bool {
        self.has_same_content(other) && self.mode == other.mode
    }
}

impl Hash for UnreadFile {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.length, self.modified, self.mode).hash(hasher);
    }
}

impl UnreadFile {
    pub fn has_same_content(&self, other: &Self) -> bool {
        (self.length, self.modified) == (other.length, other.modified)
    }
}

impl FileState {
    /// The digest of the content, if this is a file.
    pub fn digest(&self) -> Option<&Digest> {
        match self {
            Self::File { digest, .. } => Some(digest),
            _ => None,
        }
    }

    pub fn unread(&self) -> Option<&UnreadFile> {
        match self {
            Self::Unread(file) => Some(file),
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
            (Self::Unread(ours), Self::Unread(theirs)) => ours.has_same_content(theirs),
            _ => self == other,
        }
    }
}
