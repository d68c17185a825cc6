//! Says what a sandboxed command may not do to the files that `.redraftignore` hides.
//!
//! Landlock knows no patterns, and closing one file closes each new one beside it. So where calls can be
//! held, the broker judges every open by these rules.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::workspace::{Hidden, Workspace};

/// The hidden files of one worktree.
#[derive(Clone, Debug, Default)]
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux holds calls")
)]
pub struct HiddenFiles {
    rules: Hidden,
    /// Git's history has these anyway, and git fails on a tracked file that it cannot compare.
    tracked: HashSet<PathBuf>,
    /// These are the lists themselves, which only git may change.
    pub lists: Vec<PathBuf>,
}

#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux holds calls")
)]
impl HiddenFiles {
    /// `workspace` is that of the `project`, or of a stage of it. This blocks.
    pub fn of(workspace: &Workspace, project: &Workspace) -> Option<Self> {
        if !workspace.hides_anything() {
            return None;
        }
        let rules = workspace.hidden().clone();
        let mut tracked = HashSet::from_iter(
            project
                .repository()
                .into_iter()
                .flat_map(|found| found.tracked_paths()),
        );
        tracked.retain(|path: &PathBuf| rules.hides(path, false));
        // A stage keeps the project's rules, and its review has a caution for a change to them.
        let lists = rules.files().filter(|_| !workspace.is_stage()).collect();
        Some(Self {
            rules,
            tracked,
            lists,
        })
    }

    /// A rule such as `.*` is not meant to stop git.
    pub fn hides(&self, path: &Path) -> bool {
        self.rules.hides(path, false) && !path.iter().any(|part| part == ".git")
    }

    pub fn is_tracked(&self, path: &Path) -> bool {
        self.tracked.contains(&*self.rules.in_project(path))
    }
}
