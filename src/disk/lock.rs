//! Keeps threads, and other processes, off redraft's own files.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::calls::{make_private_folder, parent, private};

/// A wait in the kernel could not be stopped, so a lock that is taken is tried again this often.
pub const TRY_LOCK_EVERY: Duration = Duration::from_millis(2);

/// These paths are in use. The mutex guards this list only, and is never held during I/O.
static BUSY: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

/// Keeps this process's other threads off one file.
///
/// It is taken inside the blocking call that does the I/O, so no cancelled future can let go of it
/// early.
pub(super) struct PathGuard<'a>(&'a Path);

impl<'a> PathGuard<'a> {
    pub fn acquire(path: &'a Path) -> Self {
        let busy = crate::lock(&BUSY);
        let free = RELEASED.wait_while(busy, |busy| busy.iter().any(|held| held == path));
        let mut busy = free.unwrap_or_else(PoisonError::into_inner);
        busy.push(path.to_owned());
        Self(path)
    }
}

impl Drop for PathGuard<'_> {
    fn drop(&mut self) {
        crate::lock(&BUSY).retain(|held| held != self.0);
        RELEASED.notify_all();
    }
}

/// A kernel lock on an open file. It ends with the process, however that ends.
#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// Returns `None` if someone else has the lock. The file must be one that is never renamed.
    pub fn claim(path: &Path) -> io::Result<Option<Self>> {
        Self::try_on(private().create(true).open(path)?)
    }

    /// Like [`Self::claim`], for a lock that others look at with [`Self::is_held`].
    pub fn claim_beside_lookers(path: &Path) -> Option<Self> {
        loop {
            match Self::claim(path).ok()? {
                None if !Self::is_held(path) => std::thread::sleep(TRY_LOCK_EVERY),
                claimed => return claimed,
            }
        }
    }

    /// To look takes a share of the lock for a moment, so two who look do not see each other.
    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| {
            matches!(
                Self(file).0.try_lock_shared(),
                Err(TryLockError::WouldBlock)
            )
        })
    }

    /// Waits until nobody else has the lock. The file's folder is made if need be.
    pub async fn wait_for(path: &Path, longest: Duration) -> io::Result<Self> {
        let deadline = Instant::now() + longest;
        make_private_folder(parent(path))?;
        loop {
            if let Some(lock) = Self::claim(path)? {
                return Ok(lock);
            }
            if Instant::now() > deadline {
                return Err(io::Error::other(
                    "another redraft has held this lock for too long",
                ));
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Like [`Self::wait_for`], on a thread that may block. Returns `None` if it is stopped.
    pub fn wait_until_stopped(path: &Path, stop: &CancellationToken) -> io::Result<Option<Self>> {
        Self::wait_with(File::try_lock, path, stop)
    }

    /// Like [`Self::wait_until_stopped`], for a lock that any number of holders can share.
    pub fn wait_for_share(path: &Path, stop: &CancellationToken) -> io::Result<Option<Self>> {
        Self::wait_with(File::try_lock_shared, path, stop)
    }

    fn wait_with(
        try_lock: fn(&File) -> Result<(), TryLockError>,
        path: &Path,
        stop: &CancellationToken,
    ) -> io::Result<Option<Self>> {
        make_private_folder(parent(path))?;
        let file = private().read(true).create(true).open(path)?;
        while !stop.is_cancelled() {
            match try_lock(&file) {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::WouldBlock) => std::thread::sleep(TRY_LOCK_EVERY),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    pub(super) fn try_on(file: File) -> io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(super) fn file(&mut self) -> &mut File {
        &mut self.0
    }

    pub fn touch(&self) {
        let _ = self.0.set_modified(std::time::SystemTime::now());
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing alone would leave the lock with a child that is between fork and exec.
        let _ = self.0.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_file_does_not_hold_up_another() {
        let folder = tempfile::tempdir().unwrap();
        let (held, other) = (folder.path().join("held"), folder.path().join("other"));
        let _guard = PathGuard::acquire(&held);
        crate::disk::store(&other, b"through").unwrap();
        assert_eq!(crate::disk::load(&other).unwrap(), b"through");
    }
}
