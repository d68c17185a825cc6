//! Defines what is at a path: nothing, a folder, a link, a file, a bulk or an unread file.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::bulk::Bulk;
use super::read::{ReadError, read_bytes};
use super::respelling::Respelling;
use super::spelling::is_in_another_case;
use super::stamp::{USUAL_MODE, mode};
use crate::tree::{Contents, Digest, FileState, UnreadFile, merge};

/// A larger file is a [`Bulk`].
const MAX_FILE_BYTES: u64 = 500_000_000;

/// What is at a path, with its content. Links are not followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Absent,
    /// A folder that is made with no mode gets the umask's.
    Folder {
        mode: Option<u32>,
    },
    Link(OsString),
    File {
        bytes: Arc<Vec<u8>>,
        /// A file that is written with no mode keeps the one that it has, or gets the umask's.
        mode: Option<u32>,
    },
    Bulk(Bulk),
    /// The file's content can be had at `source`.
    Unread {
        file: UnreadFile,
        source: PathBuf,
    },
}

/// How a folder is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FolderAs {
    /// Only the folder itself counts, and each path in it is read by itself.
    Entry,
    Bulk,
}

impl FolderAs {
    /// The way in which a path has to be read for a comparison with these states.
    pub fn for_states<'a>(states: impl IntoIterator<Item = &'a FileState>) -> Self {
        if states.into_iter().any(FileState::is_bulk) {
            Self::Bulk
        } else {
            Self::Entry
        }
    }
}

