//! Commits to a new branch, in a working tree of its own, so that the user's is left alone.

use std::ffi::OsStr;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::Committed;
use super::error::CommitError;
use super::plan::PlannedCommit;
use crate::conversation::GitChange;
use crate::disk;
use crate::files::Node;
use crate::workspace::read_git_data;

impl PlannedCommit {
    pub async fn make_on_new_branch(
        &self,
        name: &str,
        message: &str,
        stop: &CancellationToken,
    ) -> Result<Committed, CommitError> {
        let Some(parent) = &self.parent else {
            return Err(CommitError::NoParent);
        };
        let common = dunce::canonicalize(self.repository.common_folder())?;
        let folder = common.clone();
        let before = crate::blocking(move || read_git_data(&folder)).await;
        self.git
            .text(&["branch", "--no-track", "--", name, parent])
            .await?;

        let tree = self.scratch.path().join("tree");
        let made = self.commit_in(&tree, name, message, stop).await;
        let _ = self
            .git
            .text(&[
                "worktree".as_ref(),
                "remove".as_ref(),
                "--force".as_ref(),
                tree.as_os_str(),
            ])
            .await;
        let branch = format!("refs/heads/{name}");
        // A stop may have come during a hook that runs after the commit.
        let Some(id) = self.repository.commit_of(&branch).filter(|id| id != parent) else {
            self.git
                .text(&["update-ref", "-d", &branch, parent])
                .await?;
            return Err(made.err().unwrap_or(CommitError::Empty));
        };
        let mut after = before.clone();
        after.refs.insert(branch, id.clone());
        Ok(Committed {
            changes: vec![GitChange::of(
                self.workspace.recorded_path(&common),
                &before,
                &after,
            )],
            id,
            warnings: Vec::new(),
        })
    }

    async fn commit_in(
        &self,
        tree: &Path,
        branch: &str,
        message: &str,
        stop: &CancellationToken,
    ) -> Result<(), CommitError> {
        let add = ["worktree", "add", "--quiet", "--no-checkout", "--"].map(OsStr::new);
        self.git
            .text(&[&add[..], &[tree.as_os_str(), branch.as_ref()]].concat())
            .await?;
        let git = self.git.in_folder(tree);
        self.fill_index(&git).await?;
        // Only a hook needs the files.
        if self.has_hooks {
            git.text(&["checkout-index", "--all", "--index"]).await?;
            self.link_ignored(tree).await?;
        }
        git.commit(&self.message_file(message)?, stop).await
    }

    /// Hooks and their tools often lie in ignored folders, such as `.husky/_` and `node_modules`.
    async fn link_ignored(&self, tree: &Path) -> Result<(), CommitError> {
        let listing = [
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ];
        for path in self.git.paths(&listing).await? {
            let (own, users) = (
                tree.join(path.components().as_path()),
                self.repository.top.join(&path),
            );
            if own.symlink_metadata().is_err() {
                // A hook that lacks its tool says so itself.
                let _ = disk::put(&own, &Node::Link(users.into()));
            }
        }
        Ok(())
    }
}
