//! Stores, loads and removes redraft's own files.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::calls::{self, make_private_folder, parent, private, retry_if_busy, sync_folder};
use super::lock::PathGuard;

/// Stores a file durably. A reader, or a restart after a crash, finds the old bytes or the new.
pub fn store(path: &Path, bytes: &[u8]) -> io::Result<()> {
    through_temporary(path, |file| {
        calls::write_all(file, bytes)?;
        calls::sync(file)
    })?;
    sync_folder(parent(path))
}

pub fn store_with_folder(path: &Path, bytes: &[u8]) -> io::Result<()> {
    make_private_folder(parent(path))?;
    store(path, bytes)
}

/// Stores a file that a crash may damage until [`sync_files`] has been called for it.
pub fn store_unsynced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    make_private_folder(parent(path))?;
    through_temporary(path, |file| calls::write_with_holes(file, bytes))
}

/// Like [`store_unsynced`], for bytes that were read from `source`. Where the file system can, the
/// copy shares its blocks with that file.
pub fn clone_unsynced(source: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A small file is written as quickly as it is cloned.
    const MIN_CLONE_BYTES: usize = 64_000;
    if bytes.len() >= MIN_CLONE_BYTES {
        make_private_folder(parent(path))?;
        let temporary = parent(path).join(calls::temporary_name());
        let cloned = reflink_copy::reflink(source, &temporary)
            .and_then(|()| calls::make_private(&temporary))
            .and_then(|()| calls::rename(&temporary, path));
        if cloned.is_ok() {
            return Ok(());
        }
        let _ = fs::remove_file(&temporary);
    }
    store_unsynced(path, bytes)
}

/// Gives a file that never changes a further name, which a crash may take away again.
pub fn link(file: &Path, name: &Path) -> io::Result<()> {
    fs::hard_link(file, name)
}

/// Moves a file, which may be at its old path again after a crash.
pub fn move_unsynced(from: &Path, to: &Path) -> io::Result<()> {
    make_private_folder(parent(to))?;
    calls::rename(from, to)
}

/// Makes these files of one folder durable.
pub fn sync_files(folder: &Path, files: &[PathBuf]) -> io::Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    calls::sync_all(files)?;
    sync_folder(folder)
}

fn through_temporary(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let _guard = PathGuard::acquire(path);
    let temporary = parent(path).join(calls::temporary_name());
    let stored = calls::create(private(), &temporary)
        .and_then(|mut file| fill(&mut file))
        .and_then(|()| calls::rename(&temporary, path));
    if stored.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    stored
}

pub fn load(path: &Path) -> io::Result<Vec<u8>> {
    let _guard = PathGuard::acquire(path);
    retry_if_busy(|| fs::read(path))
}

/// Sets a file's time to now.
pub fn touch(path: &Path) -> io::Result<()> {
    private().open(path)?.set_modified(SystemTime::now())
}

pub fn remove(path: &Path) -> io::Result<()> {
    remove_unsynced(path)?;
    sync_folder(parent(path))
}

/// Removes a file that may come back after a crash.
pub fn remove_unsynced(path: &Path) -> io::Result<()> {
    let _guard = PathGuard::acquire(path);
    retry_if_busy(|| fs::remove_file(path))
}

/// Makes a file for another program to lock. One that is there by now is left as it is.
pub fn make_empty_file(path: &Path) -> io::Result<()> {
    File::create_new(path).map(drop)
}

/// Makes a private folder outside any project, which goes when it is dropped.
pub fn scratch_folder() -> io::Result<tempfile::TempDir> {
    scratch_folder_in(&std::env::temp_dir())
}

/// Like [`scratch_folder`], below a folder that is there.
pub fn scratch_folder_in(parent: &Path) -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("redraft-").tempdir_in(parent)
}

/// Opens a log for appending. A full one is set aside first, in place of the one before it.
pub fn open_log(path: &Path, limit: u64) -> io::Result<File> {
    make_private_folder(parent(path))?;
    if path.metadata().is_ok_and(|metadata| metadata.len() > limit) {
        fs::rename(path, earlier_log(path))?;
    }
    private().create(true).append(true).open(path)
}

/// Where a full log is set aside.
pub fn earlier_log(path: &Path) -> PathBuf {
    path.with_extension("old.log")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readers_racing_writers_see_only_whole_files() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("message.json");
        let version = |byte: u8| vec![byte; 1000 * usize::from(byte)];
        store(path, &version(1)).unwrap();
        std::thread::scope(|scope| {
            let writers = [1, 2].map(|n| {
                scope.spawn(move || (1..40).for_each(|i| store(path, &version(i * n)).unwrap()))
            });
            while !writers.iter().all(|writer| writer.is_finished()) {
                // The plain read stands for another process, which the in-process lock cannot hold
                // back.
                for bytes in [load(path).unwrap(), fs::read(path).unwrap()] {
                    assert_eq!(
                        bytes,
                        version(*bytes.first().expect("an empty file was read"))
                    );
                }
            }
        });
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_failed_store_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("taken")).unwrap();
        assert!(store(&folder.path().join("taken"), b"x").is_err());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
