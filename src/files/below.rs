//! Goes through all that lies below a folder, with no regard to ignore rules.

use std::fs::{DirEntry, Metadata};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::stamp::FileStamp;

/// Tools make these in `node_modules` while they run.
const NODE_CACHES: [&str; 6] = [
    ".cache",
    ".vite",
    ".vite-temp",
    ".vitest",
    ".pnpm-workspace-state.json",
    ".pnpm-workspace-state-v1.json",
];
/// What lies directly in one of these is a package.
const PACKAGE_FOLDERS: [&str; 5] = ["site-packages", "node_modules", ".pnpm", "Pods", "gems"];

/// The entries of a folder. One that cannot be listed has none.
pub fn entries_in(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// Shows each entry to `visit`, each folder before what is in it. `visit` says whether to look
/// inside.
pub fn visit_below(folder: &Path, visit: &mut dyn FnMut(&Path, &Metadata) -> bool) {
    for entry in entries_in(folder) {
        let Ok(found) = entry.metadata() else {
            continue;
        };
        let path = entry.path();
        if visit(&path, &found) && found.is_dir() {
            visit_below(&path, visit);
        }
    }
}

/// Lists all that lies below a folder, each folder before what is in it. Returns `None` as soon as
/// that is more than `limit` entries.
pub fn list_below(folder: &Path, limit: usize) -> Option<Vec<(PathBuf, FileStamp)>> {
    let mut listed = Vec::new();
    let mut waiting = vec![folder.to_owned()];
    while let Some(folder) = waiting.pop() {
        for entry in entries_in(&folder) {
            let Ok(found) = entry.metadata() else {
                continue;
            };
            if listed.len() == limit {
                return None;
            }
            if found.is_dir() {
                waiting.push(entry.path());
            }
            listed.push((entry.path(), FileStamp::of(&found)));
        }
    }
    Some(listed)
}

/// Whether this is one installed package. npm keeps the packages of one maker in a folder whose name
/// starts with `@`.
pub fn is_package(path: &Path) -> bool {
    let name = |path: &Path| {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let holds_packages =
        |name: String| name.starts_with('@') || PACKAGE_FOLDERS.contains(&name.as_str());
    path.parent().map(name).is_some_and(holds_packages) && !holds_packages(name(path))
}

/// Whether merely using a package writes this path. It is no part of a bulk's digest, or an
/// installed package would count as changed as soon as it has run.
pub fn is_package_cache(path: &Path) -> bool {
    path.ends_with("__pycache__")
        || path.ends_with(".lock")
        || NODE_CACHES
            .iter()
            .any(|name| path.ends_with(Path::new("node_modules").join(name)))
}

/// The room that a file takes, or all files below a folder. The count stops soon after `enough`.
pub fn size_of(path: &Path, enough: u64) -> u64 {
    let mut bytes = path
        .symlink_metadata()
        .map_or(0, |found| bytes_on_disk(&found));
    visit_below(path, &mut |_, found| {
        bytes = bytes.saturating_add(bytes_on_disk(found));
        bytes <= enough
    });
    bytes
}

/// The room that a file takes, which is less than its length if it has holes.
pub fn bytes_on_disk(found: &Metadata) -> u64 {
    let length = if found.is_file() { found.len() } else { 0 };
    #[cfg(unix)]
    return length.min(std::os::unix::fs::MetadataExt::blocks(found) * 512);
    #[cfg(not(unix))]
    length
}

pub fn is_older_than(path: &Path, age: Duration) -> bool {
    let modified = path.symlink_metadata().and_then(|found| found.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|known| own == *known))
}
