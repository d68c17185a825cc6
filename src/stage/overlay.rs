//! Finds what has been touched in an overlay. Only its upper layer is read, so the cost follows
//! what has changed.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::backing::{Comparison, Origin, is_saved_since};
use super::error::StageError;
use super::scan::{Scan, visit_below};
use crate::files::FileStamp;

/// Returns the touched paths that the record does not have yet, and brings `hidden_folders` up to
/// date.
pub fn follow(
    hidden_folders: &mut BTreeSet<OsString>,
    comparison: &Comparison<'_>,
) -> Result<Vec<(PathBuf, Origin)>, StageError> {
    let upper = Scan::of_stage(comparison.project, comparison.files);
    let hidden_before = std::mem::take(hidden_folders);
    let mut paths = Vec::new();
    for (path, stamp) in upper.counted {
        let hides_all_below = !stamp.kind.is_dir() || is_opaque(&comparison.files.join(&path));
        if hides_all_below && is_folder_of_project(&path, comparison) {
            paths.extend(
                Scan::of_project(comparison.project, &path)
                    .counted
                    .into_keys(),
            );
        }
        if hides_all_below && !stamp.kind.is_file() {
            hidden_folders.insert(path.clone().into());
        }
        paths.push(path);
    }
    paths.retain(|path| !(comparison.is_recorded)(path));

    let mut touched = Vec::new();
    for path in paths {
        let was_hidden = path
            .ancestors()
            .skip(1)
            .any(|folder| hidden_before.contains(folder.as_os_str()));
        let origin = match (was_hidden, has_user_changed(&path, comparison)) {
            (true, _) => Origin::Nothing,
            (false, true) => Origin::Unknown,
            (false, false) => Origin::Project,
        };
        touched.push((path, origin));
    }
    follow_ignored(&upper.ignored, comparison)?;
    Ok(touched)
}

/// Whether the user has saved or deleted the project's file since the last sync.
fn has_user_changed(path: &Path, comparison: &Comparison<'_>) -> bool {
    let real = comparison.project.root().join(path);
    if let Some(stamp) = FileStamp::at(&real) {
        // A folder's time moves with each save inside it, which says nothing of the folder itself.
        return !stamp.kind.is_dir() && is_saved_since(&stamp, comparison.synced_at);
    }
    let own = comparison.files.join(path);
    let was_copied_from_project = own.is_file() && attribute(&own, "origin").is_some();
    let folder = real.ancestors().find_map(FileStamp::at);
    was_copied_from_project
        && folder.is_some_and(|folder| is_saved_since(&folder, comparison.synced_at))
}

/// The stage's own version of an ignored file hides the user's saves of it. That matters for a file
/// such as `.env`, and for git's index. The rest is build output, which the stage keeps for itself.
fn follow_ignored(
    ignored: &[(PathBuf, FileStamp)],
    comparison: &Comparison<'_>,
) -> Result<(), StageError> {
    let mut in_git = Vec::new();
    for (path, stamp) in ignored {
        if !stamp.kind.is_dir() && !is_folder_of_project(path, comparison) {
            comparison.copy_in_if_saved(path, comparison.synced_at)?;
        } else if path.ends_with(".git") && comparison.fully_synced_at.is_some() {
            visit_below(&comparison.files.join(path), &mut |file, stamp| {
                if !stamp.kind.is_dir() {
                    in_git.extend(file.strip_prefix(comparison.files).map(PathBuf::from));
                }
                true
            });
        }
    }
    if let Some(since) = comparison.fully_synced_at {
        for path in in_git {
            comparison.copy_in_if_saved(&path, since)?;
        }
    }
    Ok(())
}

fn is_folder_of_project(path: &Path, comparison: &Comparison<'_>) -> bool {
    let real = comparison.project.root().join(path);
    real.is_dir() && crate::files::is_real(&real)
}

/// Whether this folder of the upper layer has replaced the project's, and is not merged with it.
fn is_opaque(folder: &Path) -> bool {
    attribute(folder, "opaque").as_deref() == Some(b"y")
}

/// One of the notes that the overlay keeps on a file of its upper layer.
#[cfg(unix)]
fn attribute(path: &Path, name: &str) -> Option<Vec<u8>> {
    xattr::get(path, format!("user.overlay.{name}")).ok()?
}

#[cfg(not(unix))]
fn attribute(_: &Path, _: &str) -> Option<Vec<u8>> {
    None
}
