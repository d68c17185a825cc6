//! Passes a list of paths to another process. Serde's own way refuses a path that is not UTF-8.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Bytes take four times the room of text, and a list may have to fit in one argument of a program.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Name {
    Text(String),
    Bytes(OsString),
}

pub fn serialize<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| match path.to_str() {
        Some(text) => Name::Text(text.into()),
        None => Name::Bytes(path.into()),
    }))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    let path = |name| match name {
        Name::Text(text) => PathBuf::from(text),
        Name::Bytes(bytes) => PathBuf::from(bytes),
    };
    Ok(Vec::deserialize(deserializer)?
        .into_iter()
        .map(path)
        .collect())
}
