//! Takes back a change to a staged package that the user has changed since, file by file.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::rebase::RebasedInStage;
use super::sources::Sources;
use crate::disk;
use crate::files::{FolderAs, Node, Respelling, counts_in_bulk, entries_in};
use crate::store::BlobStore;
use crate::tree::{Delta, FileState};

/// A rebase knows a package only by its digest. So each change of one that the stage no longer has as
/// the change expects is rewritten here, to lead from what the stage has to the merged package. A change
/// that cannot be merged stays, and the rebase finds its conflict.
pub fn fit_changes(
    changes: &mut Delta,
    stage: &BTreeMap<PathBuf, RebasedInStage>,
    sources: &Sources<'_>,
    blobs: &BlobStore,
) {
    for change in &mut changes.0 {
        let Some(staged) = stage.get(&change.path).filter(|staged| staged.is_staged()) else {
            continue;
        };
        let present = &staged.file.wanted;
        if *present == change.before || *present == change.after {
            continue;
        }
        if let Some(merged) = merged(&change.before, present, &change.after, sources, blobs) {
            change.before = present.clone();
            change.after = merged;
        }
    }
}

fn merged(
    base: &FileState,
    present: &FileState,
    wanted: &FileState,
    sources: &Sources<'_>,
    blobs: &BlobStore,
) -> Option<FileState> {
    let [base, present, wanted] = [base, present, wanted].map(|state| sources.bulk(state));
    let (base, present, wanted) = (base?, present?, wanted?);
    if !is_folder(&present.path) {
        return None;
    }
    let merged = blobs.make_bulk(|copy| {
        disk::copy_tree(&present.path, copy, &Respelling::default())?;
        merge_into(copy, &base.path, &wanted.path)
    });
    merged.ok().map(FileState::Bulk)
}

/// Makes at `target` the change from `base` to `wanted`.
fn merge_into(target: &Path, base: &Path, wanted: &Path) -> io::Result<()> {
    if [target, base, wanted].into_iter().all(is_folder) {
        let entries = entries_in(base).chain(entries_in(wanted));
        let entries = entries.filter(|entry| counts_in_bulk(&entry.path()));
        for name in BTreeSet::from_iter(entries.map(|entry| entry.file_name())) {
            merge_into(&target.join(&name), &base.join(&name), &wanted.join(&name))?;
        }
        return Ok(());
    }
    let present = read(target)?;
    let merged = Node::merge(&read(base)?, &present, &read(wanted)?)
        .ok_or_else(|| io::Error::other("both sides have changed a file"))?;
    if merged != present {
        disk::remove_tree(target)?;
        disk::put(target, &merged)?;
    }
    Ok(())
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
