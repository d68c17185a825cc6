//! Knows how a home folder is laid out.

use std::path::{Path, PathBuf};

use crate::config::variable;
use crate::files::entries_in;

/// Many programs keep their own folder in one of these, so none of them is ever a toolchain itself.
const SHARED_FOLDERS: [&str; 7] = [
    ".config",
    ".local",
    ".local/share",
    ".local/state",
    ".var",
    "Library",
    "Library/Application Support",
];
/// Each of these variables moves one of those.
const MOVED_BY: [(&str, &str); 4] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_CACHE_HOME", ".cache"),
];

/// The real path of the home folder.
pub struct Home(pub PathBuf);

impl Home {
    pub fn hidden_entries(&self) -> Vec<PathBuf> {
        let is_hidden = |name: &[u8]| {
            name.starts_with(b".") || (cfg!(target_os = "macos") && name == b"Library")
        };
        let hidden =
            entries_in(&self.0).filter(|entry| is_hidden(entry.file_name().as_encoded_bytes()));
        let moved = MOVED_BY
            .iter()
            .filter_map(|(name, _)| variable(name))
            .map(PathBuf::from);
        hidden
            .map(|entry| entry.path())
            .chain(moved.filter(|path| path.starts_with(&self.0)))
            .collect()
    }

    /// The paths in one of the `lists`, in their usual places and in those that variables name.
    pub fn listed(&self, list: &str) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(list.split(' ').map(|path| self.0.join(path)));
        for (name, usual) in MOVED_BY {
            let Some(folder) = variable(name) else {
                continue;
            };
            let inside = list
                .split(' ')
                .filter_map(|path| Path::new(path).strip_prefix(usual).ok());
            paths.extend(inside.map(|path| Path::new(&folder).join(path)));
        }
        paths
    }

    /// Whether this folder holds the home, or the folders of many programs.
    pub fn is_shared(&self, folder: &Path) -> bool {
        self.0.starts_with(folder)
            || SHARED_FOLDERS
                .iter()
                .any(|shared| folder == self.0.join(shared))
    }
}

pub fn existing_real_paths(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let existing = paths
        .into_iter()
        .filter(|path| path.is_absolute() && path.exists());
    existing.flat_map(dunce::canonicalize).collect()
}
