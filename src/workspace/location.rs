//! Defines a place that a path leads to, and the permission to read there.

use std::path::{Path, PathBuf};

/// A place that a workspace has found a path to lead to. Only a workspace can make one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub(super) real: PathBuf,
    pub(super) shown: String,
    pub(super) inside: bool,
    pub(super) protected: bool,
}

impl Location {
    /// The absolute path, with every link on the way followed.
    pub fn real(&self) -> &Path {
        &self.real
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
    /// This is for `policy` and `apply` alone, once there is consent. The layering test holds the
    /// source to that.
    pub fn by_consent(location: Location) -> Self {
        Self(location)
    }

    pub fn location(&self) -> &Location {
        &self.0
    }
}
