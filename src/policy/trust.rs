//! Whether a project's own configuration and tools count. The answer is kept outside it, by real path and content.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::{Folders, Hook, Rule};
use crate::conversation::Digest;
use crate::disk;
use crate::workspace::Survey;

const BROUGHT: [&str; 2] = [".redraft", ".mcp.json"];

#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    files: BTreeMap<String, Option<Digest>>,
    #[serde(flatten)]
    restrictions: Restrictions,
}

/// What a project forbids. Losing trust must not lift it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Restrictions {
    pub deny: Vec<Rule>,
    pub guards: Vec<Hook>,
}

pub struct Trust {
    file: PathBuf,
    /// What the project brings now.
    pub survey: Survey,
}

impl Trust {
    pub fn of(folders: &Folders, project: &Path) -> Self {
        Self { file: folders.about(project).join("trust.json"), survey: Survey::of(project, &BROUGHT) }
    }

    fn record(&self) -> Option<Record> {
        serde_json::from_slice::<Record>(&disk::load(&self.file).ok()?).ok().filter(|record| record.version == 1)
    }

    /// Those that were last trusted.
    pub fn restrictions(&self) -> Restrictions {
        self.record().map(|record| record.restrictions).unwrap_or_default()
    }

    /// The warning to give, if the project brings something that is not trusted.
    pub fn check(&self) -> Result<(), String> {
        if self.survey == Survey::default() {
            return Ok(());
        }
        let why = match self.record().map(|record| Survey { files: record.files, incomplete: false }) {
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
        disk::store_with_folder(
            &self.file,
            &serde_json::to_vec(&Record { version: 1, files: self.survey.files.clone(), restrictions })?,
        )
    }
}
