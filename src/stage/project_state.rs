//! Sums up the project's files in one number, to tell whether a check is still about them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::scan::Scan;
use crate::files::{FileStamp, Fingerprint, clock_tick, entries_in, has_extension, visit_below};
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
    let look = || {
        let mut sum = Sum::starting_now();
        for (path, found) in Scan::of_project(project).0 {
            let is_file = !found.stamp.kind.is_dir();
            if found.class == Class::Ignored && !is_file {
                sum.add_ignored_folder(&extent.top, &path, &with_folders);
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
                sum.add(&path, &found.stamp);
            } else if found.class == Class::Dependencies {
                sum.add_packages(&extent.top.join(path));
            }
        }
        sum
    };
    let first = look();
    match first.tick_to_wait {
        Some(tick) => {
            std::thread::sleep(tick);
            look().total
        }
        None => first.total,
    }
}

fn changes_all_the_time(file: &Path) -> bool {
    has_extension(file, &EDITORS_EXTENSIONS) || has_extension(file, &SERVERS_EXTENSIONS)
}

fn is_busy(folder: &Path) -> bool {
    BUSY_FOLDERS.iter().any(|name| folder.ends_with(name))
}

/// The stamps that one look has found so far.
struct Sum {
    total: u64,
    began: SystemTime,
    /// A further save within the same tick of the file system's clock would leave the same stamp.
    tick_to_wait: Option<Duration>,
}

impl Sum {
    fn starting_now() -> Self {
        Self {
            total: 0,
            began: SystemTime::now(),
            tick_to_wait: None,
        }
    }

    fn add(&mut self, path: &Path, stamp: &FileStamp) {
        self.total = self
            .total
            .wrapping_add(Fingerprint::of_copy(stamp).named(path));
        if stamp.is_too_fresh(self.began) {
            self.tick_to_wait = self.tick_to_wait.max(stamp.changed.map(clock_tick));
        }
    }

    /// Generated code, test data and local settings are often kept in a folder that is ignored as a whole.
    fn add_ignored_folder(&mut self, top: &Path, folder: &Path, left_out: &HashSet<&Path>) {
        if is_busy(folder) {
            return;
        }
        visit_below(&top.join(folder), &mut |real, found| {
            let path = real.strip_prefix(top).unwrap_or(real);
            if Class::in_ignored_folder(real, path, found.is_dir()) != Class::Ignored {
                return false;
            }
            if !found.is_dir() && !changes_all_the_time(path) && !left_out.contains(path) {
                self.add(path, &FileStamp::of(found));
            }
            !is_busy(path)
        });
    }

    /// An install or an upgrade makes a package's folder anew, so what lies in that need not be read.
    fn add_packages(&mut self, dependencies: &Path) {
        let pythons = entries_in(&dependencies.join("lib")).map(|python| python.path());
        let mut folders = Vec::from_iter(pythons.map(|python| python.join("site-packages")));
        folders.extend([dependencies.join("Lib/site-packages"), dependencies.into()]);
        for entry in folders.iter().flat_map(|folder| entries_in(folder)) {
            // Tools keep their caches beside the packages.
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            let is_cache =
                entry.file_name() == "__pycache__" || (is_hidden && entry.path().is_dir());
            if !is_cache && let Some(stamp) = FileStamp::at(&entry.path()) {
                self.add(&entry.path(), &stamp);
            }
        }
    }
}
