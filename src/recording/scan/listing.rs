//! Goes through a workspace by its metadata alone.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use tokio_util::sync::CancellationToken;

use crate::disk;
use crate::files::{FileStamp, list_below};
use crate::workspace::{Class, Next, Workspace};

/// A folder of build output or packages with more entries than this is left out, since listing and
/// keeping it would delay each command.
const MAX_BUILT_ENTRIES: usize = 2000;
const MAX_IGNORED_ENTRIES: usize = 50_000;

/// What a workspace holds. Paths start at its root.
#[derive(Default)]
pub struct Listing {
    pub entries: HashMap<PathBuf, FileStamp>,
    /// Of these folders among the entries, nothing inside is listed.
    pub unlisted: Vec<PathBuf>,
}

/// Which folders are left out, beside those that were before.
#[derive(Clone, Copy)]
pub enum LeavesOut {
    LargeOnes,
    NoMore,
}

/// Returns `None` if it is stopped.
pub fn list(
    workspace: &Workspace,
    was_unlisted: impl Fn(&Path, &FileStamp) -> bool + Sync,
    leaves_out: LeavesOut,
    stop: &CancellationToken,
) -> Option<Listing> {
    let is_home = workspace.holds_home();
    let (shares, is_whole) = workspace.walk(stop).run(Listing::default, |share, entry| {
        let Some(stamp) = entry.metadata().as_ref().map(FileStamp::of) else {
            return Next::Skip;
        };
        if !counts(&entry.path, &stamp, workspace) {
            return Next::Skip;
        }
        share.entries.insert(entry.path_from_start(), stamp);
        if !stamp.kind.is_dir() {
            return Next::Skip;
        }
        let path = entry.path_from_start();
        if was_unlisted(&path, &stamp) {
            share.unlisted.push(path);
            return Next::Skip;
        }
        let limit = match (Class::of(entry, &path), leaves_out) {
            (Class::Source, _) => return Next::Enter,
            (_, LeavesOut::NoMore) => usize::MAX,
            _ if is_home => 0,
            (Class::Git, _) => usize::MAX,
            (Class::Ignored, _) => MAX_IGNORED_ENTRIES,
            (Class::Dependencies | Class::Output | Class::Cache, _) => MAX_BUILT_ENTRIES,
        };
        match list_below(&entry.path, limit) {
            Some(inside) => {
                for (real, stamp) in inside {
                    if let Some(path) = workspace.relative(&real)
                        && counts(&real, &stamp, workspace)
                    {
                        share.entries.insert(path.into(), stamp);
                    }
                }
            }
            None => share.unlisted.push(path),
        }
        Next::Skip
    });
    let all = shares.into_iter().reduce(|mut all, share| {
        all.entries.extend(share.entries);
        all.unlisted.extend(share.unlisted);
        all
    });
    all.filter(|_| is_whole)
}

/// Sockets and pipes hold nothing, and redraft's own files are not the user's.
fn counts(real: &Path, stamp: &FileStamp, workspace: &Workspace) -> bool {
    stamp.has_content() && !disk::is_temporary(real) && !workspace.is_own(real)
}
