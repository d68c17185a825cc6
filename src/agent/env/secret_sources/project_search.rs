//! Searches a repository for its files of secrets, and for what in those is no secret after all.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use aho_corasick::AhoCorasick;
use tokio_util::sync::CancellationToken;

use super::searched_folders::SearchedFolders;
use crate::files::{FileStamp, Fingerprint, has_extension, read_text};
use crate::lock;
use crate::secrets::is_secret_file;
use crate::text::span;
use crate::workspace::{Class, Entry, HIDING_LIST, Next, Workspace};

/// A data set that git ignores may have millions of files. The shallow ones are looked at first.
const MAX_UNTRACKED_ENTRIES: usize = 50_000;
/// No more than this is read of hidden files, and as much again of visible ones.
pub const MAX_READ_BYTES: u64 = 32_000_000;
const MAX_VISIBLE_FILE_BYTES: u64 = 500_000;

/// The real paths that a search has found.
#[derive(Default)]
pub struct FoundFiles {
    pub with_secrets: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// These lists of hidden files lie below the project's folder, where they do not count.
    pub lists_below: Vec<PathBuf>,
}

pub fn find_files(workspace: &Workspace) -> (FoundFiles, SearchedFolders) {
    let untracked = AtomicUsize::new(0);
    let found = Mutex::new(FoundFiles::default());
    let folders = Mutex::new(SearchedFolders::starting_at(&workspace.extent().top));
    walk(workspace, |entry| {
        let is_hidden = workspace.hidden().hides(&entry.path, entry.kind.is_dir());
        let is_untracked = entry.is_ignored || workspace.repository().is_none();
        let is_past_limit =
            is_untracked && untracked.fetch_add(1, Ordering::Relaxed) > MAX_UNTRACKED_ENTRIES;
        if entry.kind.is_dir() {
            lock(&folders).see(&entry.path);
            let enters = !is_past_limit && !is_left_out(entry, workspace);
            if enters {
                lock(&folders).enter(&entry.path);
            }
            return enters;
        }
        // A library of cryptography has hundreds of keys for its tests, which are masked by their shape.
        let is_key_of_tests = || has_extension(&entry.path, &["pem", "key"]) && entry.is_tracked();
        if is_secret_file(&entry.path) {
            lock(&folders).see(&entry.path);
            if !is_key_of_tests() {
                lock(&found).with_secrets.push(entry.path.clone());
            }
        }
        if is_hidden && entry.kind.is_file() {
            lock(&found).hidden.push(entry.path.clone());
        }
        let is_below =
            |folder: &Path| folder != workspace.root() && folder.starts_with(workspace.root());
        if entry.path.ends_with(HIDING_LIST) && entry.path.parent().is_some_and(is_below) {
            lock(&found).lists_below.push(entry.path.clone());
        }
        true
    });
    let mut found = std::mem::take(&mut *lock(&found));
    // A value that two files have gets its name from the same one each time.
    found.with_secrets.sort();
    found.hidden.sort();
    (
        found,
        folders.into_inner().unwrap_or_else(PoisonError::into_inner),
    )
}

/// Returns those of the words that the project's tracked files have.
pub fn everyday_words(words: &[&str], workspace: &Workspace) -> HashSet<String> {
    let Ok(finder) = AhoCorasick::new(words) else {
        return HashSet::new();
    };
    let found = Mutex::new(HashSet::new());
    read_visible_files(workspace, |text| {
        for hit in finder.find_overlapping_iter(text) {
            let is_inside_word = span(text, ..hit.start()).ends_with(char::is_alphanumeric)
                || span(text, hit.end()..).starts_with(char::is_alphanumeric);
            if !is_inside_word {
                lock(&found).insert(words[hit.pattern()].to_owned());
            }
        }
        lock(&found).len() < words.len()
    });
    std::mem::take(&mut lock(&found))
}

/// Shows the text of each tracked file that holds no secrets, until `visit` returns false. With no
/// repository, what is not ignored counts as tracked.
pub fn read_visible_files(workspace: &Workspace, visit: impl Fn(&str) -> bool + Sync) {
    let bytes_read = AtomicU64::new(0);
    walk(workspace, |entry| {
        let is_tracked =
            !entry.is_ignored && (workspace.repository().is_none() || entry.is_tracked());
        if !is_tracked || bytes_read.load(Ordering::Relaxed) > MAX_READ_BYTES {
            return false;
        }
        if entry.kind.is_dir() {
            return !is_left_out(entry, workspace);
        }
        if entry.kind.is_file()
            && !is_secret_file(&entry.path)
            && let Ok(Some(file)) = read_text(&entry.path, "", MAX_VISIBLE_FILE_BYTES)
        {
            // Opening a file costs as much as reading this many bytes.
            let cost = file.bytes().len().max(2000) as u64;
            let wants_more = visit(file.view().text());
            bytes_read.fetch_add(
                if wants_more { cost } else { MAX_READ_BYTES },
                Ordering::Relaxed,
            );
        }
        true
    });
}

/// Shows each entry, and goes into a folder if `visit` returns true.
fn walk(workspace: &Workspace, visit: impl Fn(&Entry<'_>) -> bool + Sync) {
    let stop = CancellationToken::new();
    let walk = workspace.walk_from(&workspace.extent().top, &stop);
    walk.run(
        || (),
        |(), entry| {
            if visit(entry) {
                Next::Enter
            } else {
                Next::Skip
            }
        },
    );
}

/// A build may copy a `.env`, so its output is searched. Installed packages, caches and git's data
/// are not.
fn is_left_out(folder: &Entry<'_>, workspace: &Workspace) -> bool {
    let class = Class::of(folder, &folder.path_from_start());
    matches!(class, Class::Dependencies | Class::Cache | Class::Git)
        || workspace.is_hidden_in_home(&folder.path)
}

/// A `.env` is often a link to a shared one, whose changes count.
pub fn fingerprint(path: &Path) -> Fingerprint {
    let found = path.metadata();
    found.map_or(Fingerprint::ABSENT, |found| {
        Fingerprint::of(&FileStamp::of(&found))
    })
}
