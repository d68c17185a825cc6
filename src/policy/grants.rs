//! Defines what the user has said "always" to in one project. Each grant is a file outside it, so
//! instances cannot clash.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::{Rule, Settings};
use crate::disk;
use crate::effect::Opening;
use crate::project::Project;
use crate::secrets::Mask;
use crate::text::{cause, excerpt};
use crate::tree::Digest;

const MAX_LISTED_CHARACTERS: usize = 80;

/// A kind of effect that no longer asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Command(Rule),
    /// This is a whole command line, for which no rule could be made.
    Exact(String),
    Tool(String),
    /// A site is a scheme, a host and a port.
    Site(String),
    /// Sandboxed commands may write to this real path.
    Folder(String),
    /// Sandboxed commands may connect to this port of the user's loopback.
    Port(u16),
    /// What the inner grant names has the network in the sandbox.
    Network(Box<Grant>),
    /// Sandboxed commands and file tools may read this real path, which is hidden in the home folder.
    Readable(String),
    /// Sandboxed commands may reach this host through the proxy.
    Domain(String),
    /// The value behind this mask is not masked.
    Secret(Mask),
}

impl Grant {
    pub fn site(url: &url::Url) -> Self {
        Self::Site(url.origin().ascii_serialization())
    }

    /// What this opens to every sandboxed command of the project.
    pub fn opening(&self) -> Option<Opening> {
        match self {
            Self::Folder(path) => Some(Opening::Folder(path.into())),
            Self::Port(port) => Some(Opening::Port(*port)),
            Self::Readable(path) => Some(Opening::Readable(path.into())),
            _ => None,
        }
    }

    pub fn readable(&self) -> Option<&str> {
        match self {
            Self::Readable(path) => Some(path),
            _ => None,
        }
    }

    pub fn released(&self) -> Option<&Mask> {
        match self {
            Self::Secret(mask) => Some(mask),
            _ => None,
        }
    }

    /// The words for it at a question, which shows the command already.
    pub fn label(&self) -> String {
        match self {
            Self::Exact(_) => "this exact command".into(),
            Self::Network(command) => format!("the network for {}", command.label()),
            Self::Folder(path) => format!("write to {path}"),
            Self::Port(port) => format!("port {port}"),
            Self::Readable(path) => format!("read {path}"),
            Self::Command(_)
            | Self::Tool(_)
            | Self::Site(_)
            | Self::Domain(_)
            | Self::Secret(_) => self.to_string(),
        }
    }

    pub(super) fn rule(&self) -> Option<&Rule> {
        match self {
            Self::Command(rule) => Some(rule),
            _ => None,
        }
    }
}

impl std::fmt::Display for Grant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Command(rule) => write!(f, "{rule}"),
            Self::Tool(name) => write!(f, "tool:{name}"),
            Self::Site(origin) => write!(f, "site:{origin}"),
            Self::Folder(path) => write!(f, "write:{path}"),
            Self::Port(port) => write!(f, "port:{port}"),
            Self::Readable(path) => write!(f, "read:{path}"),
            Self::Domain(host) => write!(f, "domain:{host}"),
            Self::Secret(mask) => write!(f, "secret:{}:{}", mask.name(), mask.tag()),
            Self::Network(command) => write!(f, "network:{command}"),
            Self::Exact(command) => match excerpt(command, MAX_LISTED_CHARACTERS) {
                whole if whole == *command => write!(f, "exact:{command}"),
                // A grant is stored and revoked by this name, so two must never share one.
                start => write!(f, "exact:{start} #{}", Digest::of(command).short()),
            },
        }
    }
}

/// Why a grant was not taken back.
#[derive(Debug, thiserror::Error)]
pub enum RevokeError {
    #[error(
        "`{0}` is not a rule added at a question; give one as it is listed, or edit the \
         configuration"
    )]
    Unknown(String),
    #[error("the rule cannot be removed: {}", cause(.0))]
    Io(io::Error),
}

/// A grant as it is stored.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    grant: Grant,
}

/// The folder of one project's grants, or of those that count in all.
pub struct Grants(PathBuf);

impl Grants {
    pub fn of(project: &Project) -> Self {
        Self(project.grants_folder())
    }

    pub fn everywhere(project: &Project) -> Self {
        Self(project.folders().grants())
    }

    /// The folder is read each time, so that a revocation holds at once in every instance.
    pub fn list(&self) -> Vec<Grant> {
        let entries = std::fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut grants: Vec<_> = entries
            .filter_map(|entry| self.read(&entry.path()))
            .collect();
        grants.sort_by_cached_key(Grant::to_string);
        grants
    }

    pub fn add(&self, grant: Grant) -> io::Result<()> {
        disk::store_record(
            &self.path(&grant),
            &Record {
                version: disk::FORMAT,
                grant,
            },
        )
    }

    /// Takes back a grant of the project's, or one for all projects. `name` is the grant as it is listed.
    pub fn revoke(name: &str, project: &Project) -> Result<(), RevokeError> {
        let mut result = Err(RevokeError::Unknown(name.into()));
        for grants in [Self::of(project), Self::everywhere(project)] {
            if let Some(grant) = grants.list().iter().find(|grant| grant.to_string() == name) {
                disk::remove(&grants.path(grant)).map_err(RevokeError::Io)?;
                result = Ok(());
            }
        }
        result
    }

    /// A damaged or newer file grants nothing.
    fn read(&self, path: &Path) -> Option<Grant> {
        let record: Record = disk::load_record(path)?;
        (path == self.path(&record.grant)).then_some(record.grant)
    }

    fn path(&self, grant: &Grant) -> PathBuf {
        self.0
            .join(format!("{}.json", Digest::of(grant.to_string()).short()))
    }
}

/// A rule as `/rules` and `redraft rules` list it.
#[derive(Serialize)]
pub struct ListedRule {
    verdict: &'static str,
    rule: String,
    source: &'static str,
}

impl std::fmt::Display for ListedRule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:<5}  {}  (from the {})",
            self.verdict, self.rule, self.source
        )
    }
}

pub fn list_rules(settings: &Settings, project: &Project) -> Vec<ListedRule> {
    let permissions = &settings.permissions;
    let mut listed = Vec::new();
    for (verdict, rules) in [("deny", &permissions.deny), ("allow", &permissions.allow)] {
        for rule in rules {
            listed.push(ListedRule {
                verdict,
                rule: rule.to_string(),
                source: "configuration",
            });
        }
    }
    let mut allow = |grant: Grant, source| {
        listed.push(ListedRule {
            verdict: "allow",
            rule: grant.to_string(),
            source,
        });
    };
    for domain in &settings.sandbox.domains {
        allow(Grant::Domain(domain.to_string()), "configuration");
    }
    for grant in Grants::of(project).list() {
        allow(grant, "prompt");
    }
    for grant in Grants::everywhere(project).list() {
        allow(grant, "prompt, for all projects");
    }
    listed
}
