//! Whether a project's own configuration and tools count. The answer is kept outside it, by real path and content.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::{ConfigError, Folders, Hook, Rule};
use crate::conversation::Digest;
use crate::disk;
use crate::files::FileDigests;

const BROUGHT: [&str; 2] = [".redraft", ".mcp.json"];

#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    files: BTreeMap<String, Option<Digest>>,
    #[serde(flatten)]
    restrictions: Restrictions,
}

/// What a project forbids. Losing trust must not lift it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Restrictions {
    pub deny: Vec<Rule>,
    pub guards: Vec<Hook>,
}

pub struct Trust {
    file: PathBuf,
    record: Option<Record>,
    /// What the project brings now.
    pub survey: FileDigests,
}

impl Trust {
    /// Fails on a newer record, since going on without it would lift its restrictions.
    pub fn of(folders: &Folders, project: &Path) -> Result<Self, ConfigError> {
        let file = folders.about(project).join("trust.json");
        let stored = disk::load(&file).unwrap_or_default();
        disk::refuse_newer(&file, &stored).map_err(|error| ConfigError(error.to_string()))?;
        Ok(Self { file, record: serde_json::from_slice(&stored).ok(), survey: FileDigests::of(project, &BROUGHT) })
    }

    /// Those that were last trusted.
    pub fn restrictions(&self) -> Restrictions {
        self.record.as_ref().map(|record| record.restrictions.clone()).unwrap_or_default()
    }

    /// The warning to give, if the project brings something that is not trusted.
    pub fn check(&self) -> Result<(), String> {
        if self.survey == FileDigests::default() {
            return Ok(());
        }
        let why =
            match self.record.as_ref().map(|record| FileDigests { files: record.files.clone(), incomplete: false }) {
                Some(trusted) if trusted == self.survey => return Ok(()),
                Some(trusted) => format!(
                    "they have changed ({})",
                    crate::text::excerpt(&trusted.differences(&self.survey).join(", "), 120)
                ),
                None => "they are not trusted yet".into(),
            };
        Err(format!(
            "this project's own configuration and tools are not in use, because {why}. Look them over, then run `redraft trust`"
        ))
    }

    pub fn give(&self, restrictions: Restrictions) -> io::Result<()> {
        if self.survey.incomplete {
            return Err(io::Error::other(".redraft holds too much to keep track of; move large folders out of it"));
        }
        disk::store_record(
            &self.file,
            &Record { version: disk::FORMAT, files: self.survey.files.clone(), restrictions },
        )
    }
}
