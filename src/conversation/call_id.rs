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
}

impl std::fmt::Display for CallId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
