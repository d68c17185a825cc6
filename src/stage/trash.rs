//! Removes large folders without making the user wait.

use std::io;
use std::path::Path;

use crate::config::Folders;
use crate::files::{entries_in, visit_below};
use crate::{disk, process};

const TRASH: &str = "trash";
/// A folder with more entries takes long enough to remove for the user to feel it.
const MAX_REMOVED_AT_ONCE: usize = 1000;

/// Takes a folder out of the way at once. A large one is then removed by a process of its own, which
/// the next one takes over from if it is killed.
pub fn throw_away(folder: &Path, stages: &Path) -> io::Result<()> {
    let mut entries = 0;
    visit_below(folder, &mut |_, _| {
        entries += 1;
        entries <= MAX_REMOVED_AT_ONCE
    });
    let thrown = stages
        .join(TRASH)
        .join(format!("{:016x}", fastrand::u64(..)));
    if entries <= MAX_REMOVED_AT_ONCE || disk::move_unsynced(folder, &thrown).is_err() {
        return disk::remove_tree(folder);
    }
    process::start_detached(&["clean".as_ref(), "--trash".as_ref()])
        .or_else(|_| disk::remove_tree(&thrown))
}

pub fn empty_trash(folders: &Folders) {
    let trash = folders.stages().join(TRASH);
    for entry in entries_in(&trash) {
        // Another process may be at it too, and what both miss goes with the next.
        let _ = disk::remove_tree(&entry.path());
    }
}
