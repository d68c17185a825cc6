//! Defines the id that ties a tool call to its result.

use serde::{Deserialize, Serialize};

/// Our own id for a call. Providers reuse and omit theirs, so it cannot be trusted to be unique.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallId(String);

impl CallId {
    /// Nine letters and digits suit the strictest provider.
    pub fn random() -> Self {
        Self(
            std::iter::repeat_with(fastrand::alphanumeric)
                .take(9)
                .collect(),
        )
    }

    /// Returns `None` for a name that [`Self::random`] cannot have given.
    pub fn from_file_name(name: &str) -> Option<Self> {
        let is_sound = name.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_sound.then(|| Self(name.into()))
    }
}

impl std::fmt::Display for CallId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
