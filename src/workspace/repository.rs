//! Finds and reads the git repository that a workspace lies in. Git is never run, since its
//! configuration can name programs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gix_discover::repository::Kind;

use super::git_config::GitConfig;
use crate::text::excerpt;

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

    pub fn config(&self) -> GitConfig {
        GitConfig::of_repository(&self.git_folder, &self.common_folder())
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_folder.join("index")
    }

    /// Returns `None` if nothing is tracked, or the index cannot be read.
    pub fn index(&self, hash: gix_hash::Kind) -> Option<gix_index::File> {
        let path = self.index_file();
        let found = path.metadata().ok()?;
        if !found.is_file() || found.len() <= EMPTY_INDEX_BYTES {
            return None;
        }
        gix_index::File::at(path, hash, true, Default::default()).ok()
    }

    /// Each ref with its commit, but for those that follow another ref or a remote. A detached
    /// `HEAD` counts as one. A repository that keeps its refs in a reftable has none here.
    pub fn refs(&self) -> BTreeMap<String, String> {
        let hash = self.config().hash();
        let head = gix_ref::file::Store::at(self.git_folder.clone(), hash).find_loose("HEAD");
        let mut found = Vec::from_iter(head.ok().map(gix_ref::Reference::from));
        let store = gix_ref::file::Store::at(self.common_folder(), hash);
        if let Ok(refs) = store.iter()
            && let Ok(all) = refs.all()
        {
            found.extend(all.flatten());
        }
        let with_commit = |found: gix_ref::Reference| {
            Some((found.name.to_string(), found.target.try_id()?.to_string()))
        };
        let refs = found.into_iter().filter_map(with_commit);
        refs.filter(|(name, _)| !name.starts_with("refs/remotes/"))
            .collect()
    }

    /// The id that a ref of this full name leads to directly.
    pub fn commit_of(&self, name: &str) -> Option<String> {
        let folder = if name == "HEAD" {
            self.git_folder.clone()
        } else {
            self.common_folder()
        };
        // To read the configuration for the kind of hash would take longer than to try both.
        let found = gix_hash::Kind::all().iter().find_map(|&hash| {
            gix_ref::file::Store::at(folder.clone(), hash)
                .find(name)
                .ok()
        })?;
        Some(found.target.try_id()?.to_string())
    }

    /// The full name of the branch that is checked out.
    pub fn branch_ref(&self) -> Option<String> {
        let store = gix_ref::file::Store::at(self.git_folder.clone(), gix_hash::Kind::Sha1);
        Some(
            store
                .find_loose("HEAD")
                .ok()?
                .target
                .try_name()?
                .to_string(),
        )
    }

    /// The id of the commit that is checked out, if there is one.
    pub fn head_commit(&self) -> Option<String> {
        let hash = self.config().hash();
        let head = gix_ref::file::Store::at(self.git_folder.clone(), hash)
            .find_loose("HEAD")
            .ok()?;
        let target = match head.target {
            gix_ref::Target::Symbolic(name) => {
                gix_ref::file::Store::at(self.common_folder(), hash)
                    .find(name.as_ref())
                    .ok()?
                    .target
            }
            commit => commit,
        };
        Some(target.try_id()?.to_string())
    }

    /// The name of the branch that is checked out, or else the start of the commit's id. A
    /// repository that keeps its refs in a reftable has neither, since gix cannot read those.
    pub fn branch(&self) -> Option<String> {
        // Only a detached `HEAD` holds a hash, so the configuration need not be read for this.
        let head = gix_hash::Kind::all().iter().find_map(|&hash| {
            gix_ref::file::Store::at(self.git_folder.clone(), hash)
                .find_loose("HEAD")
                .ok()
        })?;
        Some(match head.target {
            gix_ref::Target::Symbolic(name) => excerpt(&name.shorten().to_string(), 30),
            gix_ref::Target::Object(id) => id.to_hex_with_len(7).to_string(),
        })
    }
}
