//! Keeps the whole of long outputs, in their session's folder so that they go with it.

use std::io;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::files::{entries_in, resolve};
use crate::project::Project;
use crate::text::size;

/// One session's saved outputs. Each is a file of its own.
pub struct SavedOutput(PathBuf);

impl SavedOutput {
    pub fn of(project: &Project, session: &str) -> Self {
        Self::in_session(&project.session_folder(session))
    }

    pub fn in_session(folder: &Path) -> Self {
        Self(folder.join("output"))
    }

    /// The real path of the folder, which need not exist.
    pub fn folder(&self) -> PathBuf {
        resolve(Path::new(""), &self.0).unwrap_or_else(|_| self.0.clone())
    }

    /// The oldest outputs give way to keep within `quota`. This blocks.
    pub fn add(&self, text: &str, quota: u64) -> io::Result<PathBuf> {
        let mut needed = text.len() as u64;
        if needed > quota {
            return Err(io::Error::other(format!(
                "it is over the quota of {} (limits.output_bytes)",
                size(quota)
            )));
        }
        let entries = entries_in(&self.0);
        let mut saved: Vec<_> = entries
            .filter_map(|entry| Some((entry.metadata().ok()?, entry.path())))
            .collect();
        saved.sort_by_key(|(found, _)| std::cmp::Reverse(found.modified().ok()));
        for (found, path) in saved {
            needed += found.len();
            // A sub-agent beside this one may be writing the file, or have removed it.
            if needed > quota
                && !disk::is_temporary(&path)
                && let Err(error) = disk::remove_unsynced(&path)
                && error.kind() != io::ErrorKind::NotFound
            {
                return Err(error);
            }
        }
        // Sub-agents save side by side, so a name is not counted up.
        let path = self.folder().join(format!("{:08x}.txt", fastrand::u32(..)));
        disk::store_unsynced(&path, text.as_bytes())?;
        Ok(path)
    }
}
