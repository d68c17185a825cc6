//! Defines the files that say what a change is about to do, so that the next start can clear up
//! after a kill.
//!
//! A process holds a kernel lock on each file that it uses. One that nobody holds belongs to a
//! process that died.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use same_file::Handle;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::calls::{self, parent, private};
use super::lock::{FileLock, TRY_LOCK_EVERY};
use super::{fault, format, store};
use crate::files::entries_in;
use crate::tree::Digest;

/// Gives the present path of a file that the journal names.
pub type Locate<'a> = &'a dyn Fn(&Path) -> PathBuf;

/// A locked file of the journal. It holds one line of JSON, which may be followed by the bytes of
/// files.
pub struct JournalFile {
    lock: FileLock,
    path: PathBuf,
}

impl JournalFile {
    /// Waits for the lock. Returns `None` if `stop` is cancelled first.
    pub fn lock(path: &Path, stop: &CancellationToken) -> io::Result<Option<Self>> {
        calls::make_private_folder(parent(path))?;
        fault::check("open")?;
        while !stop.is_cancelled() {
            let file = calls::retry_if_busy(|| private().read(true).create(true).open(path))?;
            match Self::try_lock(file, path)? {
                Some(locked) => return Ok(Some(locked)),
                None => std::thread::sleep(TRY_LOCK_EVERY),
            }
        }
        Ok(None)
    }

    /// Locks, one after another, the files in a folder that dead processes have left.
    pub fn abandoned(folder: &Path) -> impl Iterator<Item = Self> + use<> {
        let entries = entries_in(folder);
        entries.filter_map(|entry| {
            let file = private().read(true).open(entry.path()).ok()?;
            Self::try_lock(file, &entry.path()).ok()?
        })
    }

    fn try_lock(file: File, path: &Path) -> io::Result<Option<Self>> {
        let Some(mut lock) = FileLock::try_on(file)? else {
            return Ok(None);
        };
        // The last holder may have removed the file after we opened it.
        let held = Handle::from_file(lock.file().try_clone()?)?;
        let is_current = Handle::from_path(path).is_ok_and(|named| named == held);
        Ok(is_current.then(|| Self {
            lock,
            path: path.into(),
        }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&mut self, header: &impl Serialize, contents: &[&[u8]]) -> io::Result<()> {
        self.lock.file().rewind()?;
        let line = serde_json::to_string(header)? + "\n";
        calls::write_all(self.lock.file(), line.as_bytes())?;
        for bytes in contents {
            calls::write_all(self.lock.file(), bytes)?;
        }
        calls::sync(self.lock.file())?;
        calls::sync_folder(parent(&self.path))
    }

    /// Returns the header and the bytes after it. A header that is not whole reads as an empty one,
    /// because the writer was cut off before it had touched anything.
    pub fn read<Header: DeserializeOwned + Default>(&mut self) -> io::Result<(Header, Vec<u8>)> {
        let mut line = Vec::new();
        self.lock.file().rewind()?;
        self.lock.file().read_to_end(&mut line)?;
        let contents = line.split_off(memchr::memchr(b'\n', &line).map_or(0, |end| end + 1));
        format::refuse_newer(&self.path, &line)?;
        Ok((serde_json::from_slice(&line).unwrap_or_default(), contents))
    }

    pub fn clear(&mut self) -> io::Result<()> {
        self.lock.file().set_len(0)
    }

    /// Removes the file while it is still locked. Whoever waits for it sees that, and starts a new
    /// one.
    pub fn remove(self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Keeps bytes that recovery would otherwise lose, and returns where they are.
pub fn rescue(journal: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
    let path = journal.join("rescued").join(Digest::of(bytes).short());
    store::store_with_folder(&path, bytes)?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_is_being_started_does_not_keep_the_lock() {
        let folder = tempfile::tempdir().unwrap();
        let held = JournalFile::lock(&folder.path().join("note"), &CancellationToken::new());
        let mut held = held.unwrap().unwrap();
        // Between fork and exec, a child has such a copy of every descriptor.
        let _inherited = held.lock.file().try_clone().unwrap();
        drop(held);
        assert_eq!(JournalFile::abandoned(folder.path()).count(), 1);
    }
}
