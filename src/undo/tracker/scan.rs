//! Goes through what is in a workspace and not ignored, by its metadata alone.
//!
//! `ignore`'s own walk would look up each file by its whole path, and would not tell what it left
//! out.

use std::fs::{DirEntry, FileType};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio_util::sync::CancellationToken;

use super::stamp::FileStamp;
use crate::undo::blob_store::BlobStore;
use crate::workspace::Workspace;

pub const MAX_ENTRIES: usize = 200_000;
const MAX_THREADS: usize = 8;

/// Where commands are tracked, and within which limits.
#[derive(Clone)]
pub struct TrackContext {
    pub workspace: Arc<Workspace>,
    /// The real paths of redraft's own folders, which may lie inside the workspace.
    pub own_folders: Vec<PathBuf>,
    pub blobs: Arc<BlobStore>,
    pub max_file_bytes: u64,
    pub stop: CancellationToken,
}

/// One scan of a workspace. Paths start at its root, and have `/` between their parts.
pub struct Scanner<'a> {
    pub context: &'a TrackContext,
    /// This tells whether a path, with what is there, counts whatever the ignore files say.
    pub counts_anyway: &'a (dyn Fn(&str, FileType) -> bool + Sync),
    /// This is asked once of each path that counts.
    pub differs: &'a (dyn Fn(&str, &FileStamp) -> bool + Sync),
}

/// What a scan, or one thread's share of it, has found.
#[derive(Default)]
pub struct Scan {
    pub differing: Vec<(String, FileStamp)>,
    /// The outermost of the paths that do not count.
    pub ignored: Vec<PathBuf>,
    /// These folders are still to be listed. Each ends in `/`.
    folders: Vec<String>,
}

impl Scanner<'_> {
    /// Lists one level of folders after another, each on several threads. Returns `None` if there
    /// is too much, or if it is stopped.
    pub fn scan(&self) -> Option<Scan> {
        let threads = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MAX_THREADS);
        let mut rules_of_threads: Vec<_> = (0..threads)
            .map(|_| self.context.workspace.ignore_rules())
            .collect();
        let counted = AtomicUsize::new(0);
        let mut scan = Scan::default();
        self.list("", &mut rules_of_threads[0], &counted, &mut scan)?;
        while !scan.folders.is_empty() {
            let level = std::mem::take(&mut scan.folders);
            let next = AtomicUsize::new(0);
            let list_share = |is_ignored: &mut _| {
                let mut share = Scan::default();
                while let Some(folder) = level.get(next.fetch_add(1, Ordering::Relaxed)) {
                    self.list(folder, is_ignored, &counted, &mut share)?;
                }
                Some(share)
            };
            let shares: Option<Vec<Scan>> = std::thread::scope(|scope| {
                let rules = rules_of_threads.iter_mut().take(level.len());
                let workers: Vec<_> = rules
                    .map(|is_ignored| scope.spawn(|| list_share(is_ignored)))
                    .collect();
                workers
                    .into_iter()
                    .map(|worker| worker.join().ok()?)
                    .collect()
            });
            for share in shares? {
                scan.differing.extend(share.differing);
                scan.ignored.extend(share.ignored);
                scan.folders.extend(share.folders);
            }
        }
        Some(scan)
    }

    fn list(
        &self,
        folder: &str,
        is_ignored: &mut impl FnMut(&Path, bool) -> bool,
        counted: &AtomicUsize,
        scan: &mut Scan,
    ) -> Option<()> {
        for entry in self
            .context
            .workspace
            .root()
            .join(folder)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
        {
            let Some((path, stamp)) = self.look_at(folder, &entry, is_ignored) else {
                scan.ignored.push(Path::new(folder).join(entry.file_name()));
                continue;
            };
            if counted.fetch_add(1, Ordering::Relaxed) >= MAX_ENTRIES {
                return None;
            }
            if stamp.kind.is_dir() {
                scan.folders.push(format!("{path}/"));
            }
            if (self.differs)(&path, &stamp) {
                scan.differing.push((path, stamp));
            }
        }
        (!self.context.stop.is_cancelled()).then_some(())
    }

    /// Returns the entry's path and stamp, or `None` if it does not count.
    fn look_at(
        &self,
        folder: &str,
        entry: &DirEntry,
        is_ignored: &mut impl FnMut(&Path, bool) -> bool,
    ) -> Option<(String, FileStamp)> {
        let path = [folder, entry.file_name().to_str()?].concat();
        let kind = entry.file_type().ok()?;
        let is_special = !(kind.is_file() || kind.is_dir() || kind.is_symlink());
        if is_special || (kind.is_dir() && self.context.own_folders.contains(&entry.path())) {
            return None;
        }
        if !(self.counts_anyway)(&path, kind) && is_ignored(path.as_ref(), kind.is_dir()) {
            return None;
        }
        Some((path, FileStamp::of(&entry.metadata().ok()?)))
    }
}
