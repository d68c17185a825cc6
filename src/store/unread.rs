//! Keeps the files that undo never reads. One that is about to be deleted only gets a further name,
//! which takes no time however large it is.
//!
//! They have a quota of their own, so that no build pushes out the history of a source.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::SystemTime;

use super::ledger::{Blob, Evicts, Ledger, Rank};
use super::shelf::Shelf;
use super::{BLOCK_BYTES, not_copied};
use crate::conversation::NotCovered;
use crate::disk;
use crate::files::{FileStamp, Node, Respelling, bytes_on_disk, entries_in, is_older_than};
use crate::tree::{Digest, UnreadFile};

const MAX_HANDWRITTEN_BYTES: u64 = 1_000_000;

/// The shelves of unread files, one for each rank.
#[derive(Debug)]
pub struct UnreadFiles {
    folder: PathBuf,
    quota: AtomicU64,
    /// This is `None` until a command keeps its first file, which lists the folders.
    ledger: Mutex<Option<Ledger>>,
    has_evicted_history: AtomicBool,
}

/// How a file is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeping {
    /// The file is about to lose its name, so a further one will do.
    ByLink,
    /// It is about to be written in place.
    ByCopy,
    /// An undo is about to remove it. The turns that could be undone next matter more.
    ForRedo,
}

impl UnreadFiles {
    pub(super) fn new(folder: PathBuf, quota: u64) -> Self {
        Self {
            folder,
            quota: quota.into(),
            ledger: Mutex::default(),
            has_evicted_history: false.into(),
        }
    }

    pub(super) fn begin_command(&self, quota: u64) {
        self.quota.store(quota, Ordering::Relaxed);
        *crate::lock(&self.ledger) = None;
    }

    pub(super) fn take_has_evicted_history(&self) -> bool {
        self.has_evicted_history.swap(false, Ordering::Relaxed)
    }

    pub fn get(&self, file: &UnreadFile) -> Option<Node> {
        Some(Node::Unread {
            source: self.find(&file.key)?,
            file: file.clone(),
        })
    }

    /// Keeps the file that is at `source`.
    pub fn keep(
        &self,
        file: &UnreadFile,
        source: &Path,
        keeping: Keeping,
        rank: Rank,
    ) -> Result<(), NotCovered> {
        let mut ledger = crate::lock(&self.ledger);
        let ledger = ledger.get_or_insert_with(|| self.list());
        // What a person has written among build output is small.
        let mut rank = match rank {
            Rank::LikelyBuilt if file.length > MAX_HANDWRITTEN_BYTES => Rank::Built,
            other => other,
        };
        if let Some(earlier) = ledger.remove(&file.key) {
            let kept = self.shelf(earlier.rank).path(&file.key);
            // A further name would be written along with the file.
            let is_safe = match same_file::is_same_file(&kept, source) {
                Ok(is_further_name) => !is_further_name || keeping != Keeping::ByCopy,
                Err(_) => false,
            };
            if is_safe && earlier.rank >= rank {
                ledger.insert(file.key.clone(), held(earlier.rank, earlier.bytes));
                return Ok(());
            }
            rank = rank.max(earlier.rank);
            let _ = disk::remove_unsynced(&kept);
        }

        let bytes = BLOCK_BYTES.max(bytes_on_disk(&source.metadata().map_err(not_copied)?));
        let evicts = match (keeping, rank) {
            (Keeping::ForRedo, Rank::History) => Evicts::LowerRanksOnly,
            _ => Evicts::OwnRankToo,
        };
        let evicted = ledger.make_room(bytes, rank, evicts);
        for (key, rank) in evicted.ok_or(NotCovered::PastQuota(ledger.quota()))? {
            let is_gone = disk::remove_unsynced(&self.shelf(rank).path(&key)).is_ok();
            if is_gone && rank == Rank::History {
                self.has_evicted_history.store(true, Ordering::Relaxed);
            }
        }
        let shelf = self.shelf(rank);
        let is_linked = keeping != Keeping::ByCopy
            && disk::make_private_folder(shelf.folder()).is_ok()
            && disk::link(source, &shelf.path(&file.key)).is_ok();
        if !is_linked {
            let copy = |kept: &Path| disk::copy_new(source, kept, &Respelling::default());
            shelf.put_bulk(&file.key, copy).map_err(not_copied)?;
        }
        ledger.insert(file.key.clone(), held(rank, bytes));
        Ok(())
    }

    /// Lets go of a file that is in the project again, where it may be written to.
    pub fn forget(&self, file: &UnreadFile) {
        if let Some(ledger) = &mut *crate::lock(&self.ledger) {
            ledger.remove(&file.key);
        }
        if let Some(kept) = self.find(&file.key) {
            let _ = disk::remove_unsynced(&kept);
        }
    }

    /// Makes those of these files durable that cannot be made again.
    pub fn sync<'a>(&self, files: impl Iterator<Item = &'a UnreadFile>) -> Result<(), NotCovered> {
        let shelf = self.shelf(Rank::History);
        let keys = files.map(|file| &file.key);
        let kept = keys.filter(|key| shelf.path(key).exists());
        shelf.sync(kept).map_err(not_copied)
    }

    fn find(&self, key: &Digest) -> Option<PathBuf> {
        let places = Rank::OF_UNREAD_FILES.map(|rank| self.shelf(rank).path(key));
        places.into_iter().rfind(|place| place.is_file())
    }

    fn list(&self) -> Ledger {
        let mut ledger = Ledger::new(self.quota.load(Ordering::Relaxed));
        for rank in Rank::OF_UNREAD_FILES {
            for entry in entries_in(self.shelf(rank).folder()) {
                let key = entry.file_name().to_str().and_then(Digest::from_file_name);
                match (key, entry.metadata()) {
                    (Some(key), Ok(found)) => {
                        // A kept file has its original's time, and its change time tells its age.
                        let blob = Blob {
                            last_used: FileStamp::of(&found)
                                .changed
                                .unwrap_or(SystemTime::UNIX_EPOCH),
                            is_held: false,
                            ..held(rank, BLOCK_BYTES.max(bytes_on_disk(&found)))
                        };
                        ledger.insert(key, blob);
                    }
                    _ if is_older_than(&entry.path(), super::ABANDONED_AFTER) => {
                        disk::remove_if_temporary(&entry.path());
                    }
                    _ => {}
                }
            }
        }
        ledger
    }

    fn shelf(&self, rank: Rank) -> Shelf {
        Shelf(self.folder.join(rank.folder_name()))
    }
}

fn held(rank: Rank, bytes: u64) -> Blob {
    Blob {
        rank,
        bytes,
        last_used: SystemTime::now(),
        is_held: true,
    }
}
