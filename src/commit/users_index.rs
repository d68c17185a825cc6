//! Changes the user's own index, and keeps the marks that they have set in it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::error::CommitError;
use super::users_git::UsersGit;
use super::versions::{self, Files, Updates};
use crate::conversation::IndexMark;
use crate::workspace::{Repository, read_index};
use crate::worktree::quoted;

/// The index as it was before the commit.
pub struct UsersIndex<'a> {
    git: &'a UsersGit,
    repository: &'a Repository,
    pub files: Files,
    marks: BTreeMap<PathBuf, IndexMark>,
}

impl<'a> UsersIndex<'a> {
    pub async fn read(git: &'a UsersGit, repository: &'a Repository) -> Result<Self, CommitError> {
        let own = repository.clone();
        let entries = crate::blocking(move || read_index(&own.index_file(), &own))
            .await
            .ok_or(CommitError::DamagedIndex)?;
        let marks = entries
            .iter()
            .filter_map(|entry| Some((entry.path.clone(), lasting(entry.mark?)?)))
            .collect();
        Ok(Self {
            git,
            repository,
            files: versions::of_entries(entries)?,
            marks,
        })
    }

    pub async fn update(&self, updates: &Updates) -> Result<(), CommitError> {
        if updates.is_empty() {
            return Ok(());
        }
        versions::update_index(self.git, updates, self.repository).await?;
        // Git drops the marks of an entry that it replaces.
        for (mark, option) in [
            (IndexMark::SkipWorktree, "--skip-worktree"),
            (IndexMark::AssumeUnchanged, "--assume-unchanged"),
        ] {
            let marked = updates.iter().filter(|(path, version)| {
                version.is_some() && self.marks.get(*path) == Some(&mark)
            });
            let names = String::from_iter(marked.map(|(path, _)| quoted(path) + "\n"));
            if !names.is_empty() {
                self.git
                    .run(&["update-index", option, "--stdin"], names)
                    .await?;
            }
        }
        Ok(())
    }

    pub async fn restore(&self, paths: impl Iterator<Item = &PathBuf>) -> Result<(), CommitError> {
        let way_back =
            Updates::from_iter(paths.map(|path| (path.clone(), self.files.get(path).cloned())));
        self.update(&way_back).await
    }
}

/// An intent to add is met once the file is added. The other marks stay.
pub fn lasting(mark: IndexMark) -> Option<IndexMark> {
    (mark != IndexMark::IntentToAdd).then_some(mark)
}
