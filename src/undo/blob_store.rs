//! Keeps earlier contents of a project's files, each once under its digest, within a quota.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use crate::conversation::{Digest, FileState};
use crate::disk;
use crate::files::{self, Node};
use crate::text::size;

/// No write takes this long, so an older temporary file is a killed process's.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);
/// A small file counts as the block that it takes.
const BLOCK_BYTES: u64 = 4096;

/// One command's access to a project's blobs. It may evict older blobs, but none that it has used
/// itself.
#[derive(Debug)]
pub struct BlobStore {
    folder: PathBuf,
    quota: u64,
    /// The bytes in use are counted when the first blob is added.
    used: Mutex<Option<u64>>,
    opened: SystemTime,
}

/// A blob as the folder lists it.
struct Listed {
    last_used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl BlobStore {
    pub fn new(folder: PathBuf, quota: u64) -> Self {
        Self {
            folder,
            quota,
            used: Mutex::default(),
            opened: SystemTime::now(),
        }
    }

    /// Returns the bytes with this digest. A blob that is damaged counts as missing.
    pub fn get(&self, digest: &Digest) -> Option<Vec<u8>> {
        let bytes =
            files::read_bytes(&self.folder.join(digest.file_name()?), "", u64::MAX).ok()??;
        (Digest::of(&bytes) == *digest).then_some(bytes)
    }

    /// Returns what a path held, or `None` if its content is no longer kept.
    pub fn node(&self, state: &FileState) -> Option<Node> {
        Node::from_state(state, |digest| self.get(digest).map(Arc::new))
    }

    /// Adds a blob, which is not durable until [`Self::sync`]. That is safe, because every read
    /// checks the digest.
    pub fn put(&self, bytes: &[u8]) -> io::Result<Digest> {
        let digest = Digest::of(bytes);
        let path = self.path(&digest);
        if fs::read(&path).is_ok_and(|kept| kept == bytes) {
            disk::touch(&path)?;
        } else {
            self.make_room(BLOCK_BYTES.max(bytes.len() as u64))?;
            disk::store_unsynced(&path, bytes)?;
        }
        Ok(digest)
    }

    pub fn sync<'a>(&self, digests: impl IntoIterator<Item = &'a Digest>) -> io::Result<()> {
        let paths: Vec<_> = digests
            .into_iter()
            .map(|digest| self.path(digest))
            .collect();
        disk::sync_files(&self.folder, &paths)
    }

    fn path(&self, digest: &Digest) -> PathBuf {
        self.folder.join(digest.file_name().unwrap_or_default())
    }

    fn make_room(&self, wanted: u64) -> io::Result<()> {
        let mut counted = crate::lock(&self.used);
        let used = match *counted {
            Some(used) if used.saturating_add(wanted) <= self.quota => used,
            _ => self.count_and_evict(wanted),
        };
        if used.saturating_add(wanted) > self.quota {
            *counted = Some(used);
            let why = format!("past the quota of {} (limits.undo_bytes)", size(self.quota));
            return Err(io::Error::new(io::ErrorKind::QuotaExceeded, why));
        }
        *counted = Some(used + wanted);
        Ok(())
    }

    /// Evicts what was used longest ago if `wanted` more bytes need that. Returns the bytes that
    /// are then in use.
    fn count_and_evict(&self, wanted: u64) -> u64 {
        let blobs = self.oldest_first();
        for blob in &blobs {
            if blob
                .last_used
                .elapsed()
                .is_ok_and(|age| age > ABANDONED_AFTER)
            {
                disk::remove_if_temporary(&blob.path);
            }
        }
        let mut used: u64 = blobs.iter().map(|blob| blob.bytes).sum();
        if used + wanted <= self.quota || wanted > self.quota {
            return used;
        }
        // A tenth is left free, so that the folder is not listed again for each blob.
        let target = self.quota / 10 * 9;
        for blob in blobs {
            if used + wanted <= target || blob.last_used >= self.opened {
                break;
            }
            if disk::remove_unsynced(&blob.path).is_ok() {
                used -= blob.bytes;
            }
        }
        used
    }

    fn oldest_first(&self) -> Vec<Listed> {
        let listed = |entry: fs::DirEntry| {
            let found = entry.metadata().ok()?;
            Some(Listed {
                last_used: found.modified().ok()?,
                bytes: BLOCK_BYTES.max(found.len()),
                path: entry.path(),
            })
        };
        let mut blobs: Vec<_> = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(listed)
            .collect();
        blobs.sort_by_key(|blob| blob.last_used);
        blobs
    }
}

impl crate::tools::SeenTexts for BlobStore {
    fn text(&self, digest: &Digest) -> Option<Vec<u8>> {
        self.get(digest)
    }
}
