//! Defines a place that a path leads to, and the permission to read there.

use std::path::{Path, PathBuf};

/// A place that a workspace has found a path to lead to. Only a workspace can make one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub(super) real: PathBuf,
    /// In a stage, this is the path that `real` stands for.
    pub(super) in_project: Option<PathBuf>,
    pub(super) shown: String,
    pub(super) inside: bool,
    pub(super) protected: bool,
}

impl Location {
    /// The absolute path, with every link on the way followed.
    pub fn real(&self) -> &Path {
        &self.real
    }

    /// The absolute path by which the user's own programs know it.
    pub fn in_project(&self) -> &Path {
        self.in_project.as_ref().unwrap_or(&self.real)
    }

    /// The path from the workspace's root if it is inside, and the absolute path otherwise.
    pub fn shown(&self) -> &str {
        &self.shown
    }

    pub fn is_inside(&self) -> bool {
        self.inside
    }

    /// Whether writing here could run code later, or change what the model may do.
    pub fn is_protected(&self) -> bool {
        self.protected
    }

    /// A location in no workspace, for screens that are drawn without an agent.
    #[cfg(any(test, feature = "internals"))]
    pub fn imagined(path: &str) -> Self {
        Self {
            real: path.into(),
            in_project: None,
            shown: path.into(),
            inside: true,
            protected: false,
        }
    }
}

/// Permission to read one file, or one folder and all below it. Every read of a workspace asks for
/// one.
#[derive(Clone, Debug)]
pub struct Readable(pub(super) Location);

impl Readable {
    /// This is for `policy` and `execute` alone, once there is consent. The layering test holds the
    /// source to that.
    pub fn by_consent(location: Location) -> Self {
        Self(location)
    }

    pub fn location(&self) -> &Location {
        &self.0
    }
}
