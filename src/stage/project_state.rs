//! Sums up the project's files in one number, to tell whether a check is still about them.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::scan::Scan;
use crate::files::{FileStamp, Fingerprint, entries_in, has_extension, visit_below};
use crate::workspace::{Class, Workspace};

/// Editors and servers write such files all the time, so no verdict would last if they counted.
const EDITORS_EXTENSIONS: [&str; 2] = ["swp", "swo"];
const SERVERS_EXTENSIONS: [&str; 3] = ["log", "pid", "tmp"];
/// The same goes for all that is in these folders, where they are ignored or lie behind a link.
const BUSY_FOLDERS: [&str; 12] = [
    "log",
    "logs",
    "tmp/cache",
    "tmp/pids",
    ".idea",
    ".vscode",
    ".vs",
    ".history",
    ".direnv",
    ".jj",
    ".claude",
    ".redraft",
];
/// Tools write to these at each run. Among packages only these are left out, since a package may be named `log`.
const TOOLS_FOLDERS: [&str; 7] = [
    "__pycache__",
    ".git",
    ".cache",
    ".tmp",
    ".vite",
    ".vite-temp",
    ".vitest",
];
const DATABASE_EXTENSIONS: [&str; 3] = ["db", "sqlite", "sqlite3"];
/// A link may lead to millions of files on a slow disk.
const MAX_ENTRIES_BEHIND_LINKS: usize = 20_000;

/// The number changes with each source, ignored file and file of a package, and with what a link leads
/// to. A check counts its changed paths by content, and gives them here as `left_out`. They start at the
/// project, and neither they nor their folders count, since a save changes a folder's time. This blocks.
pub fn fingerprint_of_project<'a>(
    project: &Workspace,
    left_out: impl Iterator<Item = &'a PathBuf>,
) -> u64 {
    let extent = project.extent();
    let mut skipped = HashSet::new();
    for path in left_out.filter_map(|path| extent.seen_from_top(path)) {
        skipped.extend(path.ancestors().map(|path| extent.top.join(path)));
    }
    let first = Sum::of(project, &skipped);
    if first.fresh_for.is_zero() {
        return first.total;
    }
    std::thread::sleep(first.fresh_for);
    Sum::of(project, &skipped).total
}

fn changes_all_the_time(file: &Path) -> bool {
    has_extension(file, &EDITORS_EXTENSIONS)
        || has_extension(file, &SERVERS_EXTENSIONS)
        || is_part_of_open_database(file)
}

/// SQLite keeps `NAME-shm` and `NAME-wal` beside a database for as long as a server has that open.
fn is_part_of_open_database(file: &Path) -> bool {
    let name = file.as_os_str().as_encoded_bytes();
    if name.ends_with(b"-shm") || name.ends_with(b"-wal") {
        return true;
    }
    if !has_extension(file, &DATABASE_EXTENSIONS) {
        return false;
    }
    let mut companion = file.as_os_str().to_owned();
    companion.push("-shm");
    Path::new(&companion).exists()
}

fn is_any_of(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| folder.ends_with(name))
}

/// The stamps that one look has found so far. Its paths are real ones.
struct Sum<'a> {
    skipped: &'a HashSet<PathBuf>,
    total: u64,
    links: BTreeSet<PathBuf>,
    began: SystemTime,
    /// A further save within the same tick of the file system's clock would leave the same stamp.
    fresh_for: Duration,
}

impl<'a> Sum<'a> {
    fn of(project: &Workspace, skipped: &'a HashSet<PathBuf>) -> Self {
        let top = &project.extent().top;
        let mut sum = Self {
            skipped,
            total: 0,
            links: BTreeSet::new(),
            began: SystemTime::now(),
            fresh_for: Duration::ZERO,
        };
        for (path, found) in Scan::of_project(project).0 {
            let real = top.join(&path);
            match (found.class, found.stamp.kind.is_dir()) {
                (Class::Source, false) if !has_extension(&path, &EDITORS_EXTENSIONS) => {
                    sum.add_file(&real, &found.stamp);
                }
                (Class::Ignored, false) if !changes_all_the_time(&real) => {
                    sum.add_file(&real, &found.stamp);
                }
                (Class::Source, true) => sum.add_folder(&real),
                (Class::Ignored, true) => sum.add_ignored_folder(top, &real),
                (Class::Dependencies, true) => sum.add_packages(&real),
                _ => {}
            }
        }
        sum.follow_links_out_of(top);
        sum
    }

