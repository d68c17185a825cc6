//! Keeps contents of a project's files under their digests.
//!
//! The [`BlobStore`] has the copies for undo and for merges, within a quota. A stage keeps its own
//! in [`Pins`], which no quota evicts.

mod bulks;
mod ledger;
mod pins;
mod shelf;
mod unread;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use bulks::Bulks;
pub use ledger::Rank;
use ledger::{Blob, Evicts, Ledger};
pub use pins::Pins;
use shelf::Shelf;
pub use unread::{Keeping, UnreadFiles};

use crate::conversation::{NotCovered, WorktreeId};
use crate::disk;
use crate::files::{Bulk, Node, entries_in};
use crate::text::cause;
use crate::tree::{Digest, FileState};

/// The folders of a project's data with the contents that its sessions name.
pub const SHELVES: [&str; 7] = [
    "copies",
    "bases",
    "staged",
    "bulks",
    "unread/built",
    "unread/likely-built",
    "unread/copies",
];
/// No write takes this long, so an older temporary file is a killed process's.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);
/// A small file counts as the block that it takes.
const BLOCK_BYTES: u64 = 4096;

/// A project's blobs. Each rank of them has a shelf of its own.
#[derive(Debug)]
pub struct BlobStore {
    data_folder: PathBuf,
    bulks: Bulks,
    pub unread: UnreadFiles,
    quota: AtomicU64,
    /// This is `None` until a command adds its first blob, which lists the folders.
    ledger: Mutex<Option<Ledger>>,
    in_use: InUse,
    has_evicted_history: AtomicBool,
}

/// A command keeps this for as long as it relies on the blobs that it has added.
#[derive(Clone, Debug, Default)]
pub struct InUse(Arc<()>);

impl BlobStore {
    pub fn new(data_folder: PathBuf, quota: u64) -> Self {
        Self {
            bulks: Bulks::new(data_folder.join("bulks")),
            unread: UnreadFiles::new(data_folder.join("unread"), quota),
            data_folder,
            quota: quota.into(),
            ledger: Mutex::default(),
            in_use: InUse::default(),
            has_evicted_history: false.into(),
        }
    }

    /// Lets go of the blobs that earlier commands held, unless one of another session still runs.
    /// The folders are then listed again, since another process may have changed them.
    pub fn begin_command(&self, quota: u64) -> InUse {
        let in_use = self.in_use.clone();
        // The store and this command are two of the holders.
        if Arc::strong_count(&in_use.0) == 2 {
            self.quota.store(quota, Ordering::Relaxed);
            *crate::lock(&self.ledger) = None;
            self.unread.begin_command(quota);
        }
        in_use
    }

    /// Like [`Self::begin_command`], for work that belongs to a command that has begun earlier.
    pub fn keep_in_use(&self) -> InUse {
        self.in_use.clone()
    }

    /// Returns the bytes with this digest. A blob that is damaged counts as missing.
    pub fn get(&self, digest: &Digest) -> Option<Vec<u8>> {
        // A blob only ever rises, so this order finds one that another process is moving.
        Rank::OF_BLOBS
            .into_iter()
            .find_map(|rank| self.shelf(rank).get(digest, u64::MAX))
    }

    /// The file that should have this content. It never changes, but it may go at any time.
    pub fn file_of(&self, digest: &Digest) -> Option<PathBuf> {
        let mut files = Rank::OF_BLOBS
            .into_iter()
            .rev()
            .map(|rank| self.path(digest, rank));
        files.find(|file| file.exists())
    }

    /// Returns what a path held, or `None` if its content is no longer kept.
    pub fn node(&self, state: &FileState) -> Option<Node> {
        match state {
            FileState::Bulk(digest) => self.bulks.get(digest),
            FileState::Unread(file) => self.unread.get(file),
            _ => Node::from_state(state, |digest| self.get(digest).map(Arc::new)),
        }
    }

    /// Keeps a bulk that is about to go. It is durable after the next sync of its file system.
    pub fn put_bulk(&self, bulk: &Bulk) -> Result<(), NotCovered> {
        self.bulks.keep(bulk).map_err(not_copied)
    }

