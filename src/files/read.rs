//! Reads a regular file within a limit, as bytes or as text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::conversation::NotCovered;
use crate::text::file::TextFile;
use crate::text::{cause, size};

/// Why a file was not read. Each variant starts with the file's name, as it is shown.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0} is a folder; name a file inside it")]
    Folder(String),
    #[error("{0} is a device, socket or pipe, not a regular file")]
    Special(String),
    #[error("{0} is a binary file of {size}, and only text can be read or changed", size = size(*.1))]
    Binary(String, u64),
    #[error("{0} has {size}, over the limit of {limit}", size = size(*.1), limit = size(*.2))]
    TooLarge(String, u64, u64),
    #[error("{0} cannot be read: {cause}", cause = cause(.1))]
    Io(String, io::Error),
}

impl From<ReadError> for NotCovered {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::TooLarge(_, bytes, limit) => Self::TooLarge { bytes, limit },
            other => Self::Unreadable(other.without_advice()),
        }
    }
}

impl ReadError {
    /// The cause alone, for the user. The advice is for a model.
    pub fn without_advice(&self) -> String {
        match self {
            Self::Folder(name) => format!("{name} is a folder"),
            other => other.to_string(),
        }
    }
}

/// Returns the bytes of a regular file of at most `limit` bytes, or `None` if nothing is there.
pub fn read_bytes(path: &Path, shown: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
    let failed = |error| ReadError::Io(shown.into(), error);
    // The file is looked at before it is opened, because opening a pipe blocks.
    let length = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(failed(error)),
        Ok(metadata) if metadata.is_dir() => return Err(ReadError::Folder(shown.into())),
        Ok(metadata) if !metadata.is_file() => return Err(ReadError::Special(shown.into())),
        Ok(metadata) => metadata.len(),
    };
    if length > limit {
        return Err(ReadError::TooLarge(shown.into(), length, limit));
    }
    let mut bytes = Vec::with_capacity(length as usize + 1);
    let file = File::open(path).map_err(failed)?;
    file.take(limit.saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(failed)?;
    // The file may have grown while it was read.
    if bytes.len() as u64 > limit {
        return Err(ReadError::TooLarge(shown.into(), bytes.len() as u64, limit));
    }
    Ok(Some(bytes))
}

pub fn read_text(path: &Path, shown: &str, limit: u64) -> Result<Option<TextFile>, ReadError> {
    match read_bytes(path, shown, limit)? {
        Some(bytes) => Ok(Some(decode(bytes, shown)?)),
        None => Ok(None),
    }
}

pub fn decode(bytes: Vec<u8>, shown: &str) -> Result<TextFile, ReadError> {
    let length = bytes.len() as u64;
    TextFile::decode(bytes).ok_or_else(|| ReadError::Binary(shown.into(), length))
}

/// Reads a small file that a person wrote, as plain text with LF however they saved it.
pub fn read_authored(path: &Path) -> Result<Option<String>, ReadError> {
    const MAX_BYTES: u64 = 1_000_000;
    read_authored_up_to(path, MAX_BYTES)
}

pub fn read_authored_up_to(path: &Path, limit: u64) -> Result<Option<String>, ReadError> {
    let file = read_text(path, &path.display().to_string(), limit)?;
    Ok(file.map(|file| file.view().text().replace('\r', "\n")))
}
