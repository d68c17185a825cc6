use std::io;
use std::path::Path;

use super::ReadError;
use crate::conversation::Digest;
use crate::conversation::ledger::FileState;

/// What is at a path, with its content. Links are not followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Absent,
    Folder,
    Link(String),
    File { bytes: Vec<u8>, mode: u32 },
}

impl Node {
    pub fn read(path: &Path, shown: &str, limit: u64) -> Result<Self, ReadError> {
        let failed = |error| ReadError::Io(shown.into(), error);
        Ok(match path.symlink_metadata() {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                Self::Absent
            }
            Err(error) => return Err(failed(error)),
            Ok(found) if found.is_dir() => Self::Folder,
            Ok(found) if found.is_symlink() => Self::Link(path.read_link().map_err(failed)?.to_string_lossy().into()),
            Ok(found) => super::read_bytes(path, shown, limit)?
                .map_or(Self::Absent, |bytes| Self::File { bytes, mode: mode(&found) }),
        })
    }

    pub fn state(&self) -> FileState {
        match self {
            Self::Absent => FileState::Absent,
            Self::Folder => FileState::Folder,
            Self::Link(target) => FileState::Link(target.clone()),
            Self::File { bytes, mode } => FileState::File { digest: Digest::of(bytes), mode: *mode },
        }
    }
}

#[cfg(unix)]
pub fn mode(metadata: &std::fs::Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777
}

#[cfg(not(unix))]
pub fn mode(metadata: &std::fs::Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o644 }
}

/// The bytes with this digest from a store of copies. A copy that is damaged counts as missing.
pub fn recall(blobs: &Path, digest: &Digest) -> Option<Vec<u8>> {
    super::read_bytes(&blobs.join(digest.file_name()?), "", u64::MAX)
        .ok()
        .flatten()
        .filter(|bytes| Digest::of(bytes) == *digest)
}
