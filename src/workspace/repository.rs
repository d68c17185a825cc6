//! Finds and reads the git repository that a workspace lies in. Git is never run, since its
//! configuration can name programs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gix_discover::repository::Kind;

use super::git_config::GitConfig;
use super::git_objects::GitObjects;
use super::reftable;
use crate::conversation::RefTarget;
use crate::files::{entries_in, resolve};
use crate::text::{excerpt, short_commit};

/// An index that has an entry is longer than a header and the longest checksum.
const EMPTY_INDEX_BYTES: u64 = 44;

/// The folders of a git repository.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of the working tree.
    pub top: PathBuf,
    /// The folder with this working tree's `HEAD` and index.
    pub git_folder: PathBuf,
}

impl Repository {
    /// Finds the nearest repository at or above `start`.
    pub fn find(start: &Path) -> Option<Self> {
        start.ancestors().find_map(Self::at)
    }

    /// The repository whose working tree begins here. A `.git` that git would not accept does not
    /// count.
    pub fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let git_folder = match gix_discover::is_git(&dot_git).ok()? {
            Kind::WorkTree {
                linked_git_dir: Some(folder),
            }
            | Kind::Submodule { git_dir: folder } => folder,
            _ => dot_git,
        };
        Some(Self {
            top: top.into(),
            git_folder,
        })
    }

    /// A repository of which only git's own data will be asked.
    pub fn of_git_folder(git_folder: &Path) -> Self {
        Self {
            top: git_folder.parent().unwrap_or(git_folder).into(),
            git_folder: git_folder.into(),
        }
    }

    /// Every working tree that shares this one's refs, and this one too.
    pub fn working_trees(&self) -> Vec<Self> {
        let common = self.common_folder();
        let linked = entries_in(&common.join("worktrees")).filter_map(|entry| {
            let dot_git =
                gix_discover::path::from_plain_file(&entry.path().join("gitdir"))?.ok()?;
            Some(Self {
                top: entry.path().join(dot_git).parent()?.into(),
                git_folder: entry.path(),
            })
        });
        linked.chain([Self::of_git_folder(&common)]).collect()
    }

    /// The files that the repository's own configuration includes, whether they exist or not.
    pub fn included_files(&self) -> Vec<PathBuf> {
        let common = self.common_folder();
        self.config()
            .included_by_repository()
            .iter()
            .map(|path| common.join(path))
            .collect()
    }

    /// The real path of the folder in which git looks for hooks.
    pub fn hooks_folder(&self) -> Option<PathBuf> {
        let configured = self.config().hooks_folder();
        let folder = configured.unwrap_or_else(|| self.common_folder().join("hooks"));
        resolve(&self.top, &folder).ok()
    }

    /// The folder with the objects and the configuration, which linked working trees share.
    pub fn common_folder(&self) -> PathBuf {
        match gix_discover::path::from_plain_file(&self.git_folder.join("commondir")) {
            Some(Ok(common)) => self.git_folder.join(common),
            _ => self.git_folder.clone(),
        }
    }

    /// The real path of the common folder, if that really is this working tree's. Anything that can
    /// write in `project` can make a `.git` there lead to another repository, so the folder has to
    /// point back.
    pub fn proven_common_folder(&self, project: &Path) -> Option<PathBuf> {
        let real = |path: PathBuf| dunce::canonicalize(path).ok();
        let git_folder = real(self.git_folder.clone())?;
        let common = real(self.common_folder())?;
        let working_tree = if git_folder == common {
            self.config()
                .working_tree()
                .map(|path| git_folder.join(path))
        } else if git_folder.parent()? == common.join("worktrees") {
            let dot_git = gix_discover::path::from_plain_file(&git_folder.join("gitdir"))?.ok()?;
            git_folder.join(dot_git).parent().map(PathBuf::from)
        } else {
            return None;
        };
        let points_back = working_tree.and_then(real).as_ref() == Some(&self.top);
        (self.top != project || points_back).then_some(common)
    }

    pub fn objects(&self) -> Option<GitObjects> {
        GitObjects::at(&self.common_folder().join("objects"), self.config().hash())
    }

    pub fn config(&self) -> GitConfig {
        GitConfig::of_repository(&self.git_folder, &self.common_folder())
    }

    /// The real path of each file in the index.
    pub fn tracked_paths(&self) -> Vec<PathBuf> {
        let Some(index) = self.index(self.config().hash()) else {
            return Vec::new();
        };
        let paths = index.entries().iter().map(|entry| entry.path(&index));
        let paths = paths.filter_map(|path| gix_path::from_bstr(path).ok());
        paths.map(|path| self.top.join(path)).collect()
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_folder.join("index")
    }

    /// Returns `None` if nothing is tracked, or the index cannot be read.
    pub fn index(&self, hash: gix_hash::Kind) -> Option<gix_index::File> {
        index_at(&self.index_file(), hash)
    }

    /// Each ref with its commit, but for those that follow another ref or a remote. A detached
    /// `HEAD` counts as one.
    pub fn refs(&self) -> BTreeMap<String, String> {
        let mut targets =
            reftable::read(&self.common_folder()).unwrap_or_else(|| self.refs_in_files());
        // A reftable also holds git's notes to itself, such as `ORIG_HEAD`.
        targets.retain(|name, _| name.starts_with("refs/"));
        targets.extend(self.target_of("HEAD").map(|head| ("HEAD".into(), head)));
        let with_commit = |(name, target): (String, RefTarget)| match target {
            RefTarget::Commit(commit) if !name.starts_with("refs/remotes/") => Some((name, commit)),
            _ => None,
        };
        targets.into_iter().filter_map(with_commit).collect()
    }

    /// The id that a ref of this full name leads to directly.
    pub fn commit_of(&self, name: &str) -> Option<String> {
        match self.target_of(name)? {
            RefTarget::Commit(commit) => Some(commit),
            RefTarget::Ref(_) => None,
        }
    }

    /// The full name of the branch that is checked out.
    pub fn branch_ref(&self) -> Option<String> {
        match self.target_of("HEAD")? {
            RefTarget::Ref(name) => Some(name),
            RefTarget::Commit(_) => None,
        }
    }

    /// The id of the commit that is checked out, if there is one.
    pub fn head_commit(&self) -> Option<String> {
        self.commit_of(self.branch_ref().as_deref().unwrap_or("HEAD"))
    }

    /// The name of the branch that is checked out, or else the start of the commit's id.
    pub fn branch(&self) -> Option<String> {
        Some(match self.target_of("HEAD")? {
            RefTarget::Ref(name) => excerpt(name.trim_start_matches("refs/heads/"), 30),
            RefTarget::Commit(commit) => short_commit(&commit).into(),
        })
    }

    pub fn has_reftable(&self) -> bool {
        self.git_folder.join("reftable").is_dir()
    }

    pub(super) fn target_of(&self, name: &str) -> Option<RefTarget> {
        let folder = if name == "HEAD" {
            self.git_folder.clone()
        } else {
            self.common_folder()
        };
        if let Some(mut refs) = reftable::read(&folder) {
            return refs.remove(name);
        }
        // To read the configuration for the kind of hash would take longer than to try both.
        let find = |&hash| {
            gix_ref::file::Store::at(folder.clone(), hash)
                .find(name)
                .ok()
        };
        gix_hash::Kind::all().iter().find_map(find).map(target)
    }

    fn refs_in_files(&self) -> BTreeMap<String, RefTarget> {
        let store = gix_ref::file::Store::at(self.common_folder(), self.config().hash());
        let Ok(refs) = store.iter() else {
            return BTreeMap::new();
        };
        let all = refs.all().into_iter().flatten().flatten();
        all.map(|found| (found.name.to_string(), target(found)))
            .collect()
    }
}

pub fn index_at(file: &Path, hash: gix_hash::Kind) -> Option<gix_index::File> {
    let found = file.metadata().ok()?;
    if !found.is_file() || found.len() <= EMPTY_INDEX_BYTES {
        return None;
    }
    gix_index::File::at(file, hash, true, Default::default()).ok()
}

fn target(found: gix_ref::Reference) -> RefTarget {
    match found.target {
        gix_ref::Target::Symbolic(name) => RefTarget::Ref(name.to_string()),
        gix_ref::Target::Object(id) => RefTarget::Commit(id.to_string()),
    }
}