    /// Has `make` fill a path that is free, and keeps what it has made there as a bulk.
    pub fn make_bulk(&self, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<Digest> {
        self.bulks.make(make)
    }

    /// Makes the bulks durable, and lets the oldest of them give way.
    pub fn sync_bulks(&self) -> Result<(), NotCovered> {
        self.bulks.trim(self.quota.load(Ordering::Relaxed));
        self.bulks.sync().map_err(not_copied)
    }

    /// Keeps what a change replaces.
    pub fn put_history(&self, bytes: &[u8]) -> Result<Digest, NotCovered> {
        self.put(bytes, None, Rank::History, Evicts::OwnRankToo)
    }

    /// Keeps what a change replaces in this worktree.
    pub fn put_replaced(&self, bytes: &[u8], worktree: WorktreeId) -> Result<Digest, NotCovered> {
        match worktree {
            WorktreeId::Project => self.put_history(bytes),
            WorktreeId::Stage => self.put(bytes, None, Rank::Staged, Evicts::OwnRankToo),
        }
    }

    /// Keeps what an undo replaces. The turns that could be undone next matter more.
    pub fn put_for_redo(&self, bytes: &[u8]) -> Result<Digest, NotCovered> {
        self.put(bytes, None, Rank::History, Evicts::LowerRanksOnly)
    }

    /// Keeps a text for merging with a later edit, if there is room. All else works without it.
    pub fn put_base(&self, bytes: &[u8]) {
        if let Err(error) = self.put(bytes, None, Rank::Base, Evicts::OwnRankToo) {
            tracing::debug!(%error, "a text was not kept for merging");
        }
    }

    /// Keeps the bytes that were just read from `file`, in case a command changes it.
    pub fn put_spare(&self, bytes: &[u8], file: &Path) -> Result<Digest, NotCovered> {
        self.put(bytes, Some(file), Rank::Spare, Evicts::OwnRankToo)
    }

    /// Makes history of a blob that is kept already.
    pub fn promote(&self, digest: &Digest) -> Result<(), NotCovered> {
        let bytes = self.get(digest).ok_or(NotCovered::CopyGone)?;
        self.put_history(&bytes).map(drop)
    }

    pub fn quota(&self) -> u64 {
        self.quota.load(Ordering::Relaxed)
    }

    /// Lets new spares evict the earlier ones, until [`Self::hold`] is called for them.
    pub fn release_spares(&self) {
        if let Some(ledger) = &mut *crate::lock(&self.ledger) {
            ledger.release(Rank::Spare);
        }
    }

    /// Keeps a blob from being evicted by a spare. Returns false if it is gone.
    pub fn hold(&self, digest: &Digest) -> bool {
        let mut ledger = crate::lock(&self.ledger);
        let ledger = ledger.get_or_insert_with(|| self.list());
        match ledger.get(digest) {
            Some(blob) if blob.rank == Rank::Spare => {
                ledger.insert(
                    digest.clone(),
                    Blob {
                        is_held: true,
                        ..blob
                    },
                );
                true
            }
            found => found.is_some(),
        }
    }

    /// Whether any history has given way since this was last asked.
    pub fn take_has_evicted_history(&self) -> bool {
        self.has_evicted_history.swap(false, Ordering::Relaxed)
            | self.unread.take_has_evicted_history()
    }

    /// Makes these replaced contents durable.
    pub fn sync<'a>(
        &self,
        digests: impl IntoIterator<Item = &'a Digest>,
    ) -> Result<(), NotCovered> {
        let history = self.shelf(Rank::History);
        let (kept, mut staged): (Vec<_>, Vec<_>) = digests
            .into_iter()
            .partition(|digest| history.path(digest).exists());
        // What was only moved, or given another mode, has no copy.
        staged.retain(|digest| self.path(digest, Rank::Staged).exists());
        let synced = history
            .sync(kept)
            .and_then(|()| self.shelf(Rank::Staged).sync(staged));
        synced.map_err(not_copied)
    }

    pub fn spares(&self) -> Vec<Digest> {
        let entries = entries_in(self.shelf(Rank::Spare).folder());
        entries
            .filter_map(|entry| Digest::from_file_name(entry.file_name().to_str()?))
            .collect()
    }

