//! Takes back a change to staged packages that the user has changed since, file by file.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::rebase::RebasedInStage;
use super::sources::Sources;
use crate::disk;
use crate::files::{FolderAs, Node, Respelling, counts_in_bulk, entries_in, is_package};
use crate::store::BlobStore;
use crate::tree::{Change, Delta, FileState};

/// A rebase knows a bulk only by its digest. So each change of one that the stage no longer has as the
/// change expects is rewritten here, to lead from what the stage has to the merged bulk. A change that
/// cannot be merged stays, and the rebase finds its conflict.
pub fn merge_with_stage(
    changes: &mut Delta,
    stage: &BTreeMap<PathBuf, RebasedInStage>,
    sources: &Sources<'_>,
    blobs: &BlobStore,
) {
    for change in &mut changes.0 {
        let Some(staged) = stage.get(&change.path).filter(|staged| staged.is_staged()) else {
            continue;
        };
        // This is what the path holds after the operations so far.
        let present = &staged.file.wanted;
        if *present == change.before || *present == change.after {
            continue;
        }
        if let Some(merged) = merged(change, present, sources, blobs) {
            change.before = present.clone();
            change.after = merged;
        }
    }
}

fn merged(
    change: &Change,
    present: &FileState,
    sources: &Sources<'_>,
    blobs: &BlobStore,
) -> Option<FileState> {
    let before = sources.bulk(&change.before)?.path;
    let after = sources.bulk(&change.after)?.path;
    let present = sources.bulk(present)?.path;
    if !is_folder(&present) {
        return None;
    }
    let merged = blobs.make_bulk(|copy| {
        disk::copy_tree(&present, copy, &Respelling::default())?;
        let place = Place {
            path: change.path.clone(),
            before,
            after,
            copy: copy.into(),
        };
        place.merge(false)
    });
    merged
        .inspect_err(|error| tracing::info!(%error, "a staged package was not merged"))
        .ok()
        .map(FileState::Bulk)
}

/// One path of the project, and where it lies in the two ends of a change and in the copy that gets it.
struct Place {
    path: PathBuf,
    before: PathBuf,
    after: PathBuf,
    copy: PathBuf,
}

impl Place {
    /// In a package that the change alters, the user may only have added files. Anything else may be
    /// another version, and a mix of two would be neither.
    fn merge(&self, mut is_in_altered_package: bool) -> io::Result<()> {
        if !is_in_altered_package && is_package(&self.path) {
            if read(&self.before)? == read(&self.after)? {
                return Ok(());
            }
            is_in_altered_package = true;
        }
        if is_folder(&self.before) && is_folder(&self.after) && is_folder(&self.copy) {
            for inside in self.places_inside() {
                inside.merge(is_in_altered_package)?;
            }
            return Ok(());
        }
        let (before, present) = (read(&self.before)?, read(&self.copy)?);
        let conflict = || io::Error::other(format!("{} has changed", self.path.display()));
        if is_in_altered_package && present != before {
            return Err(conflict());
        }
        let merged = Node::merge(&before, &present, &read(&self.after)?).ok_or_else(conflict)?;
        if merged != present {
            disk::remove_tree(&self.copy)?;
            disk::put(&self.copy, &merged)?;
        }
        Ok(())
    }

    fn places_inside(&self) -> Vec<Self> {
        let entries = entries_in(&self.before).chain(entries_in(&self.after));
        let entries = entries.filter(|entry| counts_in_bulk(&entry.path()));
        let names = BTreeSet::from_iter(entries.map(|entry| entry.file_name()));
        Vec::from_iter(names.iter().map(|name| Self {
            path: self.path.join(name),
            before: self.before.join(name),
            after: self.after.join(name),
            copy: self.copy.join(name),
        }))
    }
}

fn read(path: &Path) -> io::Result<Node> {
    let (folder, name) = path
        .parent()
        .zip(path.file_name())
        .ok_or(io::ErrorKind::NotFound)?;
    Node::read_any(folder, name.as_ref(), FolderAs::Bulk).map_err(io::Error::other)
}

/// A link to a folder does not count, since it may lead out of the package.
fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}
