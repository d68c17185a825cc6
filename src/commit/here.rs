//! Commits on what is checked out. The working tree has to hold the changes by then, since the hooks
//! look at that.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::Committed;
use super::error::CommitError;
use super::plan::PlannedCommit;
use super::users_git::UsersGit;
use super::versions::{self, Clash, Files, Updates};
use crate::conversation::{GitChange, GitData, RefTarget};
use crate::disk;
use crate::files::Respelling;
use crate::tree::show_relative;
use crate::workspace::read_git_data;

const REASON: &str = "redraft: the commit is taken back";

impl PlannedCommit {
    /// Fails if [`Self::make_here`] would, for what is known before any hook runs.
    pub async fn check_here(&self) -> Result<(), CommitError> {
        self.index_updates(&self.users_index().await?)
            .await
            .map(drop)
    }

    /// The user's index gets the changes first, so that a kill leaves them added and never reversed.
    pub async fn make_here(
        &self,
        message: &str,
        stop: &CancellationToken,
    ) -> Result<Committed, CommitError> {
        let index = self.users_index().await?;
        let mut updates = self.index_updates(&index).await?;
        let earlier = self.git_data().await;
        versions::update_index(&self.git, &updates, &self.repository).await?;
        let (id, by_hooks) = match self.commit_own_index(message, stop).await {
            Ok(made) => made,
            Err(error) => {
                let way_back = updates
                    .into_keys()
                    .map(|path| (path.clone(), index.get(&path).cloned()));
                versions::update_index(&self.git, &way_back.collect(), &self.repository).await?;
                return Err(error);
            }
        };

        let mut warnings = Vec::new();
        let mut following = by_hooks;
        following.retain(|path, _| {
            let planned = self
                .updates
                .get(path)
                .cloned()
                .unwrap_or_else(|| self.in_parent.get(path).cloned());
            updates
                .get(path)
                .cloned()
                .unwrap_or_else(|| index.get(path).cloned())
                == planned
        });
        if !following.is_empty() {
            match versions::update_index(&self.git, &following, &self.repository).await {
                Ok(()) => updates.extend(following),
                Err(error) => warnings.push(format!(
                    "git's index lacks what a hook has changed: {error}"
                )),
            }
        }
        let changes = earlier
            .into_iter()
            .filter_map(|(folder, before)| self.change_of(&folder, before, &id, &updates));
        Ok(Committed {
            changes: changes.collect(),
            id,
            warnings,
        })
    }

    async fn users_index(&self) -> Result<Files, CommitError> {
        versions::in_index(&self.repository.index_file(), &self.repository).await
    }

    /// What the user has added to the index stays added, on top of the commit.
    async fn index_updates(&self, index: &Files) -> Result<Updates, CommitError> {
        if self.repository.head_commit() != self.parent {
            return Err(CommitError::HeadMoved);
        }
        let moved_away = BTreeSet::from_iter(self.sources.values());
        let mut updates = Updates::new();
        let mut clashes = Vec::new();
        for (path, wanted) in &self.updates {
            let earlier = self.sources.get(path).unwrap_or(path);
            let added = index.get(earlier).or(index.get(path));
            let sides = [self.in_parent.get(earlier), added, wanted.as_ref()];
            match versions::merge(&self.git, sides, self.scratch.path()).await? {
                Ok(merged) => drop(updates.insert(path.clone(), merged)),
                // What was added goes with the file to its new path.
                Err(Clash) if moved_away.contains(path) => drop(updates.insert(path.clone(), None)),
                Err(Clash) => clashes.push(show_relative(path)),
            }
        }
        if clashes.is_empty() {
            Ok(updates)
        } else {
            Err(CommitError::RestsOnIndex(clashes))
        }
    }

