//! Defines what an inventory knows of one path.

use serde::{Deserialize, Serialize};

use crate::conversation::NotCovered;
use crate::files::{FileStamp, Fingerprint};
use crate::tree::{FileState, UnreadFile};

/// What is known of one path.
#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    /// This is unknown if the file was so fresh that a later change could leave the same.
    pub fingerprint: Fingerprint,
    pub kept: KeptIn,
    /// This tells a file that has been moved from one that has come from outside the project.
    pub inode: u64,
    /// An inventory that has been loaded has none, and so finds no moved folders or hard links.
    #[serde(skip)]
    pub stamp: Option<FileStamp>,
}

/// Where a path's content can be had from.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum KeptIn {
    /// A file's bytes are in the blob store. A folder or a link needs no more than its state.
    Known(FileState),
    Git {
        object: String,
        length: u64,
        mode: u32,
    },
    Spares(UnreadFile),
    Nowhere(UnreadFile, NotCovered),
    /// It is a folder, and nothing inside it is known.
    Unlisted,
}

impl Item {
    pub fn is_unchanged(&self, now: &FileStamp) -> bool {
        match &self.kept {
            // A further name changes a file's stamp, and nothing of the file.
            KeptIn::Spares(file) | KeptIn::Nowhere(file, _) => match &self.stamp {
                Some(earlier) => now.is_same_unread(earlier),
                None => now.kind.is_file() && *file == now.as_unread(),
            },
            _ => self.fingerprint.matches(Fingerprint::of_copy(now)),
        }
    }
}
