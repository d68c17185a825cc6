//! Notices a change to what decides a scan's result and lies outside the watched folders.

use std::path::{Path, PathBuf};

use crate::files::FileStamp;
use crate::workspace::{GitConfig, Repository};

/// The root's identity, and the files that say what is ignored, as they were at one moment.
#[derive(Default)]
pub struct Surroundings {
    root_inode: Option<u64>,
    rule_files: Vec<(PathBuf, Option<FileStamp>)>,
}

impl Surroundings {
    /// Nested repositories are found by their `.git` among the `ignored` paths.
    pub fn of(root: &Path, ignored: &[(PathBuf, FileStamp)]) -> Self {
        let mut files = GitConfig::users_files(None);
        files.extend(GitConfig::outside_repositories().excludes_file());
        for folder in root.ancestors().skip(1) {
            files.extend([folder.join(".gitignore"), folder.join(".ignore")]);
        }
        let nested = ignored
            .iter()
            .filter(|(path, _)| path.ends_with(".git") && path != Path::new(".git"))
            .filter_map(|(path, _)| Repository::at(&root.join(path.parent()?)));
        for repository in Repository::find(root).into_iter().chain(nested) {
            let common = repository.common_folder();
            files.extend([
                repository.index_file(),
                common.join("config"),
                common.join("info/exclude"),
            ]);
            files.extend(repository.config().excludes_file());
        }
        let with_stamp = |file: PathBuf| {
            let stamp = stamp_behind_links(&file);
            (file, stamp)
        };
        Self {
            root_inode: inode(root),
            rule_files: files.into_iter().map(with_stamp).collect(),
        }
    }

    pub fn have_changed(&self, root: &Path) -> bool {
        self.root_inode != inode(root)
            || self
                .rule_files
                .iter()
                .any(|(file, stamp)| stamp_behind_links(file) != *stamp)
    }
}

fn inode(folder: &Path) -> Option<u64> {
    FileStamp::at(folder).map(|stamp| stamp.inode)
}

fn stamp_behind_links(file: &Path) -> Option<FileStamp> {
    file.metadata().ok().as_ref().map(FileStamp::of)
}
