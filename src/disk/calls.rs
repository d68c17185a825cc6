//! Holds the system calls that every write is made of. A test can fail each of them.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::fault;

const TEMPORARY_PREFIX: &str = ".redraft-";
const TEMPORARY_SUFFIX: &str = ".tmp";

/// A smaller file is written as it is.
pub const MIN_BYTES_WITH_HOLES: u64 = 1 << 20;
const HOLE_BYTES: usize = 1 << 16;

pub fn create(mut options: OpenOptions, path: &Path) -> io::Result<File> {
    fault::check("create")?;
    options.write(true).create_new(true).open(path)
}

pub fn write_all(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    if let Err(error) = fault::check("write") {
        // A real write that fails has usually written some of the bytes.
        let _ = file.write_all(&bytes[..bytes.len() / 2]);
        return Err(error);
    }
    file.write_all(bytes)
}

/// Adds bytes to the end of a new file. Long runs of zeros take no room, as in the disk image or
/// the database that they come from.
pub fn write_with_holes(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    if (bytes.len() as u64) < MIN_BYTES_WITH_HOLES {
        return write_all(file, bytes);
    }
    fault::check("write")?;
    for part in bytes.chunks(HOLE_BYTES) {
        if part == [0; HOLE_BYTES] {
            file.seek_relative(HOLE_BYTES as i64)?;
        } else {
            file.write_all(part)?;
        }
    }
    let end = file.stream_position()?;
    file.set_len(end)
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    fault::check("set mode")?;
    let mut permissions = file.metadata()?.permissions();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, mode);
    #[cfg(not(unix))]
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

/// Makes these files and folders durable, at less cost than one after another.
pub fn sync_all(paths: &[PathBuf]) -> io::Result<()> {
    // Past this many, one sync of the file system is quicker than one of each path.
    const MANY: usize = 64;
    if cfg!(unix) && paths.len() > MANY {
        return sync_file_systems(paths);
    }
    for path in paths {
        if path.is_dir() {
            sync_folder(path)?;
        } else {
            // Windows syncs only a file that is open for writing.
            sync(&File::options().read(true).write(cfg!(windows)).open(path)?)?;
        }
    }
    Ok(())
}

/// Makes all that has been written durable, on each file system that has one of these paths.
/// Windows lets no ordinary user do that.
pub fn sync_file_systems(
    #[cfg_attr(not(unix), expect(unused))] paths: &[PathBuf],
) -> io::Result<()> {
    fault::check("sync")?;
    #[cfg(unix)]
    {
        let mut devices = std::collections::BTreeSet::new();
        for path in paths {
            let found = path.symlink_metadata()?;
            if devices.insert(std::os::unix::fs::MetadataExt::dev(&found)) {
                let folder = File::open(if found.is_dir() { path } else { parent(path) })?;
                #[cfg(target_os = "linux")]
                rustix::fs::syncfs(folder)?;
                // The second call flushes the drive's own cache.
                #[cfg(not(target_os = "linux"))]
                {
                    rustix::fs::sync();
                    sync(&folder)?;
                }
            }
        }
    }
    Ok(())
}

pub fn sync(file: &File) -> io::Result<()> {
    fault::check("sync")?;
    match file.sync_all() {
        #[cfg(unix)]
        Err(error) if cfg!(target_os = "macos") && lacks_full_sync(&error) => {
            Ok(rustix::fs::fsync(file)?)
        }
        synced => synced,
    }
}

/// On macOS a sync also flushes the drive's own cache, which a network share refuses in one of
/// these ways.
#[cfg(unix)]
fn lacks_full_sync(error: &io::Error) -> bool {
    use rustix::io::Errno;
    Errno::from_io_error(error).is_some_and(|errno| {
        [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY, Errno::INVAL].contains(&errno)
    })
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fault::check("rename")?;
    retry_if_busy(|| fs::rename(from, to))
}

/// Writes over the old bytes before it cuts to length, so that a full disk still has room to put
/// them back.
pub fn overwrite(target: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(target)?;
    write_all(&mut file, bytes)?;
    fault::check("cut")?;
    file.set_len(bytes.len() as u64)?;
    sync(&file)
}

/// Makes a folder and its missing parents durably, for the user's eyes only.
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

/// Makes a rename or a new entry durable. Windows has no such call, and some file systems refuse
/// it.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    match sync(&File::open(folder)?) {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported
            ) =>
        {
            Ok(())
        }
        synced => synced,
    }
}

/// The room that is left on the file system with this path, where the system tells.
pub fn free_bytes(#[cfg_attr(not(unix), expect(unused))] path: &Path) -> Option<u64> {
    #[cfg(unix)]
    return rustix::fs::statvfs(path)
        .ok()
        .map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    #[cfg(not(unix))]
    None
}

pub fn temporary_name() -> String {
    format!(
        "{TEMPORARY_PREFIX}{:016x}{TEMPORARY_SUFFIX}",
        fastrand::u64(..)
    )
}

/// Removes a temporary file that a killed process left. The caller has to know that nobody is still
/// writing it.
pub fn remove_if_temporary(path: &Path) {
    if is_temporary(path) {
        let _ = fs::remove_file(path);
    }
}

pub fn is_temporary(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(TEMPORARY_PREFIX.as_bytes()) && name.ends_with(TEMPORARY_SUFFIX.as_bytes())
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

/// Options for writing, under which a new file can be read by the user alone.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Gives a file the permissions that [`private`] gives a new one.
pub fn make_private(path: &Path) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, 0o600);
    #[cfg(not(unix))]
    #[expect(clippy::permissions_set_readonly_false)]
    permissions.set_readonly(false);
    fs::set_permissions(path, permissions)
}

/// Returns the device and the number of a file that has other hard links.
#[cfg(unix)]
pub fn hard_link_identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    let found = path.metadata().ok()?;
    (found.nlink() > 1).then(|| (found.dev(), found.ino()))
}

/// Returns the volume and the number of a file that has other hard links.
#[cfg(windows)]
pub fn hard_link_identity(path: &Path) -> Option<(u64, u64)> {
    let found = File::open(path)
        .and_then(|file| winapi_util::file::information(&file))
        .ok()?;
    (found.number_of_links() > 1).then(|| (found.volume_serial_number(), found.file_index()))
}

/// On Windows a scanner or an indexer that has a file open makes a rename fail for a moment.
pub fn retry_if_busy<T>(attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    const LOCK_VIOLATION: i32 = 33;
    retry_while(attempt, |error| {
        cfg!(windows)
            && matches!(
                error.raw_os_error(),
                Some(ACCESS_DENIED | SHARING_VIOLATION | LOCK_VIOLATION)
            )
    })
}

fn retry_while<T>(
    mut attempt: impl FnMut() -> io::Result<T>,
    passing: impl Fn(&io::Error) -> bool,
) -> io::Result<T> {
    for milliseconds in [1, 4, 15, 60, 120, 300, 500] {
        match attempt() {
            Err(error) if passing(&error) => {
                std::thread::sleep(Duration::from_millis(milliseconds))
            }
            result => return result,
        }
    }
    attempt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_passing_error_is_tried_again() {
        let attempts = |kind: io::ErrorKind| {
            let mut count = 0;
            let attempt = || {
                count += 1;
                if count < 3 {
                    Err(kind.into())
                } else {
                    Ok(count)
                }
            };
            retry_while(attempt, |error| error.kind() == io::ErrorKind::ResourceBusy).ok()
        };
        assert_eq!(
            (
                attempts(io::ErrorKind::ResourceBusy),
                attempts(io::ErrorKind::StorageFull)
            ),
            (Some(3), None)
        );
    }
}
