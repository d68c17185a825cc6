//! Defines the list of the paths that a plan leaves as they are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::tree::show_relative;

/// The paths that cannot be changed, each with the reason.
#[derive(Default)]
pub struct LeftOut(BTreeMap<PathBuf, String>);

impl LeftOut {
    pub fn add(&mut self, path: &Path, why: impl ToString) {
        self.0.insert(path.into(), why.to_string());
    }

    /// Whether the path is left out, itself or with a folder above it.
    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|part| self.0.contains_key(part))
    }

    /// Each path, with the reason in brackets.
    pub fn describe(&self) -> Vec<String> {
        self.iter()
            .map(|(path, why)| format!("{} ({why})", show_relative(path)))
            .collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&PathBuf, &String)> {
        self.0.iter()
    }
}