    /// Returns the commit's id, and what hooks have changed in it.
    async fn commit_own_index(
        &self,
        message: &str,
        stop: &CancellationToken,
    ) -> Result<(String, Updates), CommitError> {
        let index = self.scratch.path().join("commit.index");
        // A copy knows which files are unchanged, so git need not read them all.
        if self.repository.index_file().exists() {
            disk::copy_over(
                &self.repository.index_file(),
                &index,
                &Respelling::default(),
            )?;
        }
        let git = self.git.with_index(&index);
        self.fill_index(&git).await?;
        let planned = versions::in_index(&index, &self.repository).await?;
        let users_work = self.not_in_index(&git).await?;
        if self.repository.head_commit() != self.parent {
            return Err(CommitError::HeadMoved);
        }
        if let Err(error) = git.commit(&self.message_file(message)?, stop).await {
            // A stop may have come during a hook that runs after the commit.
            let in_head = git.text(&["rev-parse", "HEAD^{tree}"]).await.ok();
            if self.repository.head_commit() == self.parent
                || in_head != git.text(&["write-tree"]).await.ok()
            {
                return Err(error);
            }
        }
        let id = self
            .repository
            .head_commit()
            .ok_or(CommitError::HeadMoved)?;
        let committed = versions::in_index(&index, &self.repository).await?;
        let paths = planned.keys().chain(committed.keys());
        let changed = paths.filter(|path| planned.get(*path) != committed.get(*path));
        let by_hooks =
            Updates::from_iter(changed.map(|path| (path.clone(), committed.get(path).cloned())));
        if by_hooks.is_empty() {
            return Ok((id, by_hooks));
        }

        // A hook that formats a file and adds it again adds all that is in it.
        let still_left = self.not_in_index(&git).await?;
        let taken = users_work
            .difference(&still_left)
            .filter(|path| by_hooks.contains_key(*path));
        let taken = Vec::from_iter(taken.map(|path| show_relative(path)));
        if taken.is_empty() {
            return Ok((id, by_hooks));
        }
        match &self.parent {
            Some(parent) => {
                git.text(&["update-ref", "-m", REASON, "HEAD", parent, &id])
                    .await?
            }
            None => git.text(&["update-ref", "-d", "HEAD", &id]).await?,
        };
        Err(CommitError::HookTookUsersWork(taken))
    }

    /// The files with work that `git`'s index lacks. Only a hook could add those.
    async fn not_in_index(&self, git: &UsersGit) -> Result<BTreeSet<PathBuf>, CommitError> {
        if !self.has_hooks {
            return Ok(BTreeSet::new());
        }
        git.paths(&[
            "ls-files",
            "-z",
            "--modified",
            "--others",
            "--exclude-standard",
        ])
        .await
    }

    /// A linked working tree has its index in one git folder, and its branch in another.
    async fn git_data(&self) -> Vec<(PathBuf, GitData)> {
        let folders = [
            self.repository.git_folder.clone(),
            self.repository.common_folder(),
        ];
        let real = BTreeSet::from_iter(
            folders
                .into_iter()
                .filter_map(|folder| dunce::canonicalize(folder).ok()),
        );
        crate::blocking(move || {
            real.into_iter()
                .map(|folder| (folder.clone(), read_git_data(&folder)))
                .collect()
        })
        .await
    }

    /// This is worked out and not read, so that it holds nothing that the user has done meanwhile.
    fn change_of(
        &self,
        folder: &Path,
        before: GitData,
        id: &str,
        index: &Updates,
    ) -> Option<GitChange> {
        let is = |other: &Path| same_file::is_same_file(folder, other).unwrap_or(false);
        let mut after = before.clone();
        if is(&self.repository.common_folder()) {
            after.refs.extend(
                self.repository
                    .branch_ref()
                    .map(|branch| (branch, id.into())),
            );
        }
        if is(&self.repository.git_folder) {
            after.commit = Some(id.into());
            if after.branch().is_none() {
                after.head = Some(RefTarget::Commit(id.into()));
            }
            after.index.retain(|entry| !index.contains_key(&entry.path));
            after.index.extend(
                index
                    .iter()
                    .filter_map(|(path, version)| Some(version.as_ref()?.entry_at(path))),
            );
        }
        GitChange::between(self.workspace.recorded_path(folder), &before, &after)
    }
}
