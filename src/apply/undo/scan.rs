//! Lists what is in a project that is not ignored, by its metadata alone.

use std::fs::Metadata;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};

use foldhash::{HashMap, HashMapExt};
use ignore::WalkState;

use crate::workspace::Workspace;

pub const MOST_ENTRIES: usize = 200_000;

/// `None` if there is too much. `own` are redraft's folders, which may lie inside.
pub fn scan(workspace: &Arc<Workspace>, own: &[PathBuf]) -> Option<HashMap<String, Metadata>> {
    let (root, (found, all), count) = (workspace.root(), mpsc::channel(), AtomicUsize::new(0));
    workspace.walker(root).build_parallel().run(|| {
        Box::new(|entry| {
            let Some(entry) = entry.ok().filter(|entry| entry.depth() > 0) else { return WalkState::Continue };
            if entry.file_type().is_some_and(|kind| kind.is_dir()) && own.iter().any(|own| own == entry.path()) {
                return WalkState::Skip;
            }
            let plain = entry.metadata().ok().filter(|found| found.is_file() || found.is_dir() || found.is_symlink());
            if let Some(metadata) = plain.filter(|_| entry.path().to_str().is_some()) {
                let _ = found.send((workspace.show(entry.path()), metadata));
            }
            if count.fetch_add(1, Ordering::Relaxed) < MOST_ENTRIES { WalkState::Continue } else { WalkState::Quit }
        })
    });
    let count = count.into_inner();
    (count < MOST_ENTRIES).then(|| {
        let mut entries = HashMap::with_capacity(count);
        entries.extend(all.try_iter());
        entries
    })
}

/// If this is unchanged, so is the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub length: u64,
    pub mode: u32,
    pub identity: u64,
    modified: Option<SystemTime>,
    changed: Option<SystemTime>,
}

impl Stamp {
    pub fn of(found: &Metadata) -> Self {
        #[cfg(unix)]
        let (identity, changed) = {
            use std::os::unix::fs::MetadataExt;
            (
                found.ino(),
                SystemTime::UNIX_EPOCH
                    .checked_add(Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32)),
            )
        };
        #[cfg(not(unix))]
        let (identity, changed) = (0, found.modified().ok());
        Self {
            length: found.len(),
            mode: crate::workspace::mode(found),
            identity,
            modified: found.modified().ok(),
            changed,
        }
    }

    /// The file system's clock ticks coarsely, so a change right after this one might leave the same stamp.
    pub fn is_too_fresh(&self, now: SystemTime) -> bool {
        self.changed.is_none_or(|changed| changed + tick(changed) > now)
    }
}

pub fn tick(time: SystemTime) -> Duration {
    let has_fractions = time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|since| since.subsec_nanos() != 0);
    Duration::from_millis(if has_fractions { 25 } else { 2000 })
}
