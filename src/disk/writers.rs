//! Tells whether any program has a file open for writing. The answer is `None` where the system does
//! not say, as for another user's file.

use std::path::Path;

/// The kernel grants a lease for reading only on a file that has no writer, and no mapping by one.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "leases have no safe wrapper")]
pub fn is_open_for_writing(file: &Path) -> Option<bool> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{Mode, OFlags};

    const F_SETSIG: i32 = 10;
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = rustix::fs::open(file, flags, Mode::empty()).ok()?;
    // SAFETY: These requests take a number.
    let control =
        |request, value: i32| unsafe { libc::fcntl(file.as_raw_fd(), request, value) } == 0;
    // A writer that comes during the lease has a signal sent, and the usual one would end redraft.
    if !control(F_SETSIG, libc::SIGURG) {
        return None;
    }
    if control(libc::F_SETLEASE, libc::F_RDLCK) {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return Some(false);
    }
    (std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock).then_some(true)
}

/// Windows refuses to keep writers out of a file that has one already.
#[cfg(windows)]
pub fn is_open_for_writing(file: &Path) -> Option<bool> {
    use std::os::windows::fs::OpenOptionsExt;

    const SHARE_READ_AND_DELETE: u32 = 0x1 | 0x4;
    const SHARING_VIOLATION: i32 = 32;
    let mut options = std::fs::File::options();
    match options
        .read(true)
        .share_mode(SHARE_READ_AND_DELETE)
        .open(file)
    {
        Ok(_) => Some(false),
        Err(error) => (error.raw_os_error() == Some(SHARING_VIOLATION)).then_some(true),
    }
}

/// macOS does not tell, but a database that is in use has its lock.
#[cfg(all(unix, not(target_os = "linux")))]
pub fn is_open_for_writing(file: &Path) -> Option<bool> {
    use rustix::process::{Flock, FlockType, fcntl_getlk};

    let file = std::fs::File::open(file).ok()?;
    let in_the_way = fcntl_getlk(&file, &Flock::from(FlockType::WriteLock)).ok()?;
    in_the_way.map(|_| true)
}
