//! Earlier contents of a project's files, each kept once under its digest, within a quota.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::conversation::Digest;
use crate::text::size;

#[cfg(target_os = "linux")]
/// Past this many, one sync of the file system is quicker than one of each file.
const SYNCED_SINGLY: usize = 64;

/// No write takes this long, so an older temporary file is a killed process's.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

pub struct BlobStore {
    folder: PathBuf,
    quota: u64,
    /// Counted when the first copy is made.
    used: Option<u64>,
    /// What was used since then is never evicted.
    needed_since: SystemTime,
}

impl BlobStore {
    pub fn new(folder: PathBuf, quota: u64) -> Self {
        Self { folder, quota, used: None, needed_since: SystemTime::now() }
    }

    pub fn recall(&self, digest: &Digest) -> Option<Vec<u8>> {
        crate::files::recall(&self.folder, digest)
    }

    fn path(&self, digest: &Digest) -> PathBuf {
        self.folder.join(digest.file_name().unwrap_or_default())
    }

    /// Not durable until [`Self::sync`]. That is safe, because every read checks the digest.
    pub fn keep(&mut self, bytes: &[u8]) -> io::Result<Digest> {
        let digest = Digest::of(bytes);
        let path = self.path(&digest);
        if fs::read(&path).is_ok_and(|kept| kept == bytes) {
            super::private().open(&path)?.set_modified(SystemTime::now())?;
            return Ok(digest);
        }
        self.make_room(bytes.len() as u64)?;
        super::make_private_folder(&self.folder)?;
        super::through_temporary(&path, |file| {
            super::write_all(file, bytes).and_then(|()| file.set_modified(SystemTime::now()))
        })?;
        Ok(digest)
    }

    pub fn sync(&self, digests: &[&Digest]) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if digests.len() > SYNCED_SINGLY {
            return Ok(rustix::fs::syncfs(fs::File::open(&self.folder)?)?);
        }
        for digest in digests {
            super::sync(&super::private().open(self.path(digest))?)?;
        }
        if digests.is_empty() { Ok(()) } else { super::sync_folder(&self.folder) }
    }

    /// Evicts what was used longest ago. A small file counts as the block that it takes.
    fn make_room(&mut self, bytes: u64) -> io::Result<()> {
        let cost = |bytes: u64| bytes.max(4096);
        let mut used = self.used.unwrap_or(u64::MAX).saturating_add(cost(bytes));
        if used > self.quota {
            let listed = |entry: fs::DirEntry| {
                entry.metadata().ok().and_then(|found| Some((found.modified().ok()?, cost(found.len()), entry.path())))
            };
            let mut kept: Vec<_> =
                fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(listed).collect();
            kept.sort_unstable();
            for (_, _, path) in kept.iter().take_while(|copy| copy.0.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
                super::remove_if_temporary(path);
            }
            used = kept.iter().map(|copy| copy.1).sum::<u64>() + cost(bytes);
            // Down to nine tenths, so that the folder is not listed again for each copy.
            let target = if used > self.quota && cost(bytes) <= self.quota { self.quota / 10 * 9 } else { used };
            for (_, length, path) in kept.into_iter().take_while(|copy| copy.0 < self.needed_since) {
                if used > target && fs::remove_file(path).is_ok() {
                    used -= length;
                }
            }
        }
        let fits = used <= self.quota;
        self.used = Some(if fits { used } else { used - cost(bytes) });
        fits.then_some(()).ok_or_else(|| {
            io::Error::new(
                io::ErrorKind::QuotaExceeded,
                format!("past the quota of {} (limits.undo_bytes)", size(self.quota)),
            )
        })
    }
}
