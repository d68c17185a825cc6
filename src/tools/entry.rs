//! Defines a tool that was found, whether or not it can be used.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::schema::SchemaError;
use super::tool::Tool;
use crate::config::ConfigError;
use crate::text::cause;

/// A tool that was found, or the reason why it is disabled.
pub struct Entry {
    pub name: String,
    pub source: Source,
    /// The real path of its manifest, if it has one.
    pub path: PathBuf,
    pub tool: Result<Arc<dyn Tool>, LoadError>,
}

impl Entry {
    /// The names by which a user may mean it.
    pub(super) fn names(&self) -> Vec<&str> {
        let original = self.tool.iter().filter_map(|tool| tool.original_name());
        original.chain([self.name.as_str()]).collect()
    }

    pub(super) fn built_in(tool: Arc<dyn Tool>) -> Self {
        Self {
            name: tool.spec().name,
            source: Source::BuiltIn,
            path: PathBuf::new(),
            tool: Ok(tool),
        }
    }
}

/// Where a tool comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    BuiltIn,
    User,
    Project,
    Mcp,
}

/// Why a tool is disabled.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("{} cannot be read: {}", .0.display(), cause(.1))]
    UnreadableFolder(PathBuf, io::Error),
    #[error("a folder may hold {0} tools")]
    TooMany(usize),
    #[error("{} leads nowhere: {}", .0.display(), cause(.1))]
    DanglingLink(PathBuf, io::Error),
    #[error(
        "its name must start with a letter, and be at most 64 letters, digits, _ or -; rename it"
    )]
    BadName,
    #[error("it was removed while loading")]
    Removed,
    #[error(transparent)]
    BadManifest(#[from] ConfigError),
    #[error("{}: `command` must name a program", .0.display())]
    NoCommand(PathBuf),
    #[error("{}: `parameters` {}", .0.display(), .1)]
    BadParameters(PathBuf, SchemaError),
    #[error("its program {} cannot be found: {}", .0.display(), cause(.1))]
    ProgramMissing(PathBuf, io::Error),
    #[error("its program {} is not an executable file; try chmod +x", .0.display())]
    NotExecutable(PathBuf),
    #[error("its input schema {0}")]
    RemoteSchema(SchemaError),
    #[error("a built-in tool has its name; rename it")]
    NameOfBuiltIn,
    #[error("the project has a tool of the same name")]
    Overridden,
}
