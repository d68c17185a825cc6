//! Decides whether a project's own configuration and tools count. The answer is kept outside it, by
//! real path and content.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::named_programs::named_by_project;
use crate::config::{ConfigError, Hook, Rule, Settings};
use crate::disk;
use crate::files::{FileDigests, digest};
use crate::project::Project;
use crate::text::excerpt;
use crate::tree::Digest;

const NEEDS_TRUST: [&str; 2] = [".redraft", ".mcp.json"];

/// The digests of the scripts and programs that trusted commands name, by their paths in the project.
pub type Programs = BTreeMap<String, Option<Digest>>;

/// What the user last trusted, as it is stored.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    files: BTreeMap<String, Option<Digest>>,
    /// Format 1 has no such list.
    #[serde(default)]
    programs: Option<Programs>,
    #[serde(flatten)]
    restrictions: Restrictions,
}

/// What a project forbids. Losing trust must not lift it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Restrictions {
    pub deny: Vec<Rule>,
    /// The hooks that can block a prompt or a call.
    pub guards: Vec<Hook>,
}

impl Restrictions {
    /// Reads what the project's present configuration adds to the user's.
    pub fn of(project: &Project) -> Result<Self, ConfigError> {
        let user_file = project.folders().config_file();
        let all = Settings::load(&user_file, Some(&project.config_file()))?;
        let users = Settings::load(&user_file, None)?;
        Ok(Self {
            deny: all
                .permissions
                .deny
                .into_iter()
                .filter(|rule| !users.permissions.deny.contains(rule))
                .collect(),
            guards: all
                .hooks
                .into_iter()
                .filter(|hook| hook.guards() && !users.hooks.contains(hook))
                .collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.deny.is_empty() && self.guards.is_empty()
    }
}

/// Why a project's own configuration is not in use. Each is given to the user as a warning.
#[derive(Debug, thiserror::Error)]
pub enum Distrust {
    #[error("{NOT_IN_USE} they are not trusted yet. {NEXT_STEP}")]
    NotYet,
    #[error("{NOT_IN_USE} they have changed ({0}). {NEXT_STEP}")]
    Changed(String),
    #[error("{NOT_IN_USE} {} is damaged. {NEXT_STEP}", .0.display())]
    DamagedRecord(PathBuf),
    #[error(
        "this project's .redraft/ is gone, but its deny rules and guards still hold. Bring it \
         back, or run `redraft trust` to lift them"
    )]
    Removed,
}

const NOT_IN_USE: &str = "this project's own configuration and tools are not in use, because";
const NEXT_STEP: &str = "Look them over, then run `redraft trust`";

/// What the trust file turned out to hold.
enum Stored {
    Nothing,
    Damaged,
    Record(Record),
}

/// What a project brings that needs trust, beside what the user has trusted.
pub struct Trust {
    project: Project,
    stored: Stored,
    pub present: FileDigests,
    pub programs: Programs,
}

impl Trust {
    /// This fails on a newer record, since going on without it would lift its restrictions.
    pub fn of(project: &Project) -> Result<Self, ConfigError> {
        let file = project.trust_file();
        let stored = match disk::load(&file) {
            Ok(bytes) => {
                disk::refuse_newer(&file, &bytes)
                    .map_err(|error| ConfigError(error.to_string()))?;
                serde_json::from_slice(&bytes).map_or(Stored::Damaged, Stored::Record)
            }
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                Stored::Nothing
            }
            Err(_) => Stored::Damaged,
        };
        let present = FileDigests::of(project.root(), &NEEDS_TRUST);
        let mut named = named_by_project(project);
        named.retain(|name| !present.files.contains_key(name));
        let with_digest = |name: String| (name.clone(), digest(&project.root().join(name)));
        Ok(Self {
            project: project.clone(),
            programs: named.into_iter().map(with_digest).collect(),
            stored,
            present,
        })
    }

    /// Trust that was given with no list of programs holds for those that are there now.
    pub fn complete(&self) {
        if let Stored::Record(record @ Record { programs: None, .. }) = &self.stored
            && !self.programs.is_empty()
            && self.check().is_ok()
            && let Err(error) = self.give(record.restrictions.clone())
        {
            tracing::warn!(%error, "the programs of a trusted project were not noted");
        }
    }

    /// What holds although the project is not trusted: that which was last trusted.
    pub fn lasting_restrictions(&self) -> Restrictions {
        match &self.stored {
            Stored::Nothing => Restrictions::default(),
            Stored::Record(record) => record.restrictions.clone(),
            // The present ones are the best guess. They can only forbid, so they are safe to take
            // untrusted.
            Stored::Damaged => Restrictions::of(&self.project).unwrap_or_default(),
        }
    }

    pub fn check(&self) -> Result<(), Distrust> {
        let brings_nothing = self.present == FileDigests::default();
        match &self.stored {
            Stored::Damaged => Err(Distrust::DamagedRecord(self.project.trust_file())),
            Stored::Nothing if brings_nothing => Ok(()),
            Stored::Nothing => Err(Distrust::NotYet),
            Stored::Record(record) if brings_nothing && record.restrictions.is_empty() => Ok(()),
            Stored::Record(_) if brings_nothing => Err(Distrust::Removed),
            Stored::Record(record) => {
                let mut trusted = FileDigests {
                    files: record.files.clone(),
                    incomplete: false,
                };
                let mut present = self.present.clone();
                if let Some(programs) = &record.programs {
                    trusted.files.extend(programs.clone());
                    present.files.extend(self.programs.clone());
                }
                if trusted == present {
                    return Ok(());
                }
                Err(Distrust::Changed(excerpt(
                    &trusted.differences(&present).join(", "),
                    120,
                )))
            }
        }
    }

    /// Trusts what is present, with these as the restrictions that will outlast it.
    pub fn give(&self, restrictions: Restrictions) -> io::Result<()> {
        if self.present.incomplete {
            return Err(io::Error::other(
                ".redraft holds too much to keep track of; move large folders out of it",
            ));
        }
        let record = Record {
            version: disk::FORMAT,
            files: self.present.files.clone(),
            programs: Some(self.programs.clone()),
            restrictions,
        };
        disk::store_record(&self.project.trust_file(), &record)
    }
}
