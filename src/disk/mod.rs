//! Atomic writes and locks. Nothing else in redraft writes a file.

mod blobs;
mod fault;
mod format;
mod journal;
mod lock;
mod replace;
mod restore;
mod spill;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

pub use blobs::BlobStore;
pub use format::{FORMAT, refuse_newer, store_record};
pub use journal::recover;
pub use lock::FileLock;
use lock::PathGuard;
pub use replace::{ReplaceError, replace};
pub use restore::restore;
pub use spill::Spill;

const TEMPORARY_PREFIX: &str = ".redraft-";
const TEMPORARY_SUFFIX: &str = ".tmp";

/// Stores one of redraft's own files. A reader, or a restart after a crash, finds the old bytes or the new.
pub fn store(path: &Path, bytes: &[u8]) -> io::Result<()> {
    through_temporary(path, |file| write_all(file, bytes).and_then(|()| sync(file)))?;
    sync_folder(parent(path))
}

fn through_temporary(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let _guard = PathGuard::acquire(path);
    let temporary = parent(path).join(temporary_name());
    let stored =
        create(private(), &temporary).and_then(|mut file| fill(&mut file)).and_then(|()| rename(&temporary, path));
    stored.inspect_err(|_| _ = fs::remove_file(&temporary))
}

fn create(mut options: OpenOptions, path: &Path) -> io::Result<File> {
    fault::check("create")?;
    options.write(true).create_new(true).open(path)
}

fn write_all(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    // A write that fails has usually written some of it.
    fault::check("write").inspect_err(|_| _ = file.write_all(&bytes[..bytes.len() / 2]))?;
    file.write_all(bytes)
}

fn sync(file: &File) -> io::Result<()> {
    fault::check("sync")?;
    file.sync_all()
}

fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fault::check("rename")?;
    patiently(|| fs::rename(from, to))
}

pub fn store_with_folder(path: &Path, bytes: &[u8]) -> io::Result<()> {
    make_private_folder(parent(path)).and_then(|()| store(path, bytes))
}

pub fn load(path: &Path) -> io::Result<Vec<u8>> {
    let _guard = PathGuard::acquire(path);
    patiently(|| fs::read(path))
}

pub fn remove(path: &Path) -> io::Result<()> {
    let _guard = PathGuard::acquire(path);
    patiently(|| fs::remove_file(path)).and_then(|()| sync_folder(parent(path)))
}

pub fn remove_folder(path: &Path) -> io::Result<()> {
    patiently(|| fs::remove_dir_all(path)).and_then(|()| sync_folder(parent(path)))
}

/// A private folder outside any project, which goes when it is dropped.
pub fn scratch_folder() -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("redraft-").tempdir()
}

/// Makes a folder and its missing parents, for the user's eyes only and durably.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if let Some(parent) = path.parent().filter(|parent| !parent.exists()) {
        make_private_folder(parent)?;
    }
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    fault::check("make folder")?;
    builder.recursive(true).create(path)?;
    sync_folder(parent(path))
}

/// Opens a log for appending. A full one is set aside first, in place of the one before it.
pub fn open_log(path: &Path, limit: u64) -> io::Result<File> {
    make_private_folder(parent(path))?;
    if path.metadata().is_ok_and(|metadata| metadata.len() > limit) {
        fs::rename(path, path.with_extension("old.log"))?;
    }
    private().create(true).append(true).open(path)
}

/// Removes a temporary file that a killed process left. The caller has to know that nobody is still writing it.
pub fn remove_if_temporary(path: &Path) {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    if name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX) {
        let _ = fs::remove_file(path);
    }
}

fn temporary_name() -> String {
    format!("{TEMPORARY_PREFIX}{:016x}{TEMPORARY_SUFFIX}", fastrand::u64(..))
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Makes a rename or a new entry durable. Windows has no such call, and some file systems refuse it.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    match sync(&File::open(folder)?) {
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
        synced => synced,
    }
}

/// On Windows a scanner or an indexer that has a file open makes a rename fail for a moment.
fn patiently<T>(attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    const LOCK_VIOLATION: i32 = 33;
    retry_while(attempt, |error| {
        cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION | LOCK_VIOLATION))
    })
}

fn retry_while<T>(mut attempt: impl FnMut() -> io::Result<T>, passing: impl Fn(&io::Error) -> bool) -> io::Result<T> {
    for milliseconds in [1, 4, 15, 60, 120, 300, 500] {
        match attempt() {
            Err(error) if passing(&error) => std::thread::sleep(Duration::from_millis(milliseconds)),
            result => return result,
        }
    }
    attempt()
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
            let writers =
                [1, 2].map(|n| scope.spawn(move || (1..40).for_each(|i| store(path, &version(i * n)).unwrap())));
            while !writers.iter().all(|writer| writer.is_finished()) {
                // The plain read stands for another process, which the in-process lock cannot hold back.
                for bytes in [load(path).unwrap(), fs::read(path).unwrap()] {
                    assert_eq!(bytes, version(*bytes.first().expect("an empty file was read")));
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

    #[test]
    fn only_a_passing_error_is_tried_again() {
        let attempts = |kind: io::ErrorKind| {
            let mut count = 0;
            let attempt = || {
                count += 1;
                if count < 3 { Err(kind.into()) } else { Ok(count) }
            };
            retry_while(attempt, |error| error.kind() == io::ErrorKind::ResourceBusy).ok()
        };
        assert_eq!((attempts(io::ErrorKind::ResourceBusy), attempts(io::ErrorKind::StorageFull)), (Some(3), None));
    }
}
