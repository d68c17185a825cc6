//! Tells that a file is unchanged without reading it.

use std::fs::{FileType, Metadata};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::tree::{Digest, UnreadFile};

/// The mode that a file is taken to have where none is known.
pub(super) const USUAL_MODE: u32 = 0o644;

/// The metadata of a file. If this is unchanged, so is the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    pub kind: FileType,
    pub length: u64,
    pub mode: u32,
    pub inode: u64,
    /// The number of its hard links.
    pub names: u64,
    pub created: Option<SystemTime>,
    pub modified: Option<SystemTime>,
    /// The time of the last change of content or metadata, which a program cannot set.
    pub changed: Option<SystemTime>,
}

impl FileStamp {
    pub fn of(found: &Metadata) -> Self {
        #[cfg(unix)]
        let (inode, names, changed) = {
            use std::os::unix::fs::MetadataExt;
            let since_epoch =
                Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
            (
                found.ino(),
                found.nlink(),
                SystemTime::UNIX_EPOCH.checked_add(since_epoch),
            )
        };
        // Windows gives a file's number only to whoever opens it, which would slow each scan. The
        // time of its making stands in for that, since it too stays through a rename.
        #[cfg(windows)]
        let (inode, names, changed) = (
            std::os::windows::fs::MetadataExt::creation_time(found),
            1,
            found.modified().ok(),
        );
        Self {
            kind: found.file_type(),
            length: found.len(),
            mode: mode(found),
            inode,
            names,
            created: found.created().ok(),
            modified: found.modified().ok(),
            changed,
        }
    }

    /// The stamp of what is at a path, which may be a link.
    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::of)
    }

    /// What stands for the file without its content.
    pub fn as_unread(&self) -> UnreadFile {
        let modified = nanoseconds(self.modified);
        let identity = (self.inode, nanoseconds(self.created), self.length, modified);
        UnreadFile {
            key: Digest::of(format!("{identity:?}")),
            length: self.length,
            modified,
            mode: self.mode,
        }
    }

    /// Whether both are of the same [`UnreadFile`], told without working out its key.
    pub fn is_same_unread(&self, earlier: &Self) -> bool {
        let facts = |it: &Self| {
            (
                it.kind,
                it.inode,
                it.created,
                it.length,
                it.modified,
                it.mode,
            )
        };
        facts(self) == facts(earlier)
    }

    /// A socket, a pipe and a device have none.
    pub fn has_content(&self) -> bool {
        self.kind.is_file() || self.kind.is_dir() || self.kind.is_symlink()
    }

    pub fn has_several_names(&self) -> bool {
        !self.kind.is_dir() && self.names > 1
    }

    /// Whether this is the very thing that had the stamp `earlier` at another path. An inode's
    /// number alone does not tell, since it is soon used again.
    pub fn is_moved(&self, earlier: &Self) -> bool {
        let is_same = self.inode == earlier.inode
            && self.kind == earlier.kind
            && self.created == earlier.created;
        let is_folder_of_known_age = self.kind.is_dir() && self.created.is_some();
        is_same
            && (is_folder_of_known_age
                || (self.length, self.modified) == (earlier.length, earlier.modified))
    }

    /// Whether the content at a path seems to be another than it was. A folder has none of its own.
    pub fn is_rewritten(&self, earlier: &Self) -> bool {
        if self.kind.is_dir() && earlier.kind.is_dir() {
            return false;
        }
        (self.kind, self.inode, self.length, self.modified)
            != (
                earlier.kind,
                earlier.inode,
                earlier.length,
                earlier.modified,
            )
    }

    /// The file system's clock ticks coarsely, so a change right after this one might leave the
    /// same stamp.
    pub fn is_too_fresh(&self, now: SystemTime) -> bool {
        self.changed
            .is_none_or(|changed| changed + clock_tick(changed) > now)
    }

    /// How long it will be too fresh. A time in the future is not waited for.
    pub fn fresh_for(&self, now: SystemTime) -> Duration {
        let left = self.changed.and_then(|changed| {
            let age = now.duration_since(changed).ok()?;
            clock_tick(changed).checked_sub(age)
        });
        left.unwrap_or_default()
    }
}

fn nanoseconds(time: Option<SystemTime>) -> i64 {
    match time.map(|time| time.duration_since(SystemTime::UNIX_EPOCH)) {
        Some(Ok(after)) => after.as_nanos() as i64,
        Some(Err(before)) => (before.duration().as_nanos() as i64).wrapping_neg(),
        None => 0,
    }
}

#[cfg(unix)]
pub fn mode(metadata: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777
}

#[cfg(not(unix))]
pub fn mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() {
        0o444
    } else {
        USUAL_MODE
    }
}

/// How coarse the clock may be that gave this time. One that gives whole seconds may be FAT's.
pub fn clock_tick(time: SystemTime) -> Duration {
    let has_fractions = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .is_ok_and(|since| since.subsec_nanos() != 0);
    Duration::from_millis(if has_fractions { 25 } else { 2000 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_fresh_for_the_rest_of_its_clocks_tick() {
        let at = |milliseconds| SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds);
        let mut stamp = FileStamp::at(Path::new(".")).unwrap();
        for (changed, now, left) in [
            (1_001, 1_011, 15),
            (1_001, 1_100, 0),
            (1_000, 1_500, 1_500),
            (9_001, 1_000, 0),
        ] {
            stamp.changed = Some(at(changed));
            assert_eq!(stamp.fresh_for(at(now)), Duration::from_millis(left));
            assert!(changed > now || !stamp.is_too_fresh(at(now + left)));
        }
    }
}
