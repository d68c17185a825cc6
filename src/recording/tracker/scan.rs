//! Goes through a workspace by its metadata alone.

use std::collections::BTreeSet;
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::changed_folders::ChangedFolders;
use super::watch::Watch;
use crate::disk;
use crate::files::FileStamp;
use crate::recording::write_log::WriteLog;
use crate::store::BlobStore;
use crate::workspace::{Entry, Next, Workspace};

/// Where commands are tracked, and within which limits.
#[derive(Clone)]
pub struct TrackContext {
    pub workspace: Arc<Workspace>,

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

/// Lists and watches the changed folders. Of the others, `ignored_before` still holds. Returns
/// `None` if it is stopped.
///
/// `counts_anyway` tells whether a path counts whatever the ignore files say. `differs` is asked
/// once of each path that counts.
pub fn scan(
    context: &TrackContext,
    changed: &ChangedFolders,
    watch: &Watch,
    ignored_before: &[(PathBuf, FileStamp)],
    counts_anyway: impl Fn(&Path, FileType) -> bool + Sync,
    differs: impl Fn(&Path, &FileStamp) -> bool + Sync,
) -> Option<Scan> {
    let root = context.workspace.root();
    watch.add(root, Path::new(""));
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

                if differs(path, &stamp) {
                    share.differing.push((path.into(), stamp));
                }
                if !entry.kind.is_dir() || !changed.lists(path) {
                    return Next::Skip;
                }
                watch.add(&entry.path, path);
                Next::Enter
            });
    let mut scan = Scan::default();
    for share in shares {
        scan.differing.extend(share.differing);
        scan.ignored.extend(share.ignored);
    }
    for (path, stamp) in ignored_before {
        if path.parent().is_some_and(|folder| !changed.lists(folder)) {
            // Neither an ignored folder's entries nor a file's other names are watched.
            let now = if stamp.kind.is_dir() || stamp.has_several_names() {
                FileStamp::at(&root.join(path))
            } else {
                Some(*stamp)
            };
            scan.ignored.extend(now.map(|now| (path.clone(), now)));
        }
    }
    let ignored: BTreeSet<&Path> = scan
        .ignored
        .iter()
        .map(|(path, _)| path.as_path())
        .collect();
    for path in &context.written {
        if path.ancestors().any(|part| ignored.contains(part))
            && let Some(stamp) = FileStamp::at(&root.join(path))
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
        return !context.workspace.is_own_folder(&entry.path);
    }
    entry.kind.is_symlink() || (entry.kind.is_file() && !disk::is_temporary(&entry.path))
}
