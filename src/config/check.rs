//! Holds the `[check]` table of the settings.

use std::num::NonZeroU32;
use std::time::Duration;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

/// These settings say how a change is checked.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "")]
pub struct CheckSettings {
    /// By default they follow from the project's files. An empty list turns checks off.
    pub commands: Option<Vec<String>>,
    /// Which paths are tests, written as in a `.gitignore`. By default the usual names are.
    #[schemars(with = "Option<Vec<String>>")]
    pub tests: Option<PathPatterns>,
    /// How often a failure goes back to the model in one turn.
    pub fixes: u32,
    timeout_seconds: NonZeroU32,
}

impl Default for CheckSettings {
    fn default() -> Self {
        Self {
            commands: None,
            tests: None,
            fixes: 2,
            timeout_seconds: NonZeroU32::new(600).expect("it is not zero"),
        }
    }
}

impl CheckSettings {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.get().into())
    }
}

/// Patterns for paths, as a `.gitignore` has them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct PathPatterns {
    pub lines: Vec<String>,
    matcher: Gitignore,
}

impl PathPatterns {
    /// The path has to be relative.
    pub fn matches(&self, file: &std::path::Path) -> bool {
        self.matcher
            .matched_path_or_any_parents(file, false)
            .is_ignore()
    }
}

impl TryFrom<Vec<String>> for PathPatterns {
    type Error = ignore::Error;

    fn try_from(lines: Vec<String>) -> Result<Self, Self::Error> {
        let mut builder = GitignoreBuilder::new("");
        for line in &lines {
            builder.add_line(None, line)?;
        }
        Ok(Self {
            matcher: builder.build()?,
            lines,
        })
    }
}

impl PartialEq for PathPatterns {
    fn eq(&self, other: &Self) -> bool {
        self.lines == other.lines
    }
}
