//! Goes through what is in a project and not ignored, by its metadata alone.
//!
//! `ignore`'s own walk would look up each file by its whole path, and would not tell what it left out.

use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::stamp::FileStamp;
use crate::workspace::Workspace;

pub const MAX_ENTRIES: usize = 200_000;
const MAX_THREADS: usize = 8;

/// Paths are from the project's folder, with `/` between the parts.
pub struct Scanner<'a> {
    pub workspace: &'a Arc<Workspace>,
    /// redraft's folders, which may lie inside.
    pub own: &'a [PathBuf],
    /// Whether a path, with what is there, counts whatever the ignore files say.
    pub is_followed: &'a (dyn Fn(&str, FileType) -> bool + Sync),
    /// Asked once of each path that counts.
    pub is_news: &'a (dyn Fn(&str, &FileStamp) -> bool + Sync),
}

#[derive(Default)]
pub struct Scan {
    pub news: Vec<(String, FileStamp)>,
    /// The outermost of what does not count.
    pub left_out: Vec<PathBuf>,
    /// Those still to be listed, each ending in `/`.
    folders: Vec<String>,
}

impl Scanner<'_> {
    /// `None` if there is too much.
    pub fn scan(&self) -> Option<Scan> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let mut rules: Vec<_> = (0..threads).map(|_| self.workspace.ignore_rules()).collect();
        let (mut scan, count) = (Scan::default(), AtomicUsize::new(0));
        self.list("", &mut rules[0], &count, &mut scan)?;
        while !scan.folders.is_empty() {
            let (level, next) = (std::mem::take(&mut scan.folders), AtomicUsize::new(0));
            let work = |ignores: &mut _| {
                let mut share = Scan::default();
                while let Some(folder) = level.get(next.fetch_add(1, Ordering::Relaxed)) {
                    self.list(folder, ignores, &count, &mut share)?;
                }
                Some(share)
            };
            let shares: Option<Vec<Scan>> = std::thread::scope(|scope| {
                let workers = rules.iter_mut().take(level.len()).map(|ignores| scope.spawn(|| work(ignores)));
                workers.collect::<Vec<_>>().into_iter().map(|worker| worker.join().ok()?).collect()
            });
            for share in shares? {
                scan.news.extend(share.news);
                scan.left_out.extend(share.left_out);
                scan.folders.extend(share.folders);
            }
        }
        Some(scan)
    }

    fn list(
        &self,
        folder: &str,
        ignores: &mut impl FnMut(&Path, bool) -> bool,
        count: &AtomicUsize,
        scan: &mut Scan,
    ) -> Option<()> {
        let (mut path, room) = (folder.to_owned(), MAX_ENTRIES.saturating_sub(count.load(Ordering::Relaxed)));
        let mut counted = 0;
        for entry in self.workspace.root().join(folder).read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            let stamp = name.to_str().and_then(|name| {
                path.replace_range(folder.len().., name);
                let kind =
                    entry.file_type().ok().filter(|kind| kind.is_file() || kind.is_dir() || kind.is_symlink())?;
                let is_own = kind.is_dir() && self.own.contains(&entry.path());
                let counts = !is_own && ((self.is_followed)(&path, kind) || !ignores(path.as_ref(), kind.is_dir()));
                counts.then(|| entry.metadata().ok())?.as_ref().map(FileStamp::of)
            });
            let Some(stamp) = stamp else {
                scan.left_out.push(Path::new(folder).join(name));
                continue;
            };
            scan.folders.extend(stamp.kind.is_dir().then(|| format!("{path}/")));
            scan.news.extend((self.is_news)(&path, &stamp).then(|| (path.clone(), stamp)));
            counted += 1;
            if counted > room {
                break;
            }
        }
        (count.fetch_add(counted, Ordering::Relaxed) + counted <= MAX_ENTRIES).then_some(())
    }
}
