//! Goes through a workspace by its metadata alone.

use std::collections::BTreeSet;
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio_util::sync::CancellationToken;

use super::stamp::FileStamp;
use crate::disk;
use crate::undo::blobs::BlobStore;
use crate::undo::write_log::WriteLog;
use crate::workspace::{Entry, Next, Workspace};

pub const MAX_ENTRIES: usize = 200_000;

/// Where commands are tracked, and within which limits.
#[derive(Clone)]
pub struct TrackContext {
    pub workspace: Arc<Workspace>,
    /// The real paths of redraft's own folders, which may lie inside the workspace.
    pub own_folders: Vec<PathBuf>,
    pub blobs: Arc<BlobStore>,
    pub write_log: WriteLog,
    /// These paths count even if they are ignored, since file tools have written them.
    pub written: BTreeSet<PathBuf>,
    pub max_file_bytes: u64,
    pub stop: CancellationToken,
}

/// What a scan has found. Paths start at the workspace's root.
#[derive(Default)]
pub struct Scan {
    pub differing: Vec<(PathBuf, FileStamp)>,
    /// The outermost of the paths that do not count.
    pub ignored: Vec<(PathBuf, FileStamp)>,
}

/// Returns `None` if there is too much, or if it is stopped.
///
/// `counts_anyway` tells whether a path counts whatever the ignore files say. `differs` is asked
/// once of each path that counts.
pub fn scan(
    context: &TrackContext,
    counts_anyway: impl Fn(&Path, FileType) -> bool + Sync,
    differs: impl Fn(&Path, &FileStamp) -> bool + Sync,
) -> Option<Scan> {
    let counted = AtomicUsize::new(0);
    let (shares, is_whole) =
        context
            .workspace
            .walk(&context.stop)
            .run(Scan::default, |share, entry| {
                let (Some(path), Some(found)) =
                    (context.workspace.relative(&entry.path), entry.metadata())
                else {
                    return Next::Skip;
                };
                if !is_users_content(entry, context) {
                    return Next::Skip;
                }
                let stamp = FileStamp::of(&found);
                if entry.is_ignored && !counts_anyway(path, entry.kind) {
                    share.ignored.push((path.into(), stamp));
                    return Next::Skip;
                }
                if counted.fetch_add(1, Ordering::Relaxed) >= MAX_ENTRIES {
                    return Next::Quit;
                }
                if differs(path, &stamp) {
                    share.differing.push((path.into(), stamp));
                }
                Next::Enter
            });
    let mut scan = Scan::default();
    for share in shares {
        scan.differing.extend(share.differing);
        scan.ignored.extend(share.ignored);
    }
    let ignored: BTreeSet<&Path> = scan
        .ignored
        .iter()
        .map(|(path, _)| path.as_path())
        .collect();
    for path in &context.written {
        if path.ancestors().any(|part| ignored.contains(part))
            && let Some(stamp) = FileStamp::at(&context.workspace.root().join(path))
            && stamp.kind.is_file()
            && differs(path, &stamp)
        {
            scan.differing.push((path.clone(), stamp));
        }
    }
    is_whole.then_some(scan)
}

/// Sockets and pipes hold nothing, and redraft's own files are not the user's.
fn is_users_content(entry: &Entry<'_>, context: &TrackContext) -> bool {
    if entry.kind.is_dir() {
        return !context.own_folders.contains(&entry.path);
    }
    entry.kind.is_symlink() || (entry.kind.is_file() && !disk::is_temporary(&entry.path))
}
