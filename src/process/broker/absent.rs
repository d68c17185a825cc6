//! Stands for the broker on systems that cannot hold a call.

use std::io;
use std::path::Path;

use super::{HeldCommand, Witness};
use crate::process::access::Access;

/// It holds nothing.
#[derive(Default)]
pub struct Broker;

impl Broker {
    pub fn new(_: Access, _: Option<Box<dyn Witness>>, _: HeldCommand) -> Self {
        Self
    }

    pub fn start_alone<T>(self, start: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        start()
    }
}

pub fn can_hold_calls() -> bool {
    false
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
#[cfg(unix)]
pub fn is_open_for_writing(file: &Path) -> Option<bool> {
    use rustix::process::{Flock, FlockType, fcntl_getlk};

    let file = std::fs::File::open(file).ok()?;
    let in_the_way = fcntl_getlk(&file, &Flock::from(FlockType::WriteLock)).ok()?;
    in_the_way.map(|_| true)
}
