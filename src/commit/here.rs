//! Commits on what is checked out. The working tree has to hold the changes by then, since the hooks
//! look at that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::Committed;
use super::error::CommitError;
use super::plan::PlannedCommit;
use super::users_index::{UsersIndex, lasting};
use super::users_work::UsersWork;
use super::versions::{self, Files, Merged, Sides, Updates};
use crate::conversation::{GitChange, GitData, RefTarget};
use crate::disk;
use crate::files::Respelling;
use crate::tree::show_relative;
use crate::workspace::read_git_data;

const REASON: &str = "redraft: the commit is taken back";

impl PlannedCommit {
    /// Fails if [`Self::make_here`] would, for what is known before any hook runs.
    pub async fn check_here(&self) -> Result<(), CommitError> {
        let index = UsersIndex::read(&self.git, &self.repository).await?;
        self.index_updates(&index.files).await.map(drop)
    }

    /// The user's index gets the changes first, so that a kill leaves them added and never reversed.
    pub async fn make_here(
        &self,
        message: &str,
        stop: &CancellationToken,
    ) -> Result<Committed, CommitError> {
        let index = UsersIndex::read(&self.git, &self.repository).await?;
        let mut updates = self.index_updates(&index.files).await?;
        let earlier = self.git_data().await;
        index.update(&updates).await?;
        let (id, by_hooks) = match self.commit_own_index(message, stop).await {
            Ok(made) => made,
            Err(error) => {
                index.restore(updates.keys()).await?;
                return Err(error);
            }
        };

        // The index follows a hook's change, unless the user has added something of their own there.
        let mut following = by_hooks.clone();
        following.retain(|path, _| index.files.get(path) == self.in_parent.get(path));
        let mut warnings = Vec::new();
        match index.update(&following).await {
            Ok(()) => updates.extend(following),
            Err(error) => warnings.push(format!(
                "git's index lacks what a hook has changed: {error}"
            )),
        }
        let changes = earlier
            .into_iter()
            .filter_map(|(folder, before)| self.change_of(&folder, before, &id, &updates));
        Ok(Committed {
            changes: changes.collect(),
            changed_by_hooks: by_hooks
                .into_keys()
                .map(|path| self.repository.top.join(path))
                .collect(),
            id,
            warnings,
        })
    }

    /// What the user has added to the index stays added, on top of the commit.
    async fn index_updates(&self, index: &Files) -> Result<Updates, CommitError> {
        if self.has_head_moved() {
            return Err(CommitError::HeadMoved);
        }
        let moved_away = BTreeSet::from_iter(self.sources.values());
        let mut updates = Updates::new();
        let mut conflicts = Vec::new();
        for (path, wanted) in &self.updates {
            let earlier = self.sources.get(path).unwrap_or(path);
            let sides = Sides {
                base: self.in_parent.get(earlier),
                present: index.get(earlier).or(index.get(path)),
                wanted: wanted.as_ref(),
            };
            match versions::merge(&self.git, sides, self.scratch.path()).await? {
                Merged::Clean(merged) => drop(updates.insert(path.clone(), merged)),
                // What was added goes with the file to its new path.
                Merged::Conflict if moved_away.contains(path) => {
                    drop(updates.insert(path.clone(), None))
                }
                Merged::Conflict => conflicts.push(show_relative(path)),
            }
        }
        if conflicts.is_empty() {
            Ok(updates)
        } else {
            Err(CommitError::RestsOnIndex(conflicts))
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
        let users_work = UsersWork::beside(&index, &planned, self).await?;
        if self.has_head_moved() {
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
        let tip = self
            .repository
            .head_commit()
            .ok_or(CommitError::HeadMoved)?;
        let id = self
            .first_commit_towards(&tip)
            .await
            .ok_or(CommitError::HeadMoved)?;
        let judging = async {
            let committed = versions::in_index(&index, &self.repository).await?;
            let by_hooks = versions::between(&planned, &committed);
            let taken = users_work.found_in(&by_hooks, &planned, self).await?;
            if !taken.is_empty() {
                return Err(CommitError::HookTookUsersWork(taken));
            }
            Ok((id, by_hooks))
        };
        let judged = judging.await;
        // An error says that nothing was committed, so the commit has to go.
        if judged.is_err() {
            match &self.parent {
                Some(parent) => {
                    git.text(&["update-ref", "-m", REASON, "HEAD", parent, &tip])
                        .await?
                }
                None => git.text(&["update-ref", "-d", "HEAD", &tip]).await?,
            };
        }
        judged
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
            let marks = BTreeMap::from_iter(
                before
                    .index
                    .iter()
                    .filter_map(|entry| Some((&entry.path, lasting(entry.mark?)?))),
            );
            after.index.retain(|entry| !index.contains_key(&entry.path));
            after
                .index
                .extend(index.iter().filter_map(|(path, version)| {
                    Some(version.as_ref()?.entry_at(path, marks.get(path).copied()))
                }));
        }
        GitChange::between(self.workspace.recorded_path(folder), &before, &after)
    }
}
