//! Finds the git repository that a workspace lies in. Git is never run, since its configuration can
//! name programs.

use std::path::{Path, PathBuf};

use gix_discover::repository::Kind;

use crate::files::read_authored;
use crate::text::{excerpt, head};

/// The folders of a git repository.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of the working tree.
    pub top: PathBuf,
    /// The folder with this working tree's `HEAD` and index.
    pub git_folder: PathBuf,
}

impl Repository {
    /// Finds the nearest repository at or above `start`. A `.git` that git would not accept does
    /// not count.
    pub fn find(start: &Path) -> Option<Self> {
        start.ancestors().find_map(|top| {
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
        })
    }

    /// The folder with the objects and the configuration, which linked working trees share.
    pub fn common_folder(&self) -> PathBuf {
        match gix_discover::path::from_plain_file(&self.git_folder.join("commondir")) {
            Some(Ok(common)) => self.git_folder.join(common),
            _ => self.git_folder.clone(),
        }
    }

    /// The name of the branch that is checked out, or else the start of the commit's id.
    pub fn branch(&self) -> Option<String> {
        let content = read_authored(&self.git_folder.join("HEAD")).ok()??;
        Some(excerpt(
            content
                .strip_prefix("ref: refs/heads/")
                .unwrap_or(head(&content, 7)),
            30,
        ))
    }
}
