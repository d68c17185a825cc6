//! Says which folders of a workspace a scan has to list.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

/// The folders in which something may have changed. Paths start at the workspace's root.
#[derive(Clone, Default)]
pub struct ChangedFolders {
    /// The entries of these are listed. Each comes with the folders above it, since a scan starts
    /// at the root.
    folders: HashSet<PathBuf>,
    /// These are listed with all that lies below them.
    trees: HashSet<PathBuf>,
}

impl ChangedFolders {
    pub fn everything() -> Self {
        let mut changed = Self::default();
        changed.add_tree(Path::new(""));
        changed
    }

    pub fn add_folder(&mut self, folder: &Path) {
        for part in folder.ancestors() {
            if !self.folders.insert(part.into()) {
                break;
            }
        }
    }

    pub fn add_folder_of(&mut self, file: &Path) {
        self.add_folder(file.parent().unwrap_or(file));
    }

    pub fn add_tree(&mut self, folder: &Path) {
        self.add_folder(folder);
        self.trees.insert(folder.into());
    }

    pub fn has_any_tree(&self) -> bool {
        !self.trees.is_empty()
    }

    pub fn is_everything(&self) -> bool {
        self.trees.contains(Path::new(""))
    }

    /// The root is always listed.
    pub fn lists(&self, folder: &Path) -> bool {
        folder.as_os_str().is_empty() || self.folders.contains(folder) || self.has_tree_of(folder)
    }

    /// Whether this folder is listed with all that lies below it.
    pub fn has_tree_of(&self, folder: &Path) -> bool {
        self.has_any_tree() && folder.ancestors().any(|part| self.trees.contains(part))
    }
}
