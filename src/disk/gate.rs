//! Keeps single writes and a transaction's renames apart, between processes too.
//!
//! A single write locks its own file as well. To lock each of a thousand files would take a
//! transaction longer than to write them.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::calls::{make_private_folder, parent, private};
use super::journal::TRY_LOCK_EVERY;
use super::lock::FileLock;

/// Any number of single writes can hold this at once. Returns `None` if it is stopped.
pub fn enter(journal: &Path, stop: &CancellationToken) -> io::Result<Option<FileLock>> {
    wait(journal, File::try_lock_shared, stop)
}

/// Waits until nobody else writes. Returns `None` if it is stopped.
pub fn close(journal: &Path, stop: &CancellationToken) -> io::Result<Option<FileLock>> {
    wait(journal, File::try_lock, stop)
}

fn wait(
    journal: &Path,
    try_lock: fn(&File) -> Result<(), TryLockError>,
    stop: &CancellationToken,
) -> io::Result<Option<FileLock>> {
    make_private_folder(parent(journal))?;
    let file = private()
        .read(true)
        .create(true)
        .open(journal.with_extension("lock"))?;
    while !stop.is_cancelled() {
        match try_lock(&file) {
            Ok(()) => return Ok(Some(FileLock::holding(file))),
            Err(TryLockError::WouldBlock) => std::thread::sleep(TRY_LOCK_EVERY),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    Ok(None)
}
