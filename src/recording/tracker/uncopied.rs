//! Finds what a command did to the paths of which there is no copy: the ignored ones, and those
//! that were too large or had no room.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::ignored::IgnoredPaths;
use super::inventory::{Differences, Inventory};
use super::items::KeptIn;
use crate::files::FileStamp;

/// What became of the paths without a copy.
#[derive(Default)]
pub struct Uncopied {
    /// Each of these is the same file or folder at a new path, so a rename takes it back.
    pub moves: Vec<(PathBuf, PathBuf)>,
    /// The outermost of the ignored paths that are gone or changed.
    pub losses: Vec<Loss>,
    /// A path that is gone. `gzip big.csv` leaves the only copy in a new file, which undo must not
    /// take for its own to delete.
    pub first_gone: Option<PathBuf>,
}

/// An ignored path whose earlier content is lost.
pub struct Loss {
    pub path: PathBuf,
    pub is_gone: bool,
    pub is_folder: bool,
    pub is_build_output: bool,
}

impl Uncopied {
    pub fn find(
        ignored: &IgnoredPaths,
        inventory: &Inventory,
        differences: &Differences,
        root: &Path,
    ) -> Self {
        let scanned = || {
            differences
                .scan
                .differing
                .iter()
                .chain(&differences.scan.ignored)
        };
        let stamps: HashMap<&Path, FileStamp> = scanned()
            .map(|(path, stamp)| (path.as_path(), *stamp))
            .collect();
        let stamp_now = |path: &Path| {
            stamps
                .get(path)
                .copied()
                .or_else(|| FileStamp::at(&root.join(path)))
        };
        let mut arrivals: HashMap<u64, Vec<&(PathBuf, FileStamp)>> = HashMap::default();
        for arrival in scanned().filter(|(path, _)| !ignored.lists(path)) {
            arrivals.entry(arrival.1.inode).or_default().push(arrival);
        }
        let mut new_path_of = |stamp: &FileStamp| {
            let candidates = arrivals.get_mut(&stamp.inode)?;
            let found = candidates.iter().position(|(_, now)| now.is_moved(stamp))?;
            Some(candidates.swap_remove(found).0.clone())
        };

        let mut uncopied = Self::default();
        let mut gone: BTreeSet<&Path> = BTreeSet::new();
        for (path, before) in ignored.iter() {
            if path.ancestors().any(|folder| gone.contains(folder)) || inventory.get(path).is_some()
            {
                continue;
            }
            let is_folder = before.stamp.kind.is_dir();
            let loss = |is_gone| Loss {
                path: path.into(),
                is_gone,
                is_folder,
                is_build_output: before.is_build_output,
            };
            match stamp_now(path) {
                None => {
                    gone.insert(path);
                    match new_path_of(&before.stamp) {
                        Some(to) => uncopied.moves.push((path.into(), to)),
                        None => {
                            // A log counts as build output, but no build makes it again.
                            let is_log = path.extension().is_some_and(|ending| ending == "log");
                            if is_log || !before.is_build_output {
                                uncopied.first_gone.get_or_insert_with(|| path.into());
                            }
                            uncopied.losses.push(loss(true));
                        }
                    }
                }
                Some(now) if !before.is_build_output && now.is_rewritten(&before.stamp) => {
                    // Programs add to their own data all the time, so further in only a file that
                    // has shrunk is news.
                    if before.is_outermost || now.length < before.stamp.length {
                        uncopied.losses.push(loss(false));
                    }
                }
                Some(_) => {}
            }
        }

        for path in &differences.gone {
            if let Some(item) = inventory.get(path)
                && matches!(item.source, KeptIn::Nowhere(_))
                && stamp_now(path).is_none()
            {
                match new_path_of(&item.stamp) {
                    Some(to) => uncopied.moves.push((path.clone(), to)),
                    None => drop(uncopied.first_gone.get_or_insert_with(|| path.clone())),
                }
            }
        }
        uncopied
    }
}
