//! Reads a file of guidance, as far as its origin permits.

use std::io;
use std::path::{Path, PathBuf};

use crate::files::{self, ReadError, entries_in};
use crate::workspace::{PathError, Workspace};

const MAX_IN_A_FOLDER: usize = 200;

/// Who put a file of guidance where it is, which decides what it may lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is in one of the user's own folders.
    User,
    /// It is in the project's `.redraft/`, which the user has read and trusted.
    TrustedProject,
    /// It came with the repository, so anyone may have written it.
    Repository,
    /// It is in a folder above the repository, which may be another's clone. It leads nowhere.
    Above,
}

/// Why a file of guidance is not used.
#[derive(Debug, thiserror::Error)]
pub enum GuidanceError {
    #[error("{} leads out of the repository", .0.display())]
    OutOfRepository(PathBuf),
    #[error("{}, line {line}: {problem}", path.display())]
    Malformed {
        path: PathBuf,
        line: usize,
        problem: &'static str,
    },
    #[error("the skill has no file {0}")]
    NoSuchFile(String),
    #[error(transparent)]
    Path(#[from] PathError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl GuidanceError {
    pub fn warning(&self) -> String {
        format!("a file is skipped: {self}")
    }

    pub fn malformed(path: &Path, line: usize, problem: &'static str) -> Self {
        Self::Malformed {
            path: path.into(),
            line,
            problem,
        }
    }
}

/// Returns `None` if there is no such file. A project's file may be a link, but not one that reads
/// something private out to the model.
pub fn read(
    path: &Path,
    origin: Origin,
    workspace: &Workspace,
) -> Result<Option<String>, GuidanceError> {
    if origin == Origin::Above && path.is_symlink() {
        return Ok(None);
    }
    if matches!(origin, Origin::User | Origin::Above) {
        return Ok(files::read_authored(path)?);
    }
    if !path.exists() {
        return Ok(None);
    }
    let location = workspace.locate(&path.to_string_lossy())?;
    match workspace.readable_as_guidance(&location) {
        Some(file) => Ok(workspace.read_authored(&file)?),
        None => Err(GuidanceError::OutOfRepository(path.into())),
    }
}

/// A folder's entries in order, without the hidden ones.
pub fn entries(folder: &Path, warnings: &mut Vec<String>) -> Vec<PathBuf> {
    let listed = entries_in(folder);
    let mut paths: Vec<_> = listed.map(|entry| entry.path()).collect();
    paths.retain(|path| {
        !path
            .file_name()
            .unwrap_or_default()
            .as_encoded_bytes()
            .starts_with(b".")
    });
    paths.sort();
    if paths.len() > MAX_IN_A_FOLDER {
        warnings.push(format!(
            "only the first {MAX_IN_A_FOLDER} entries of {} are read; remove some",
            folder.display()
        ));
    }
    paths.truncate(MAX_IN_A_FOLDER);
    paths
}
