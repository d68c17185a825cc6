//! Reads, merges and writes files in the form that git stores them in.
//!
//! That may differ from the working tree's, by line ends or by a filter. So git itself turns each
//! side of a change into its own form, and only those are compared.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::error::CommitError;
use super::users_git::UsersGit;
use crate::conversation::{IndexEntry, IndexMark};
use crate::disk;
use crate::text::merge::merge_bytes;
use crate::tree::changed_side;
use crate::workspace::{Repository, read_index};
use crate::worktree::quoted;

/// What git has at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub mode: u32,
    pub object: String,
}

/// The files of a commit or of an index.
pub type Files = BTreeMap<PathBuf, Version>;

/// What some paths are to become. `None` removes one.
pub type Updates = BTreeMap<PathBuf, Option<Version>>;

/// One path's versions in a merge. `None` stands for no file.
pub struct Sides<'a> {
    pub base: Option<&'a Version>,
    pub present: Option<&'a Version>,
    pub wanted: Option<&'a Version>,
}

/// What a merge comes to.
#[derive(PartialEq, Eq)]
pub enum Merged {
    Clean(Option<Version>),
    /// Both sides have changed the same lines, or one has removed what the other has changed.
    Conflict,
}

impl Version {
    pub fn entry_at(&self, path: &Path, mark: Option<IndexMark>) -> IndexEntry {
        IndexEntry {
            path: path.into(),
            stage: 0,
            mode: self.mode,
            object: self.object.clone(),
            mark,
        }
    }
}

pub async fn in_index(file: &Path, repository: &Repository) -> Result<Files, CommitError> {
    let (file, repository) = (file.to_owned(), repository.clone());
    let entries = crate::blocking(move || read_index(&file, &repository)).await;
    of_entries(entries.ok_or(CommitError::DamagedIndex)?)
}

pub fn of_entries(entries: impl IntoIterator<Item = IndexEntry>) -> Result<Files, CommitError> {
    let mut files = Files::new();
    for IndexEntry {
        path,
        stage,
        mode,
        object,
        ..
    } in entries
    {
        if stage != 0 {
            return Err(CommitError::Busy);
        }
        files.insert(path, Version { mode, object });
    }
    Ok(files)
}

/// The way from one list of files to another.
pub fn between(old: &Files, new: &Files) -> Updates {
    let changed = old
        .keys()
        .chain(new.keys())
        .filter(|path| old.get(*path) != new.get(*path));
    changed
        .map(|path| (path.clone(), new.get(path).cloned()))
        .collect()
}

/// Changes the index that `git` works on.
pub async fn update_index(
    git: &UsersGit,
    updates: &Updates,
    repository: &Repository,
) -> Result<(), CommitError> {
    let no_object = repository.config().hash().null().to_string();
    let (mut removals, mut additions) = (String::new(), String::new());
    for (path, version) in updates {
        match version {
            Some(Version { mode, object }) => {
                additions += &format!("{mode:o} {object}\t{}\n", quoted(path))
            }
            None => removals += &format!("0 {no_object}\t{}\n", quoted(path)),
        }
    }
    // A file has to be gone before a folder can take its name.
    git.run(&["update-index", "--index-info"], removals + &additions)
        .await?;
    // Without this, git would take the new entries for modified until it next looks.
    let _ = git.text(&["update-index", "-q", "--refresh"]).await;
    Ok(())
}

/// Makes in `present` the change from `base` to `wanted`. A merged text passes through `scratch`.
pub async fn merge(
    git: &UsersGit,
    Sides {
        base,
        present,
        wanted,
    }: Sides<'_>,
    scratch: &Path,
) -> Result<Merged, CommitError> {
    if let Some(version) = changed_side(&base, &present, &wanted) {
        return Ok(Merged::Clean(version.cloned()));
    }
    let (Some(base), Some(present), Some(wanted)) = (base, present, wanted) else {
        return Ok(Merged::Conflict);
    };
    let mode = if wanted.mode == base.mode {
        present.mode
    } else {
        wanted.mode
    };
    let object = if let Some(object) = changed_side(&base.object, &present.object, &wanted.object) {
        object.clone()
    } else {
        let read = async |version: &Version| {
            git.run(&["cat-file", "blob", &version.object], String::new())
                .await
        };
        let Some(merged) = merge_bytes(
            &read(base).await?,
            &read(present).await?,
            &read(wanted).await?,
        ) else {
            return Ok(Merged::Conflict);
        };
        let file = scratch.join("merged");
        disk::store_unsynced(&file, &merged)?;
        git.text(&[
            "hash-object".as_ref(),
            "-w".as_ref(),
            "--no-filters".as_ref(),
            file.as_os_str(),
        ])
        .await?
    };
    Ok(Merged::Clean(Some(Version { mode, object })))
}
