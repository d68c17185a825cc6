//! Sums up the project's files in one number, to tell whether a check is still about them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::scan::Scan;
use crate::files::{FileStamp, Fingerprint, clock_tick, entries_in, has_extension};
use crate::workspace::Class;
use crate::workspace::Workspace;

/// Editors and servers write such files all the time, so no verdict would last if they counted.
const EDITORS_EXTENSIONS: [&str; 2] = ["swp", "swo"];
const SERVERS_EXTENSIONS: [&str; 9] = [
    "log",
    "pid",
    "tmp",
    "db",
    "db-wal",
    "db-shm",
    "sqlite",
    "sqlite3",
    "sqlite3-journal",
];
/// The same goes for all that is in these folders.
const BUSY_FOLDERS: [&str; 12] = [
    "log", "logs", "tmp", "temp", ".idea", ".vscode", ".vs", ".history", ".direnv", ".jj",
    ".claude", ".redraft",
];
/// A larger ignored folder holds data, and would make each look slow.
const MAX_ENTRIES_IN_IGNORED_FOLDER: usize = 10_000;

/// The number changes with each source, each ignored file that a check may read, and each install of a
/// package. The paths in `left_out` start at the project, and do not count. This blocks.
pub fn fingerprint_of_project<'a>(
    project: &Workspace,
    left_out: impl Iterator<Item = &'a PathBuf>,
) -> u64 {
    let extent = project.extent();
    let left_out: Vec<PathBuf> = left_out
        .filter_map(|path| extent.seen_from_top(path))
        .collect();
    let with_folders: HashSet<&Path> = left_out.iter().flat_map(|path| path.ancestors()).collect();
    let stamps = || {
        let mut stamps = Vec::new();
        for (path, found) in Scan::of_project(project).0 {
            let is_file = !found.stamp.kind.is_dir();
            if found.class == Class::Ignored && !is_file {
                let mut inside = stamps_in_ignored_folder(&extent.top, &path);
                inside.retain(|(path, _)| !with_folders.contains(path.as_path()));
                stamps.append(&mut inside);
                continue;
            }
            if with_folders.contains(path.as_path()) {
                continue;
            }
            let counts = match found.class {
                Class::Source => is_file && !has_extension(&path, &EDITORS_EXTENSIONS),
                Class::Ignored => !changes_all_the_time(&path),
                Class::Dependencies | Class::Output | Class::Cache | Class::Git => false,
            };
            if counts {
                stamps.push((path, found.stamp));
            } else if found.class == Class::Dependencies {
                stamps.extend(stamps_of_packages(&extent.top.join(path)));
            }
        }
        stamps
    };
    let began = SystemTime::now();
    let mut found = stamps();
    // A further save within the same tick of the file system's clock would leave the same stamp.
    let fresh = found.iter().filter(|(_, stamp)| stamp.is_too_fresh(began));
    if let Some(tick) = fresh
        .filter_map(|(_, stamp)| stamp.changed.map(clock_tick))
        .max()
    {
        std::thread::sleep(tick);
        found = stamps();
    }
    let named = found
        .iter()
        .map(|(path, stamp)| Fingerprint::of_copy(stamp).named(path));
    named.fold(0, u64::wrapping_add)
}

fn changes_all_the_time(file: &Path) -> bool {
    has_extension(file, &EDITORS_EXTENSIONS) || has_extension(file, &SERVERS_EXTENSIONS)
}

/// Generated code and local settings are often kept in a folder that is ignored as a whole.
fn stamps_in_ignored_folder(top: &Path, folder: &Path) -> Vec<(PathBuf, FileStamp)> {
    let mut stamps = Vec::new();
    let mut waiting = vec![folder.to_owned()];
    let mut room = MAX_ENTRIES_IN_IGNORED_FOLDER;
    while let Some(folder) = waiting.pop() {
        if BUSY_FOLDERS.iter().any(|name| folder.ends_with(name)) {
            continue;
        }
        for entry in entries_in(&top.join(&folder)).take(room) {
            room -= 1;
            let path = folder.join(entry.file_name());
            let Some(stamp) = FileStamp::at(&entry.path()) else {
                continue;
            };
            let is_folder = stamp.kind.is_dir();
            if Class::in_ignored_folder(&entry.path(), &path, is_folder) != Class::Ignored {
                continue;
            }
            if is_folder {
                waiting.push(path);
            } else if !changes_all_the_time(&path) {
                stamps.push((path, stamp));
            }
        }
    }
    stamps
}

/// An install or an upgrade makes a package's folder anew, so what lies in that need not be read.
fn stamps_of_packages(dependencies: &Path) -> Vec<(PathBuf, FileStamp)> {
    let pythons = entries_in(&dependencies.join("lib")).map(|python| python.path());
    let mut folders = Vec::from_iter(pythons.map(|python| python.join("site-packages")));
    folders.extend([dependencies.join("Lib/site-packages"), dependencies.into()]);
    let mut stamps = Vec::new();
    for entry in folders.iter().flat_map(|folder| entries_in(folder)) {
        // Tools keep their caches beside the packages.
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_cache = entry.file_name() == "__pycache__" || (is_hidden && entry.path().is_dir());
        if !is_cache && let Some(stamp) = FileStamp::at(&entry.path()) {
            stamps.push((entry.path(), stamp));
        }
    }
    stamps
}
