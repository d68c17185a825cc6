//! Defines the list of a workspace's paths, with where the content of each can be had from once a
//! command has changed it.

use std::fs::FileType;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;

use super::git::GitIndex;
use super::scan::{Scan, Scanner, TrackContext};
use super::stamp::FileStamp;
use crate::conversation::FileState;
use crate::files::Node;
use crate::text::cause;

/// Copying before one command takes at most this long. What is left over is taken up before the
/// next.
const MAX_COPYING_TIME: Duration = Duration::from_secs(3);
/// A file of this size that does not fit the quota need not keep smaller ones out.
const LARGE_FILE_BYTES: usize = 100_000;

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
    items: HashMap<String, Item>,
    git: Option<GitIndex>,
}

/// What else is known of the moment before a command.
pub struct Baseline {
    pub time: SystemTime,
    /// These were there, and are not in the inventory.
    pub ignored: Vec<PathBuf>,
}

/// How a workspace differs from its inventory.
pub struct Differences {
    pub scan: Scan,
    /// The inventory's paths that the scan did not come across.
    pub gone: Vec<String>,
}

impl Inventory {
    pub fn get(&self, path: &str) -> Option<&Item> {
        self.items.get(path)
    }

    pub fn git(&self) -> Option<&GitIndex> {
        self.git.as_ref()
    }

    /// Scans the workspace. Returns `None` if it is too large, or the scan was stopped.
    pub fn differences(
        &self,
        context: &TrackContext,
        counts_anyway: impl Fn(&str, FileType) -> bool + Sync,
        is_unchanged: impl Fn(&Item, &FileStamp) -> bool + Sync,
    ) -> Option<Differences> {
        let differs = |path: &str, stamp: &FileStamp| {
            let Some(item) = self.items.get(path) else {
                return true;
            };
            item.visited.store(true, Ordering::Relaxed);
            !is_unchanged(item, stamp)
        };
        let scan = Scanner {
            context,
            counts_anyway: &counts_anyway,
            differs: &differs,
        }
        .scan();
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
        let deadline = Instant::now() + MAX_COPYING_TIME;
        let is_unchanged = |item: &Item, stamp: &FileStamp| {
            item.stamp == *stamp
                && !item.is_stamp_unsure
                && !matches!(item.source, Source::Nowhere(_))
        };
        if self.items.is_empty() {
            self.git = GitIndex::open(&context.workspace);
        }
        let Differences { scan, gone } = self.differences(context, |_, _| false, is_unchanged)?;
        let baseline = Baseline {
            time: SystemTime::now(),
            ignored: scan.ignored,
        };
        for path in gone {
            self.items.remove(&path);
        }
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
}

/// Makes sure, file by file, that present contents can be had later.
struct Copier<'a> {
    context: &'a TrackContext,
    git: Option<&'a GitIndex>,
    deadline: Instant,
    /// Once there is a reason here, nothing more is copied.
    given_up: Option<String>,
}

impl Copier<'_> {
    fn secure(&mut self, path: &str, stamp: &FileStamp) -> Source {
        if let Some(id) = self.git.and_then(|git| git.object_by_stamp(path, stamp)) {
            return Source::Git(id);
        }
        if stamp.kind.is_file() {
            if let Some(why) = &self.given_up {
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
            // What follows the semicolon is advice for a model.
            Err(error) => Source::Nowhere(
                error
                    .to_string()
                    .split(';')
                    .next()
                    .unwrap_or_default()
                    .into(),
            ),
        }
    }

    fn copy(&mut self, path: &str, bytes: &[u8], mode: u32) -> Source {
        if let Some(id) = self.git.and_then(|git| git.object_by_content(path, bytes)) {
            return Source::Git(id);
        }
        match self.context.blobs.put(bytes) {
            Ok(digest) => Source::Known(FileState::File { digest, mode }),
            Err(error) => {
                if error.kind() != ErrorKind::QuotaExceeded || bytes.len() < LARGE_FILE_BYTES {
                    self.given_up = Some(cause(&error));
                }
                Source::Nowhere(cause(&error))
            }
        }
    }
}