impl Node {
    pub fn read(path: &Path, shown: &str, limit: u64) -> Result<Self, ReadError> {
        let failed = |error| ReadError::Io(shown.into(), error);
        let found = match path.symlink_metadata() {
            Ok(found) => found,
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                return Ok(Self::Absent);
            }
            Err(error) => return Err(failed(error)),
        };
        if found.is_dir() {
            return Ok(Self::Folder {
                mode: cfg!(unix).then(|| mode(&found)),
            });
        }
        if found.is_symlink() {
            return Ok(Self::Link(path.read_link().map_err(failed)?.into()));
        }
        Ok(match read_bytes(path, shown, limit)? {
            Some(bytes) => Self::File {
                bytes: Arc::new(bytes),
                mode: Some(mode(&found)),
            },
            None => Self::Absent,
        })
    }

    /// Reads a path below `root`. What lies behind a link that took a folder's place is not this
    /// path's, and nor is a file whose name differs in case.
    pub fn read_below(
        root: &Path,
        path: &Path,
        shown: &str,
        limit: u64,
    ) -> Result<Self, ReadError> {
        if is_behind_link(root, path) || is_in_another_case(root, path) {
            return Ok(Self::Absent);
        }
        Self::read(&root.join(path), shown, limit)
    }

    /// Reads a path of a worktree, however large it is. An error is a few words on why it cannot.
    pub fn read_any(root: &Path, path: &Path, folder: FolderAs) -> Result<Self, String> {
        Self::read_respelled(root, path, folder, &Respelling::default())
    }

    /// Like [`Self::read_any`], for what a copy with this respelling would hold.
    pub fn read_respelled(
        root: &Path,
        path: &Path,
        folder: FolderAs,
        respelling: &Respelling,
    ) -> Result<Self, String> {
        let as_bulk = || match Bulk::read(&root.join(path), respelling) {
            Ok(bulk) => Ok(Self::Bulk(bulk)),
            Err(error) => Err(ReadError::Io("it".into(), error).to_string()),
        };
        match Self::read_below(root, path, "it", MAX_FILE_BYTES) {
            Ok(Self::Folder { .. }) if folder == FolderAs::Bulk => as_bulk(),
            Ok(node) => Ok(node.respelled(respelling)),
            Err(ReadError::TooLarge(..)) => as_bulk(),
            Err(error) => Err(error.without_advice()),
        }
    }

    pub fn respelled(self, respelling: &Respelling) -> Self {
        match self {
            Self::Link(target) => Self::Link(respelling.link(target.into()).into()),
            Self::File { ref bytes, mode } if let Some(text) = respelling.text(bytes) => {
                Self::File {
                    bytes: Arc::new(text),
                    mode,
                }
            }
            other => other,
        }
    }

    /// Returns `None` for a file whose bytes `content` does not have, and for what is never read.
    pub fn from_state(
        state: &FileState,
        content: impl FnOnce(&Digest) -> Option<Arc<Vec<u8>>>,
    ) -> Option<Self> {
        Some(match state {
            FileState::Absent => Self::Absent,
            FileState::Folder { mode } => Self::Folder { mode: *mode },
            FileState::Link(target) => Self::Link(target.clone()),
            FileState::File { digest, mode } => Self::File {
                bytes: content(digest)?,
                mode: Some(*mode),
            },
            FileState::Bulk(_) | FileState::Unread(_) => return None,
        })
    }

    /// Returns this node's state, by which its content can then be had from `contents`.
    pub fn add_to(&self, contents: &mut Contents<'_>) -> FileState {
        match self {
            Self::File { bytes, mode } => FileState::File {
                digest: contents.add(Arc::clone(bytes)),
                mode: mode.unwrap_or(USUAL_MODE),
            },
            _ => self.state(),
        }
    }

    /// Makes in `present` the change from `base` to `wanted`. Returns `None` on a conflict.
    pub fn merge(base: &Self, present: &Self, wanted: &Self) -> Option<Self> {
        let mut contents = Contents::default();
        let states = [base, present, wanted].map(|node| node.add_to(&mut contents));
        match merge(&states[0], &states[1], &states[2], &mut contents).ok()? {
            merged if merged == states[1] => Some(present.clone()),
            merged if merged == states[2] => Some(wanted.clone()),
            merged => Self::from_state(&merged, |digest| contents.get(digest)),
        }
    }

    /// Whether the change from `before` to `after` is in this already, so that to make it changes nothing.
    pub fn has_change(&self, before: &Self, after: &Self) -> bool {
        Self::merge(before, self, after).as_ref() == Some(self)
    }

    /// Gives a file the mode of `after`, if that differs from the mode of `before`.
    pub fn with_mode_change(self, before: &Self, after: &Self) -> Self {
        match (self, before, after) {
            (Self::File { bytes, .. }, Self::File { mode: old, .. }, Self::File { mode, .. })
                if old != mode =>
            {
                Self::File { bytes, mode: *mode }
            }
            (node, ..) => node,
        }
    }

    /// The content, if this is a file.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::File { bytes, .. } => Some(bytes),
            _ => None,
        }
    }

    /// Whether its content is copied from a path, and never held in memory.
    pub fn stays_on_disk(&self) -> bool {
        matches!(self, Self::Bulk(_) | Self::Unread { .. })
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn state(&self) -> FileState {
        match self {
            Self::Absent => FileState::Absent,
            Self::Folder { mode } => FileState::Folder { mode: *mode },
            Self::Link(target) => FileState::Link(target.clone()),
            Self::File { bytes, mode } => FileState::File {
                digest: Digest::of(&**bytes),
                mode: mode.unwrap_or(USUAL_MODE),
            },
            Self::Bulk(bulk) => FileState::Bulk(bulk.digest.clone()),
            Self::Unread { file, .. } => FileState::Unread(file.clone()),
        }
    }
}

/// Whether a link stands in the place of a folder above this path of `root`.
pub fn is_behind_link(root: &Path, path: &Path) -> bool {
    let mut folders = path
        .ancestors()
        .skip(1)
        .filter(|folder| !folder.as_os_str().is_empty());
    folders.any(|folder| root.join(folder).is_symlink())
}

/// The folders that would have to be made for `path`, deepest first.
pub fn missing_folders(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors()
        .skip(1)
        .take_while(|folder| !folder.exists())
}
