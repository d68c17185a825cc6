//! Decides what a walk leaves out: what git ignores, and what `.ignore` files add or take back.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use gix_ignore::glob::pattern::Case;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git_config::GitConfig;
use super::repository::Repository;
use crate::files::{read_authored, read_bytes};

const MAX_IGNORE_FILE_BYTES: u64 = 10_000_000;

/// The rules for the entries of one folder.
#[derive(Clone)]
pub struct IgnoreRules {
    tree: Arc<WorkingTree>,
    /// The folder's path from the top of its working tree, with a `/` after each part.
    prefix: Vec<u8>,
    /// These are in order of rising rank, so the folder's own is the last.
    git_files: Vec<Arc<GitIgnoreFile>>,
    /// This is `None` where only git's rules count.
    dot_ignore_files: Option<Vec<Arc<Gitignore>>>,
    /// Git ignores the folder itself, so only tracked files count in it.
    is_ignored_by_git: bool,
}

/// What all the folders of one repository have in common.
struct WorkingTree {
    repository: Option<Repository>,
    hash: gix_hash::Kind,
    case: Case,
    /// This is read only once a pattern has matched.
    index: OnceLock<Option<gix_index::File>>,
}

/// A `.gitignore`, or a file of excludes.
struct GitIgnoreFile {
    patterns: gix_ignore::Search,
    /// This much of a path leads to the folder that the patterns start from.
    prefix_length: usize,
}

impl IgnoreRules {
    /// The rules for the folder `start`, which lies at or below `top`. Nothing above `top` counts.
    pub fn of_folder(top: &Path, start: &Path) -> Self {
        let mut folder = top.to_owned();
        let mut rules = Self::afresh(None, Some(Vec::new())).with_files_of(&folder, |_| true);
        for name in start.strip_prefix(top).into_iter().flatten() {
            let inside = rules.for_subfolder(&folder, name);
            let is_ignored = inside.is_ignored_by_git || rules.ignores(&folder, name, true);
            // Whoever starts in an ignored folder wants to see what is in it.
            let inside = if is_ignored {
                Self::afresh(None, Some(Vec::new()))
            } else {
                inside
            };
            folder.push(name);
            rules = inside.with_files_of(&folder, |_| true);
        }
        rules
    }

    /// Git's own rules for the top of a tree. A `.ignore` file is for searching, and has no say.
    pub fn of_git_alone(top: &Path) -> Self {
        Self::afresh(None, None).with_files_of(top, |_| true)
    }

    /// Whether git ignores the folder `start`, which lies below `top`.
    pub fn git_ignores(top: &Path, start: &Path) -> bool {
        let mut folder = top.to_owned();
        let mut rules = Self::of_git_alone(top);
        for name in start.strip_prefix(top).into_iter().flatten() {
            if rules.ignores(&folder, name, true) {
                return true;
            }
            rules = rules.for_subfolder(&folder, name);
            folder.push(name);
            rules = rules.with_files_of(&folder, |_| true);
        }
        false
    }

    /// Whether git tracks the entry `name` of the folder, or anything in it.
    pub fn tracks(&self, name: &OsStr, is_folder: bool) -> bool {
        self.tree.tracks(&self.path_in_tree(name), is_folder)
    }

    /// Whether the entry `name` of the folder is left out.
    pub fn ignores(&self, folder: &Path, name: &OsStr, is_folder: bool) -> bool {
        if name == ".git" {
            return true;
        }
        if let Some(is_ignored) = self.dot_ignore_says(folder, name, is_folder) {
            return is_ignored;
        }
        let path = self.path_in_tree(name);
        self.git_patterns_ignore(&path, is_folder) && !self.tree.tracks(&path, is_folder)
    }

    /// The rules that a subfolder inherits. [`Self::with_files_of`] completes them.
    pub fn for_subfolder(&self, folder: &Path, name: &OsStr) -> Self {
        let mut prefix = self.path_in_tree(name);
        let is_taken_back = self.dot_ignore_says(folder, name, true) == Some(false);
        let is_ignored_by_git = !is_taken_back && self.git_patterns_ignore(&prefix, true);
        prefix.push(b'/');
        Self {
            prefix,
            is_ignored_by_git,
            ..self.clone()
        }
    }

