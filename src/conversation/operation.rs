//! Defines what one step of the history changes. These types are part of the stored format.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::call_id::CallId;
use super::caution::Caution;
use super::git_change::GitChange;
use super::worktree_id::WorktreeId;
use crate::tree::{Change, Delta, Digest, FileState, Role, path_map, stored_name};

/// What one call, apply, discard, undo or redo changes, in all worktrees at once.
///
/// An operation holds all that its undo restores. So undo is the same for every kind: it inverts
/// the operation, and rebases that onto what the worktrees hold by then.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Operation {
    #[serde(skip_serializing_if = "Delta::is_empty")]
    pub project: Delta,
    #[serde(skip_serializing_if = "StageDelta::is_empty")]
    pub stage: StageDelta,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list: Option<ChangeList>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<GitChange>,
    /// Until a message holds the operation, a file of this name does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<CallId>,
    /// Where the project lay in its repository, if it is a package there. Paths start at the project,
    /// so one that begins with `..` means the same only while this holds.
    #[serde(
        with = "stored_name::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub package: Option<PathBuf>,
}

/// An operation's changes to build output, to git's files and outside the project. One build makes
/// thousands, so they are kept in the blob store and read only for an undo.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeList {
    /// It names a [`Delta`], as JSON.
    pub digest: Digest,
    /// The first few places where they lie, as those are shown.
    pub places: Vec<String>,
    #[serde(skip)]
    pub is_inverted: bool,
}

/// What an operation changes in the stage.
///
/// A staged change is the way from a path's base to its file. An edit in the stage moves the file.
/// An apply moves the base, up to what the project has taken.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StageDelta {
    #[serde(default, skip_serializing_if = "Delta::is_empty")]
    pub files: Delta,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bases: Vec<BaseChange>,
}

/// A change to what one path of a stage stands on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BaseChange {
    #[serde(with = "stored_name")]
    pub path: PathBuf,
    pub before: Base,
    pub after: Base,
}

/// What a staged file stands on, and what its review has to say of the way from there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Base {
    /// The project's version that the file was made from.
    pub version: FileState,
    #[serde(skip_serializing_if = "Role::is_default")]
    pub role: Role,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<Caution>,
    /// A file tool has written the file, so its content is looked over for cautions too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_written_by_tool: bool,
    /// Each version that a file tool has written inside this package.
    #[serde(with = "path_map", skip_serializing_if = "BTreeMap::is_empty")]
    pub written_inside: BTreeMap<PathBuf, Vec<FileState>>,
}

impl Base {
    pub fn at(version: FileState) -> Self {
        Self {
            version,
            ..Self::default()
        }
    }
}

impl Operation {
    /// An operation that changes the files of one worktree.
    pub fn in_worktree(worktree: WorktreeId, files: Delta) -> Self {
        let mut operation = Self::default();
        *operation.files_mut(worktree) = files;
        operation
    }

    /// Notes where the project lies, if any path depends on that.
    pub fn made_in_package(mut self, package: &Path) -> Self {
        let in_git = self.git.iter().map(|change| &change.folder);
        let in_project = self.project.iter().map(|change| &change.path).chain(in_git);
        let mut paths = in_project.chain(self.stage.paths());
        let is_needed = paths.any(|path| path.starts_with(".."));
        drop(paths);
        self.package = is_needed.then(|| package.into());
        self
    }

    pub fn is_empty(&self) -> bool {
        self.project.is_empty()
            && self.list.is_none()
            && self.git.is_empty()
            && self.stage.is_empty()
    }

    pub fn files_mut(&mut self, worktree: WorktreeId) -> &mut Delta {
        match worktree {
            WorktreeId::Project => &mut self.project,
            WorktreeId::Stage => &mut self.stage.files,
        }
    }

    /// Every change to a file, with the worktree that it is made in.
    pub fn changes(&self) -> impl Iterator<Item = (WorktreeId, &Change)> {
        let in_project = self
            .project
            .iter()
            .map(|change| (WorktreeId::Project, change));
        let in_stage = self
            .stage
            .files
            .iter()
            .map(|change| (WorktreeId::Stage, change));
        in_project.chain(in_stage)
    }

    pub fn invert(&self) -> Self {
        Self {
            project: self.project.invert(),
            stage: self.stage.invert(),
            list: self.list.clone().map(|list| ChangeList {
                is_inverted: !list.is_inverted,
                ..list
            }),
            git: self.git.iter().rev().map(GitChange::invert).collect(),
            id: None,
            package: self.package.clone(),
        }
    }
}

impl StageDelta {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.bases.is_empty()
    }

    /// Each path whose file or base changes. A path may come more than once.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let of_files = self.files.iter().map(|change| &change.path);
        of_files.chain(self.bases.iter().map(|change| &change.path))
    }

    fn invert(&self) -> Self {
        let invert = |change: &BaseChange| BaseChange {
            path: change.path.clone(),
            before: change.after.clone(),
            after: change.before.clone(),
        };
        Self {
            files: self.files.invert(),
            bases: self.bases.iter().rev().map(invert).collect(),
        }
    }
}
