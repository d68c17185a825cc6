//! Removes what no stage of a project needs any more, so that nothing piles up.

use std::time::Duration;

use super::book::Book;
use super::error::StageError;
use super::folder::StageFolder;
use super::scan::Scan;
use super::snapshot::Snapshot;
use super::trash::throw_away;
use crate::disk::{self, FileLock};
use crate::files::{entries_in, is_older_than};
use crate::project::Project;
use crate::session::Attempts;
use crate::workspace::Class;

/// A younger folder may belong to a stage that is just being made.
const SETTLED: Duration = Duration::from_secs(60);
/// The commits of a stage that is gone are kept this long, and so are the newest snapshot and an attempt
/// that was dropped.
const KEPT: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What cannot be removed now goes the next time, so nothing is reported. This blocks.
pub fn tidy(project: &Project) {
    let stages = project.folders().stages();
    // No stage chooses a snapshot while this lock is held.
    let lock = FileLock::claim(&project.snapshots_folder().join(super::view::SNAPSHOTS_LOCK));
    let mut used = Vec::new();
    let mut are_all_known = true;
    for folder in StageFolder::all_in(project) {
        match remove_if_unneeded(&folder, project) {
            Ok(snapshots) => used.extend(snapshots.into_iter().flatten()),
            Err(_) => are_all_known = false,
        }
    }
    if are_all_known && let Ok(Some(_lock)) = lock {
        let newest = Snapshot::all_in(&project.snapshots_folder()).pop();
        used.extend(
            newest
                .filter(|newest| !is_older_than(&newest.index_file(), KEPT))
                .map(|newest| newest.name()),
        );
        for entry in entries_in(&project.snapshots_folder()) {
            if entry.path().is_dir() && !used.contains(&Snapshot(entry.path()).name()) {
                let _ = throw_away(&entry.path(), &stages);
            }
        }
    }
    for entry in entries_in(&project.commits_folder()) {
        if is_older_than(&entry.path(), KEPT) {
            let _ = throw_away(&entry.path(), &stages);
        }
    }
}

/// Returns the snapshots that the stage and its checks need, if it stays.
fn remove_if_unneeded(
    folder: &StageFolder,
    project: &Project,
) -> Result<[Option<String>; 2], StageError> {
    let is_old = is_older_than(folder.path(), KEPT);
    if is_older_than(folder.path(), SETTLED)
        && let Ok((folder, lock)) = folder.claim()
    {
        let record = folder.load()?.unwrap_or_default();
        let is_empty = !record.holds_work() && !record.may_have_unseen_changes;
        if is_empty || (is_old && is_dropped(&folder, project)) {
            return folder.remove(Some(lock)).map(|()| [None, None]);
        }
    }
    Ok([
        folder.snapshot_in_use(),
        folder.for_checks().snapshot_in_use(),
    ])
}

fn is_dropped(folder: &StageFolder, project: &Project) -> bool {
    let mut attempts = Attempts::of(project, folder.session());
    attempts
        .with_stage(folder.id())
        .is_some_and(|attempt| attempt.is_dropped())
}

/// Deletes the build output of a view that is closed. A build makes it again.
pub fn remove_output(book: &Book) -> Result<(), StageError> {
    let files = book.folder.files();
    for (path, found) in Scan::of_view(&book.extent().top, &files).0 {
        let has_entries = book.record.entries.contains_key(&path)
            || book.record.entries_below(&path).next().is_some();
        if matches!(found.class, Class::Output | Class::Cache) && !has_entries {
            disk::remove_tree_in_view(&files.join(&path))
                .map_err(StageError::at(files.join(&path)))?;
        }
    }
    Ok(())
}
