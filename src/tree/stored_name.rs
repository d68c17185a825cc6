//! Defines how a path is shown, and how it is stored.

use std::ffi::OsString;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A relative path as people and the model see it, with `/` between its parts on every system.
pub fn show_relative(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// A name is stored as a string, unless it is not Unicode.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredName {
    Text(String),
    Raw(OsString),
}

impl StoredName {
    pub fn of_path(path: PathBuf) -> Self {
        match path.to_str() {
            Some(_) => Self::Text(show_relative(&path)),
            None => Self::Raw(path.into()),
        }
    }

    pub fn into_path(self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            Self::Raw(raw) => raw.into(),
        }
    }
}

/// Stores a field that is a path, with `#[serde(with = "stored_name")]`.
pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    StoredName::of_path(path.into()).serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    StoredName::deserialize(deserializer).map(StoredName::into_path)
}

/// Stores a field that may have no path.
pub mod optional {
    use super::*;

    pub fn serialize<S: Serializer>(
        path: &Option<PathBuf>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        path.clone().map(StoredName::of_path).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<PathBuf>, D::Error> {
        Ok(Option::deserialize(deserializer)?.map(StoredName::into_path))
    }
}
