//! Sums up a file's metadata in one number that can be stored.

use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::below::{is_package_cache, visit_below};
use super::node::is_behind_link;
use super::stamp::FileStamp;

/// A number that changes when the file does. The default one is unknown, and matches none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub const ABSENT: Self = Self(1);

    /// It is unknown for a file that has changed too lately for a further change to show.
    pub fn of(stamp: &FileStamp) -> Self {
        if !stamp.kind.is_dir() && stamp.is_too_fresh(SystemTime::now()) {
            return Self::default();
        }
        Self::of_copy(stamp)
    }

    /// A copy has its original's time of modification, so any later write shows, however soon.
    pub fn of_copy(stamp: &FileStamp) -> Self {
        let nanoseconds = |time: Option<SystemTime>| {
            let since_epoch =
                time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
            since_epoch.unwrap_or_default().as_nanos() as u64
        };
        let identity = Self::ABSENT.with(stamp.mode.into()).with(stamp.inode);
        // A folder's times move with each save inside it, which says nothing of the folder itself.
        if stamp.kind.is_dir() {
            return identity;
        }
        identity
            .with(stamp.length)
            .with(nanoseconds(stamp.modified))
            .with(nanoseconds(stamp.changed))
    }

    /// The fingerprint of a path of `root`. What lies behind a link is not that path's.
    pub fn below(root: &Path, path: &Path) -> Self {
        match FileStamp::at(&root.join(path)) {
            Some(stamp) if !is_behind_link(root, path) => Self::of(&stamp),
            _ => Self::ABSENT,
        }
    }

    /// Like [`Self::below`], with all that a folder holds.
    pub fn of_bulk(root: &Path, path: &Path) -> Self {
        let mut all = Self::below(root, path);
        visit_below(&root.join(path), &mut |inside, found| {
            let counts = !is_package_cache(inside);
            let one = Self::of(&FileStamp::of(found));
            if counts && all.is_known() {
                // A sum is the same in whatever order a folder is listed.
                let name = inside.file_name().unwrap_or_default();
                all.0 = if one.is_known() {
                    all.0.wrapping_add(one.named(name.as_ref()))
                } else {
                    0
                };
            }
            counts
        });
        all
    }

    /// A number for this file under this name, to be added to those of others.
    pub fn named(self, name: &Path) -> u64 {
        let bytes = name.as_os_str().as_encoded_bytes();
        bytes
            .iter()
            .fold(self, |sum, &byte| sum.with(byte.into()))
            .0
    }

    pub fn is_known(self) -> bool {
        self != Self::default()
    }

    pub fn matches(self, other: Self) -> bool {
        self.is_known() && self == other
    }

    /// This is one round of the FNV hash. It is stored, so it has to be the same in every release.
    fn with(self, part: u64) -> Self {
        Self(
            (self.0 ^ part)
                .wrapping_mul(0x100_0000_01b3)
                .rotate_left(29),
        )
    }
}
