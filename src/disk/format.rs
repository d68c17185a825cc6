//! Defines the version of what is stored. Each JSON record that cannot be made again has it as
//! `version`, and one that is newer is never replaced.

use std::io;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::store;

pub const FORMAT: u64 = 2;

/// The one field that every record has in every version.
#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

pub fn version_of(record: &[u8]) -> Option<u64> {
    let Versioned { version } = serde_json::from_slice(record).ok()?;
    Some(version)
}

pub fn refuse_newer(path: &Path, record: &[u8]) -> io::Result<()> {
    match version_of(record) {
        Some(version) if version > FORMAT => Err(io::Error::other(format!(
            "{} was stored by a newer redraft (format {version}) and is left as it is; upgrade to \
             use it",
            path.display()
        ))),
        _ => Ok(()),
    }
}

/// Returns `None` for a record that is missing, damaged, or newer than this program.
pub fn load_record<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = store::load(path).ok()?;
    refuse_newer(path, &bytes).ok()?;
    serde_json::from_slice(&bytes).ok()
}

pub fn store_record(path: &Path, record: &impl Serialize) -> io::Result<()> {
    refuse_newer(path, &store::load(path).unwrap_or_default())?;
    store::store_with_folder(path, &serde_json::to_vec(record)?)
}