    /// Removes a content from whichever shelf has it.
    pub fn remove(&self, digest: &Digest) {
        for shelf in SHELVES.iter().chain(&[Rank::Spare.folder_name()]) {
            let _ = disk::remove_tree(&Shelf(self.data_folder.join(shelf)).path(digest));
        }
    }

    fn put(
        &self,
        bytes: &[u8],
        source: Option<&Path>,
        rank: Rank,
        evicts: Evicts,
    ) -> Result<Digest, NotCovered> {
        let digest = Digest::of(bytes);
        let mut ledger = crate::lock(&self.ledger);
        let ledger = ledger.get_or_insert_with(|| self.list());
        // Another process may have evicted or promoted it, and a crash may have damaged it.
        let is_kept_as = |rank| fs::read(self.path(&digest, rank)).is_ok_and(|kept| kept == bytes);
        let kept_as = Rank::OF_BLOBS.into_iter().rfind(|&rank| is_kept_as(rank));
        if kept_as > Some(rank) && ledger.get(&digest).is_some() {
            return Ok(digest);
        }

        let rank = kept_as.map_or(rank, |kept_as| kept_as.max(rank));
        let path = self.path(&digest, rank);
        let counted = BLOCK_BYTES.max(bytes.len() as u64);
        let earlier = ledger.remove(&digest);
        if kept_as != Some(rank) {
            let Some(evicted) = ledger.make_room(counted, rank, evicts) else {
                if let Some(earlier) = earlier {
                    ledger.insert(digest, earlier);
                }
                return Err(NotCovered::PastQuota(self.quota.load(Ordering::Relaxed)));
            };
            self.delete(evicted);
            match (kept_as, source) {
                (Some(lower), _) => disk::move_unsynced(&self.path(&digest, lower), &path),
                (None, Some(source)) => disk::clone_unsynced(source, &path, bytes),
                (None, None) => disk::store_unsynced(&path, bytes),
            }
            .map_err(not_copied)?;
        }
        if kept_as.is_some() {
            disk::touch(&path).map_err(not_copied)?;
        }
        // A long turn makes many bases, of which only the newest are of use.
        let is_held = rank != Rank::Base;
        ledger.insert(
            digest.clone(),
            Blob {
                rank,
                bytes: counted,
                last_used: SystemTime::now(),
                is_held,
            },
        );
        Ok(digest)
    }

    fn delete(&self, evicted: Vec<(Digest, Rank)>) {
        for (digest, rank) in evicted {
            if disk::remove_unsynced(&self.path(&digest, rank)).is_ok() && rank == Rank::History {
                self.has_evicted_history.store(true, Ordering::Relaxed);
            }
        }
    }

    fn list(&self) -> Ledger {
        let mut ledger = Ledger::new(self.quota.load(Ordering::Relaxed));
        for rank in Rank::OF_BLOBS {
            for entry in entries_in(self.shelf(rank).folder()) {
                let Ok(found) = entry.metadata() else {
                    continue;
                };
                let last_used = found.modified().unwrap_or(SystemTime::UNIX_EPOCH);
                let Some(digest) = entry.file_name().to_str().and_then(Digest::from_file_name)
                else {
                    if last_used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER) {
                        disk::remove_if_temporary(&entry.path());
                    }
                    continue;
                };
                let blob = Blob {
                    rank,
                    bytes: BLOCK_BYTES.max(found.len()),
                    last_used,
                    is_held: false,
                };
                // Two processes may have stored one content at two ranks.
                if let Some(lower) = ledger.insert(digest.clone(), blob) {
                    self.delete(vec![(digest, lower.rank)]);
                }
            }
        }
        ledger
    }

    fn shelf(&self, rank: Rank) -> Shelf {
        Shelf(self.data_folder.join(rank.folder_name()))
    }

    fn path(&self, digest: &Digest, rank: Rank) -> PathBuf {
        self.shelf(rank).path(digest)
    }
}

fn not_copied(error: io::Error) -> NotCovered {
    NotCovered::NotCopied(cause(&error))
}

impl crate::tools::SeenTexts for BlobStore {
    fn text(&self, digest: &Digest) -> Option<Vec<u8>> {
        self.get(digest)
    }
}
