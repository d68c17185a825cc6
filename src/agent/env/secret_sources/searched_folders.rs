//! Tells whether a file of secrets may have come since the project was searched.
//!
//! A search looks at every file, which is too slow to do after each command. A new file changes its
//! folder's time, and there are far fewer folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::files::{FileStamp, entries_in};
use crate::secrets::is_secret_file;

/// What one search has seen. The paths are real ones.
pub struct SearchedFolders {
    began: SystemTime,
    entered: Vec<PathBuf>,
    /// These are all the folders and all the files of secrets, also those that were passed over.
    seen: HashSet<PathBuf>,
}

impl SearchedFolders {
    pub fn starting_at(top: &Path) -> Self {
        Self {
            began: SystemTime::now(),
            entered: vec![top.into()],
            seen: HashSet::new(),
        }
    }

    pub fn see(&mut self, path: &Path) {
        self.seen.insert(path.into());
    }

    pub fn enter(&mut self, folder: &Path) {
        self.entered.push(folder.into());
    }

    /// Whether there is a folder or a file of secrets that the search has not seen.
    pub fn is_outdated(&self) -> bool {
        let has_changed = |folder: &&PathBuf| {
            FileStamp::at(folder).is_some_and(|stamp| stamp.is_too_fresh(self.began))
        };
        let changed = self.entered.iter().filter(has_changed);
        changed.flat_map(|folder| entries_in(folder)).any(|entry| {
            let path = entry.path();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            (is_folder || is_secret_file(&path)) && !self.seen.contains(&path)
        })
    }
}
