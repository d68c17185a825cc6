//! Keeps single writes and a transaction's renames apart, between processes too.
//!
//! A single write locks its own file as well. To lock each of a thousand files would take a
//! transaction longer than to write them.

use std::io;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::lock::FileLock;

/// Any number of single writes can hold this at once. Returns `None` if it is stopped.
pub fn enter(journal: &Path, stop: &CancellationToken) -> io::Result<Option<FileLock>> {
    FileLock::wait_for_share(&journal.with_extension("lock"), stop)
}

/// Waits until nobody else writes. Returns `None` if it is stopped.
pub fn close(journal: &Path, stop: &CancellationToken) -> io::Result<Option<FileLock>> {
    FileLock::wait_until_stopped(&journal.with_extension("lock"), stop)
}
