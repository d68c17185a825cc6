//! What the user has said "always" to in one project. Each grant is a file outside it, so instances cannot clash.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::{Folders, Rule};
use crate::conversation::Digest;
use crate::disk;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Command(Rule),
    Tool(String),
    /// Scheme, host and port.
    Site(String),
}

impl Grant {
    pub fn site(url: &url::Url) -> Self {
        Self::Site(url.origin().ascii_serialization())
    }
}

impl std::fmt::Display for Grant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Command(rule) => write!(f, "{rule}"),
            Self::Tool(name) => write!(f, "tool:{name}"),
            Self::Site(origin) => write!(f, "site:{origin}"),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    grant: Grant,
}

pub struct Grants(PathBuf);

impl Grants {
    pub fn new(folders: &Folders, project: &Path) -> Self {
        Self(folders.about(project).join("grants"))
    }

    /// Read each time, so that a revocation holds at once everywhere. A damaged or newer file grants nothing.
    pub fn list(&self) -> Vec<Grant> {
        let read = |path: PathBuf| {
            let record: Record = serde_json::from_slice(&disk::load(&path).ok()?).ok()?;
            (record.version <= disk::FORMAT && path == self.path(&record.grant)).then_some(record.grant)
        };
        let mut grants: Vec<_> =
            std::fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(|entry| read(entry.path())).collect();
        grants.sort_by_cached_key(Grant::to_string);
        grants
    }

    pub fn add(&self, grant: Grant) -> io::Result<()> {
        disk::store_record(&self.path(&grant), &Record { version: disk::FORMAT, grant })
    }

    /// `name` is the grant as it is listed.
    pub fn revoke(&self, name: &str) -> Result<(), String> {
        let grant = self.list().into_iter().find(|grant| grant.to_string() == name);
        let grant = grant.ok_or_else(|| {
            format!("`{name}` is not a rule added at a prompt; give one as it is listed, or edit the configuration")
        })?;
        disk::remove(&self.path(&grant))
            .map_err(|error| format!("the rule cannot be removed: {}", crate::text::cause(&error)))
    }

    fn path(&self, grant: &Grant) -> PathBuf {
        self.0.join(format!("{}.json", Digest::of(grant.to_string()).short()))
    }
}
