//! Tells that a file is unchanged without reading it.

use std::fs::{FileType, Metadata};
use std::time::{Duration, SystemTime};

/// The metadata of a file. If this is unchanged, so is the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    pub kind: FileType,
    pub length: u64,
    pub mode: u32,
    pub inode: u64,
    pub modified: Option<SystemTime>,
    /// The time of the last change of content or metadata, which a program cannot set.
    pub changed: Option<SystemTime>,
}

impl FileStamp {
    pub fn of(found: &Metadata) -> Self {
        #[cfg(unix)]
        let (inode, changed) = {
            use std::os::unix::fs::MetadataExt;
            let since_epoch =
                Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
            (found.ino(), SystemTime::UNIX_EPOCH.checked_add(since_epoch))
        };
        #[cfg(not(unix))]
        let (inode, changed) = (0, found.modified().ok());
        Self {
            kind: found.file_type(),
            length: found.len(),
            mode: crate::files::mode(found),
            inode,
            modified: found.modified().ok(),
            changed,
        }
    }

    /// The file system's clock ticks coarsely, so a change right after this one might leave the
    /// same stamp.
    pub fn is_too_fresh(&self, now: SystemTime) -> bool {
        self.changed
            .is_none_or(|changed| changed + clock_tick(changed) > now)
    }
}

/// How coarse the clock may be that gave this time. One that gives whole seconds may be FAT's.
pub fn clock_tick(time: SystemTime) -> Duration {
    let has_fractions = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .is_ok_and(|since| since.subsec_nanos() != 0);
    Duration::from_millis(if has_fractions { 25 } else { 2000 })
}
