//! Finds out whether a hook has added the user's uncommitted work to a commit, as one does that formats
//! a file and adds it again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::error::CommitError;
use super::plan::PlannedCommit;
use super::versions::{self, Files, Merged, Sides, Updates};
use crate::disk;
use crate::files::Respelling;
use crate::tree::show_relative;

/// What the working tree holds beside the commit, before any hook has run.
#[derive(Default)]
pub struct UsersWork {
    edits: Updates,
    untracked: BTreeSet<PathBuf>,
}

impl UsersWork {
    /// `index` has just the `planned` files, which the commit is to hold.
    pub async fn beside(
        index: &Path,
        planned: &Files,
        plan: &PlannedCommit,
    ) -> Result<Self, CommitError> {
        if !plan.has_hooks {
            return Ok(Self::default());
        }
        let copy = index.with_extension("with-edits");
        disk::copy_over(index, &copy, &Respelling::default())?;
        let git = plan.git.with_index(&copy);
        git.text(&["add", "--update"]).await?;
        Ok(Self {
            edits: versions::between(planned, &versions::in_index(&copy, &plan.repository).await?),
            untracked: git
                .paths(&["ls-files", "-z", "--others", "--exclude-standard"])
                .await?,
        })
    }

    /// The paths at which the hooks' changes to the `planned` files hold some of this work.
    pub async fn found_in(
        &self,
        by_hooks: &Updates,
        planned: &Files,
        plan: &PlannedCommit,
    ) -> Result<Vec<String>, CommitError> {
        let mut paths = Vec::new();
        for (path, committed) in by_hooks {
            let is_taken = match self.edits.get(path) {
                None => self.untracked.contains(path),
                Some(users) => {
                    let sides = Sides {
                        base: planned.get(path),
                        present: committed.as_ref(),
                        wanted: users.as_ref(),
                    };
                    // An edit that was taken adds nothing any more, or clashes with how it was formatted.
                    match versions::merge(&plan.git, sides, plan.scratch.path()).await? {
                        Merged::Clean(with_edit) => with_edit == *committed,
                        Merged::Conflict => true,
                    }
                }
            };
            if is_taken {
                paths.push(show_relative(path));
            }
        }
        Ok(paths)
    }
}
