//! Says what a sandboxed command may not do to the files that `.redraftignore` hides.
//!
//! Landlock knows no patterns, and closing one file closes each new one beside it. So where calls can be
//! held, the broker judges every open by these rules.
#![cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux holds calls")
)]

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::workspace::{Hidden, Repository, Workspace};

/// The hidden files of one worktree.
#[derive(Debug)]
pub struct HiddenFiles {
    rules: Hidden,
    repository: Option<Repository>,
    /// The index is read only once git wants a hidden file, since a large one takes long.
    tracked: OnceLock<HashSet<PathBuf>>,
    /// These are the lists themselves, which only git may change.
    pub lists: Vec<PathBuf>,
}

impl HiddenFiles {
    /// `workspace` is that of the `project`, or of a stage of it.
    pub fn of(workspace: &Workspace, project: &Workspace) -> Self {
        let rules = workspace.hidden().clone();
        Self {
            // A stage keeps the project's rules, and its review has a caution for a change to them.
            lists: rules.files().filter(|_| !workspace.is_stage()).collect(),
            rules,
            repository: project.repository().cloned(),
            tracked: OnceLock::new(),
        }
    }

    /// A rule such as `.*` is not meant to stop git.
    pub fn hides(&self, path: &Path) -> bool {
        self.rules.hides(path, false) && !path.iter().any(|part| part == ".git")
    }

    /// Git's history has such a file anyway, and git fails on one that it cannot compare.
    pub fn is_tracked(&self, path: &Path) -> bool {
        let all = || {
            self.repository
                .iter()
                .flat_map(Repository::tracked_paths)
                .collect()
        };
        self.tracked
            .get_or_init(all)
            .contains(&*self.rules.in_project(path))
    }
}
