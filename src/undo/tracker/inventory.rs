//! Defines the list of a workspace's paths, with where the content of each can be had from once a
//! command has changed it.

use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;

use super::git::GitIndex;
use super::ignored::IgnoredPaths;
use super::scan::{Scan, TrackContext, scan};
use super::stamp::FileStamp;
use crate::conversation::FileState;
use crate::files::Node;

/// Copying before one command takes at most this long. What is left over is taken up before the
/// next.
const MAX_COPYING_TIME: Duration = Duration::from_secs(3);

/// Where a path's content can be had from.
#[derive(Clone, Debug)]
pub enum Source {
    /// A file's bytes are in the blob store. Anything else is all said by its state.
    Known(FileState),
    Git(gix_hash::ObjectId),
    /// The content cannot be had, for this reason.
    Nowhere(String),
}

/// What the inventory knows of one path.
pub struct Item {
    pub stamp: FileStamp,
    pub source: Source,
    /// The file was so fresh that a later change could leave the same stamp.
    pub is_stamp_unsure: bool,
    /// The running scan has come across this path.
    visited: AtomicBool,
}

/// The paths of a workspace that are not ignored, as they were before the latest command.
#[derive(Default)]
pub struct Inventory {
    items: HashMap<PathBuf, Item>,
    git: Option<GitIndex>,
}

/// What else is known of the moment before a command.
pub struct Baseline {
    pub scan_began: SystemTime,
    pub scan_ended: SystemTime,
    pub ignored: IgnoredPaths,
}

/// How a workspace differs from its inventory.
pub struct Differences {
    pub scan: Scan,
    /// The inventory's paths that the scan did not come across.
    pub gone: Vec<PathBuf>,
}

impl Inventory {
    pub fn get(&self, path: &Path) -> Option<&Item> {
        self.items.get(path)
    }

    pub fn git(&self) -> Option<&GitIndex> {
        self.git.as_ref()
    }

    /// Scans the workspace. Returns `None` if it is too large, or the scan was stopped.
    pub fn differences(
        &self,
        context: &TrackContext,
        counts_anyway: impl Fn(&Path, FileType) -> bool + Sync,
        is_unchanged: impl Fn(&Item, &FileStamp) -> bool + Sync,
    ) -> Option<Differences> {
        let scan = scan(context, counts_anyway, |path, stamp| {
            let Some(item) = self.items.get(path) else {
                return true;
            };
            item.visited.store(true, Ordering::Relaxed);
            !is_unchanged(item, stamp)
        });
        let mut gone = Vec::new();
        // The marks are cleared after a scan that failed too.
        for (path, item) in &self.items {
            if !item.visited.swap(false, Ordering::Relaxed) {
                gone.push(path.clone());
            }
        }
        Some(Differences { scan: scan?, gone })
    }

    /// Brings the inventory up to date, and copies what git does not have. Returns `None` if that
    /// was not finished.
    pub fn refresh(&mut self, context: &TrackContext) -> Option<Baseline> {
        let scan_began = SystemTime::now();
        self.follow_git(context.workspace.root());
        context.blobs.release_spares();
        let is_still_safe = |item: &Item, stamp: &FileStamp| {
            if item.stamp != *stamp || item.is_stamp_unsure {
                return false;
            }
            match &item.source {
                Source::Known(state) => state
                    .digest()
                    .is_none_or(|digest| context.blobs.hold(digest)),
                Source::Git(_) => true,
                Source::Nowhere(_) => false,
            }
        };
        let Differences { mut scan, gone } =
            self.differences(context, |_, _| false, is_still_safe)?;
        let ignored = IgnoredPaths::list(scan.ignored, &context.workspace);
        let baseline = Baseline {
            scan_began,
            scan_ended: SystemTime::now(),
            ignored,
        };
        for path in gone {
            self.items.remove(&path);
        }

        // Where room or time is short, the small files are the ones that a person wrote.
        scan.differing
            .sort_unstable_by_key(|(_, stamp)| stamp.length);
        let deadline = Instant::now() + MAX_COPYING_TIME;
        let mut copier = Copier {
            context,
            git: self.git.as_ref(),
            deadline,
            given_up: None,
        };
        for (path, stamp) in scan.differing {
            if context.stop.is_cancelled() {
                return None;
            }
            let source = copier.secure(&path, &stamp);
            let is_stamp_unsure = stamp.is_too_fresh(scan_began);
            self.items.insert(
                path,
                Item {
                    stamp,
                    source,
                    is_stamp_unsure,
                    visited: false.into(),
                },
            );
        }
        Some(baseline)
    }

    /// Forgets the files whose objects the index no longer has, since git may drop those at any
    /// time.
    fn follow_git(&mut self, root: &Path) {
        let earlier_stamp = self.git.as_ref().map(GitIndex::stamp);
        self.git = GitIndex::current(root, self.git.take());
        let git = self.git.as_ref();
        if git.map(GitIndex::stamp) != earlier_stamp {
            self.items.retain(|path, item| match item.source {
                Source::Git(id) => git.and_then(|git| git.object_at(path)) == Some(id),
                _ => true,
            });
        }
    }
}

/// Makes sure, file by file, that present contents can be had later.
struct Copier<'a> {
    context: &'a TrackContext,
    git: Option<&'a GitIndex>,
    deadline: Instant,
    /// Once there is a reason here, nothing more is copied. The files that follow are no smaller.
    given_up: Option<String>,
}

impl Copier<'_> {
    fn secure(&mut self, path: &Path, stamp: &FileStamp) -> Source {
        if let Some(id) = self.git.and_then(|git| git.object_by_stamp(path, stamp)) {
            return Source::Git(id);
        }
        if stamp.kind.is_file() {
            if let Some(why) = &self.given_up
                && self.git.and_then(|git| git.object_at(path)).is_none()
            {
                return Source::Nowhere(why.clone());
            }
            if Instant::now() > self.deadline {
                return Source::Nowhere("there was no time to copy it".into());
            }
        }
        match Node::read(
            &self.context.workspace.root().join(path),
            "it",
            self.context.max_file_bytes,
        ) {
            Ok(Node::File { bytes, .. }) => self.copy(path, &bytes, stamp.mode),
            Ok(other) => Source::Known(other.state()),
            Err(error) => Source::Nowhere(error.without_advice()),
        }
    }

    fn copy(&mut self, path: &Path, bytes: &[u8], mode: u32) -> Source {
        if let Some(id) = self.git.and_then(|git| git.object_by_content(path, bytes)) {
            return Source::Git(id);
        }
        match self
            .context
            .blobs
            .put_spare(bytes, &self.context.workspace.root().join(path))
        {
            Ok(digest) => Source::Known(FileState::File { digest, mode }),
            Err(error) => {
                self.given_up = Some(error.to_string());
                Source::Nowhere(error.to_string())
            }
        }
    }
}
