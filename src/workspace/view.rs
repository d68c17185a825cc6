//! Defines how a stage's folder stands for the project's.

use std::path::{Path, PathBuf};

use super::repository::Repository;

/// The folder `root`, in which redraft finds the files of `project` as a stage has them.
#[derive(Clone, Debug)]
pub enum View {
    /// Commands find the same files at the project's own path.
    Overlay {
        project: PathBuf,
        root: PathBuf,
    },
    Copy {
        project: PathBuf,
        root: PathBuf,
    },
}

impl View {
    pub fn project(&self) -> &Path {
        match self {
            Self::Overlay { project, .. } | Self::Copy { project, .. } => project,
        }
    }

    pub fn root(&self) -> &Path {
        match self {
            Self::Overlay { root, .. } | Self::Copy { root, .. } => root,
        }
    }

    /// The repository that the stage's files are in. One above a copy has nothing to do with it.
    pub fn repository(&self) -> Option<Repository> {
        match self {
            Self::Overlay { root, .. } => Repository::find(root),
            Self::Copy { root, .. } => Repository::at(root),
        }
    }

    /// Where the view has a file that it had at this path in an earlier run. An overlay is reached
    /// through `/proc/PID/root`, so its root is another each time.
    pub fn path_of_earlier_run(&self, path: &Path) -> PathBuf {
        const PARTS_BEFORE_PROJECT: usize = 4;
        match self {
            Self::Overlay { root, .. } if path.starts_with("/proc") => {
                let process = root.iter().take(PARTS_BEFORE_PROJECT);
                process
                    .chain(path.iter().skip(PARTS_BEFORE_PROJECT))
                    .collect()
            }
            _ => path.into(),
        }
    }

    /// Where the stage has a path of the project. Any other path stays as it is.
    pub(super) fn place_of(&self, path: &Path) -> PathBuf {
        // A copy may itself lie inside the project, as when that is the home folder.
        if matches!(self, Self::Copy { root, .. } if path.starts_with(root)) {
            return path.into();
        }
        moved(path, self.project(), self.root())
    }

    pub(super) fn path_for_commands(&self, real: &Path) -> PathBuf {
        match self {
            Self::Overlay { .. } => self.path_in_project(real),
            Self::Copy { .. } => real.into(),
        }
    }

    pub(super) fn path_in_project(&self, real: &Path) -> PathBuf {
        moved(real, self.root(), self.project())
    }
}

fn moved(path: &Path, from: &Path, to: &Path) -> PathBuf {
    match path.strip_prefix(from) {
        Ok(relative) => to.iter().chain(relative).collect(),
        Err(_) => path.into(),
    }
}