    fn add_file(&mut self, real: &Path, stamp: &FileStamp) {
        if self.skipped.contains(real) || !stamp.has_content() {
            return;
        }
        let named = Fingerprint::of_copy(stamp).named(real);
        self.total = self.total.wrapping_add(named);
        // The look itself takes time, so a stamp may be younger than its beginning.
        let since = self.began.max(stamp.changed.unwrap_or(self.began));
        self.fresh_for = self.fresh_for.max(stamp.fresh_for(since));
        if stamp.kind.is_symlink() {
            self.links.insert(real.into());
        }
    }

    /// A test may need a folder to write to, so even an empty one counts.
    fn add_folder(&mut self, real: &Path) {
        if !self.skipped.contains(real) {
            self.total = self.total.wrapping_add(Fingerprint::ABSENT.named(real));
        }
    }

    /// Generated code, test data and local settings are often kept in a folder that is ignored as a whole.
    fn add_ignored_folder(&mut self, top: &Path, folder: &Path) {
        if is_any_of(folder, &BUSY_FOLDERS) {
            return;
        }
        self.add_folder(folder);
        visit_below(folder, &mut |real, found| {
            let path = real.strip_prefix(top).unwrap_or(real);
            let class = Class::in_ignored_folder(real, path, found.is_dir());
            match (class, found.is_dir()) {
                (Class::Ignored, true) if !is_any_of(real, &BUSY_FOLDERS) => {
                    self.add_folder(real);
                    return true;
                }
                (Class::Ignored, false) if !changes_all_the_time(real) => {
                    self.add_file(real, &FileStamp::of(found));
                }
                (Class::Dependencies, true) => self.add_packages(real),
                _ => {}
            }
            false
        });
    }

    /// A package's `dist` folder and its libraries are its code, so no name makes them build output.
    fn add_packages(&mut self, folder: &Path) {
        visit_below(folder, &mut |real, found| {
            if !found.is_dir() {
                self.add_file(real, &FileStamp::of(found));
            }
            !is_any_of(real, &TOOLS_FOLDERS)
        });
    }

    /// A linked folder is often a package that the user works on, so its build output counts too. The
    /// entries nearest to a link come first, and that package's own dependencies last.
    fn follow_links_out_of(&mut self, top: &Path) {
        let (mut waiting, mut dependencies) = (VecDeque::new(), VecDeque::new());
        let mut seen = HashSet::new();
        let mut entries_left = MAX_ENTRIES_BEHIND_LINKS;
        loop {
            let links = std::mem::take(&mut self.links).into_iter();
            let targets = links
                .filter(|link| !is_any_of(link, &BUSY_FOLDERS))
                .flat_map(dunce::canonicalize);
            waiting.extend(
                targets.filter(|target| !target.starts_with(top) && !top.starts_with(target)),
            );
            let Some(path) = waiting.pop_front().or_else(|| dependencies.pop_front()) else {
                return;
            };
            let Some(stamp) = FileStamp::at(&path).filter(|_| seen.insert(path.clone())) else {
                continue;
            };
            if !stamp.kind.is_dir() {
                if !changes_all_the_time(&path) {
                    self.add_file(&path, &stamp);
                }
            } else if !is_any_of(&path, &BUSY_FOLDERS) && !is_any_of(&path, &TOOLS_FOLDERS) {
                for entry in entries_in(&path).take(entries_left) {
                    let path = entry.path();
                    let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                    match Class::whatever_the_rules(&path, is_folder) {
                        Some(Class::Dependencies) => dependencies.push_back(path),
                        _ => waiting.push_back(path),
                    }
                    entries_left -= 1;
                }
            }
        }
    }
}
