//! Commits to a new branch, in a working tree of its own, so that the user's is left alone.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::Committed;
use super::error::CommitError;
use super::plan::PlannedCommit;
use crate::conversation::GitChange;
use crate::disk;
use crate::files::{FolderAs, Node, entries_in};
use crate::tree::show_relative;
use crate::workspace::{Class, Classifier, read_git_data};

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
        let is_refused = matches!(made, Err(CommitError::HookTookUsersWork(_)));
        let Some(id) = self
            .first_commit_towards(&branch)
            .await
            .filter(|_| !is_refused)
        else {
            self.git.text(&["update-ref", "-d", &branch]).await?;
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
            changed_by_hooks: Vec::new(),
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
        let mut lent = Vec::new();
        if self.has_hooks {
            git.text(&["checkout-index", "--all", "--index"]).await?;
            lent = self.lend_tools(tree).await?;
        }
        let listing = ["ls-files", "-z"];
        let planned = git.paths(&listing).await?;
        git.commit(&self.message_file(message)?, stop).await?;
        let committed = git.paths(&listing).await?;
        let is_lent = |path: &&PathBuf| lent.iter().any(|folder| path.starts_with(folder));
        let added = Vec::from_iter(
            committed
                .difference(&planned)
                .filter(is_lent)
                .map(|path| show_relative(path)),
        );
        if !added.is_empty() {
            return Err(CommitError::HookTookUsersWork(added));
        }
        Ok(())
    }

    /// Hooks and their tools often lie in ignored folders, such as `.husky/_` and `node_modules`. Nothing
    /// else is lent, since a hook could write there. Returns the folders.
    async fn lend_tools(&self, tree: &Path) -> Result<Vec<PathBuf>, CommitError> {
        let listing = [
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ];
        let top = &self.repository.top;
        let hooks = self.repository.hooks_folder();
        let hooks = hooks
            .as_ref()
            .and_then(|hooks| hooks.strip_prefix(top).ok());
        let mut classifier = Classifier::new(top);
        let mut folders = Vec::new();
        for path in self.git.paths(&listing).await? {
            let users = top.join(&path);
            if !users.is_dir() {
                continue;
            }
            if classifier.classify(&users, true).class == Class::Dependencies {
                folders.push(path);
            } else if let Some(hooks) = hooks
                && hooks.starts_with(&path)
            {
                folders.push(hooks.into());
            }
        }
        for folder in &folders {
            lend(&top.join(folder), &tree.join(folder));
        }
        Ok(folders)
    }
}

/// The folder itself is a real one with copies of its files, since git would take a link for a file
/// that no rule ignores. A hook that lacks its tool after all says so itself.
fn lend(users: &Path, own: &Path) {
    for entry in entries_in(users) {
        let target = own.join(entry.file_name());
        let node = match Node::read_any(users, entry.file_name().as_ref(), FolderAs::Entry) {
            Ok(file @ Node::File { .. }) => file,
            _ => Node::Link(entry.path().into()),
        };
        let _ = disk::put(&target, &node);
    }
}