    /// Adds the folder's own ignore files. `may_have` saves looking for a name that is not there.
    pub fn with_files_of(mut self, folder: &Path, may_have: impl Fn(&str) -> bool) -> Self {
        if may_have(".git")
            && let Some(repository) = Repository::at(folder)
        {
            self = Self::afresh(Some(repository), self.dot_ignore_files);
        }
        let gitignore = folder.join(".gitignore");
        // Git does not follow a link to an ignore file in the working tree.
        if may_have(".gitignore") && !gitignore.is_symlink() {
            self.git_files
                .extend(GitIgnoreFile::read(&gitignore, self.prefix.len()));
        }
        if let Some(files) = &mut self.dot_ignore_files
            && may_have(".ignore")
        {
            files.extend(read_dot_ignore(folder));
        }
        self
    }

    /// The rules at the top of a working tree, which inherits none of git's.
    fn afresh(
        repository: Option<Repository>,
        dot_ignore_files: Option<Vec<Arc<Gitignore>>>,
    ) -> Self {
        let config = repository
            .as_ref()
            .map_or_else(GitConfig::outside_repositories, Repository::config);
        let mut excludes = Vec::from_iter(config.excludes_file());
        if let Some(repository) = &repository {
            excludes.push(repository.common_folder().join("info/exclude"));
        }
        let tree = WorkingTree {
            repository,
            hash: config.hash(),
            case: if config.ignores_case() {
                Case::Fold
            } else {
                Case::Sensitive
            },
            index: OnceLock::new(),
        };
        Self {
            tree: Arc::new(tree),
            prefix: Vec::new(),
            git_files: excludes
                .iter()
                .filter_map(|path| GitIgnoreFile::read(path, 0))
                .collect(),
            dot_ignore_files,
            is_ignored_by_git: false,
        }
    }

    fn path_in_tree(&self, name: &OsStr) -> Vec<u8> {
        [&self.prefix, name.as_encoded_bytes()].concat()
    }

    /// Returns whether the entry is ignored, or `None` if no `.ignore` file speaks of it.
    fn dot_ignore_says(&self, folder: &Path, name: &OsStr, is_folder: bool) -> Option<bool> {
        for file in self.dot_ignore_files.iter().flatten().rev() {
            let found = file.matched(folder.join(name), is_folder);
            if !found.is_none() {
                return Some(found.is_ignore());
            }
        }
        None
    }

    fn git_patterns_ignore(&self, path: &[u8], is_folder: bool) -> bool {
        if self.is_ignored_by_git {
            return true;
        }
        for file in self.git_files.iter().rev() {
            let relative = &path[file.prefix_length..];
            if let Some(found) = file.patterns.pattern_matching_relative_path(
                relative.into(),
                Some(is_folder),
                self.tree.case,
            ) {
                return !found.pattern.is_negative();
            }
        }
        false
    }
}

impl WorkingTree {
    /// Git never ignores a file that it tracks, whatever the patterns say.
    fn tracks(&self, path: &[u8], is_folder: bool) -> bool {
        let Some(index) = self
            .index
            .get_or_init(|| self.repository.as_ref()?.index(self.hash))
        else {
            return false;
        };
        let is_entry = index.entry_range(path.into()).is_some();
        is_entry
            || (is_folder
                && index
                    .prefixed_entries([path, b"/"].concat().as_slice().into())
                    .is_some())
    }
}

impl GitIgnoreFile {
    fn read(path: &Path, prefix_length: usize) -> Option<Arc<Self>> {
        let bytes = read_bytes(path, "", MAX_IGNORE_FILE_BYTES).ok()??;
        let mut patterns = gix_ignore::Search::default();
        patterns
            .add_patterns_buffer(&bytes, path, None, Default::default())
            .ok()?;
        Some(Arc::new(Self {
            patterns,
            prefix_length,
        }))
    }
}

/// This file is ripgrep's, so it is read with ripgrep's syntax.
fn read_dot_ignore(folder: &Path) -> Option<Arc<Gitignore>> {
    let mut builder = GitignoreBuilder::new(folder);
    for line in read_authored(&folder.join(".ignore")).ok()??.lines() {
        // A line that is no pattern hides nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok().map(Arc::new)
}
