//! Defines how a path is shown, and how it is stored.

use std::ffi::OsString;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use serde::{Deserialize, Serialize};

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
    pub fn new(name: OsString) -> Self {
        name.into_string().map_or_else(Self::Raw, Self::Text)
    }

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
