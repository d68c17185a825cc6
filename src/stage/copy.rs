//! Makes a copy of the project, keeps it up with the user's saves, and finds what has been touched
//! in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tokio_util::sync::CancellationToken;

use super::backing::{Backing, Comparison, Copied, Origin, is_saved_since};
use super::error::StageError;
use super::scan::{Scan, visit_below};
use crate::disk;
use crate::files::FileStamp;

/// Copies the whole project, ignored files included. `progress` is told the bytes so far.
pub fn make(
    comparison: &Comparison<'_>,
    stop: &CancellationToken,
    progress: &dyn Fn(u64),
) -> Result<Backing, StageError> {
    disk::make_folder_like(comparison.project.root(), comparison.files)
        .map_err(StageError::at(comparison.files))?;
    let project = Scan::of_project(comparison.project, Path::new(""));
    let mut copied = BTreeMap::new();
    let mut first_bytes = 0;
    let mut count = |stamp: &FileStamp| {
        if stamp.kind.is_file() {
            first_bytes += stamp.length;
            progress(first_bytes);
        }
        if stop.is_cancelled() {
            Err(StageError::Stopped)
        } else {
            Ok(())
        }
    };
    for (path, stamp) in &project.counted {
        count(stamp)?;
        copy_in_and_note(path, stamp, &mut copied, comparison)?;
    }
    for (path, stamp) in project.ignored {
        let inside = if stamp.kind.is_dir() {
            saved_inside(&path, None, comparison)
        } else {
            Vec::new()
        };
        for (path, stamp) in [(path, stamp)].into_iter().chain(inside) {
            count(&stamp)?;
            comparison.copy_in(&path)?;
        }
    }
    Ok(Backing::Copy {
        copied,
        first_bytes,
    })
}

/// Returns the touched paths that the record does not have yet, and brings all others up to date.
/// The flag says whether `copied` has changed.
pub fn follow(
    copied: &mut BTreeMap<PathBuf, Copied>,
    comparison: &Comparison<'_>,
) -> Result<(Vec<(PathBuf, Origin)>, bool), StageError> {
    let project = Scan::of_project(comparison.project, Path::new(""));
    let copy = Scan::of_stage(comparison.project, comparison.files);
    let mut paths: BTreeSet<&PathBuf> = project
        .counted
        .keys()
        .chain(copy.counted.keys())
        .chain(copied.keys())
        .collect();
    paths.retain(|path| !(comparison.is_recorded)(path));

    let mut touched = Vec::new();
    let mut saved = Vec::new();
    for path in paths {
        let known = copied.get(path);
        let is_saved =
            project.counted.get(path).map(fingerprint) != known.map(|known| known.project);
        let is_touched = copy.counted.get(path).map(fingerprint) != known.map(|known| known.copy);
        let is_out_of_both =
            !project.counted.contains_key(path) && !copy.counted.contains_key(path);
        match (is_saved, is_touched) {
            (false, false) => {}
            (false, true) => touched.push((path.clone(), Origin::Project)),
            (true, true) if !is_out_of_both => touched.push((path.clone(), Origin::Unknown)),
            (true, _) => saved.push(path.clone()),
        }
    }

    // What is inside a folder has to go before the folder can.
    for path in saved.iter().rev() {
        copied.remove(path);
        let kind_of = |scan: &Scan| scan.counted.get(path).map(|stamp| stamp.kind);
        if kind_of(&copy).is_some() && kind_of(&copy) != kind_of(&project) {
            // A folder that stays has staged files in it, and the next sync finds it as new.
            let _ = disk::remove_entry(&comparison.files.join(path));
        }
    }
    for path in &saved {
        if let Some(stamp) = project.counted.get(path) {
            copy_in_and_note(path, stamp, copied, comparison)?;
        }
    }
    follow_ignored(&project.ignored, comparison)?;
    Ok((touched, !saved.is_empty()))
}

fn follow_ignored(
    ignored: &[(PathBuf, FileStamp)],
    comparison: &Comparison<'_>,
) -> Result<(), StageError> {
    for (path, stamp) in ignored {
        if !stamp.kind.is_dir() {
            comparison.copy_in_if_saved(path, comparison.synced_at)?;
        } else if comparison.fully_synced_at.is_some() {
            let saved = saved_inside(path, comparison.fully_synced_at, comparison);
            for (inside, _) in &saved {
                comparison.copy_in(inside)?;
            }
            if path.ends_with(".git") && !saved.is_empty() {
                drop_stale_refs(path, comparison);
            }
        }
    }
    Ok(())
}

/// Git deletes a branch's file when it packs it, and the copy's old one would win over the pack.
fn drop_stale_refs(git_folder: &Path, comparison: &Comparison<'_>) {
    let packed = comparison
        .project
        .root()
        .join(git_folder)
        .join("packed-refs");
    let packed = crate::files::read_bytes(&packed, "", u64::MAX)
        .ok()
        .flatten()
        .unwrap_or_default();
    let packed = String::from_utf8_lossy(&packed);
    let packed: BTreeSet<PathBuf> = packed
        .lines()
        .filter_map(|line| Some(git_folder.join(line.split_once(' ')?.1)))
        .collect();
    visit_below(
        &comparison.files.join(git_folder).join("refs"),
        &mut |file, stamp| {
            if let Ok(path) = file.strip_prefix(comparison.files)
                && stamp.kind.is_file()
                && packed.contains(path)
                && !comparison.project.root().join(path).exists()
            {
                let _ = disk::remove_entry(file);
            }
            true
        },
    );
}

/// What the user has saved inside an ignored folder since this time, or with none all of it.
fn saved_inside(
    folder: &Path,
    since: Option<SystemTime>,
    comparison: &Comparison<'_>,
) -> Vec<(PathBuf, FileStamp)> {
    let mut saved = Vec::new();
    visit_below(
        &comparison.project.root().join(folder),
        &mut |real, stamp| {
            if comparison.project.is_own_folder(real) {
                return false;
            }
            if let Some(path) = comparison.project.relative(real)
                && since.is_none_or(|since| is_saved_since(stamp, since))
                && !(comparison.is_recorded)(path)
            {
                saved.push((path.into(), *stamp));
            }
            true
        },
    );
    saved
}

fn copy_in_and_note(
    path: &Path,
    stamp: &FileStamp,
    copied: &mut BTreeMap<PathBuf, Copied>,
    comparison: &Comparison<'_>,
) -> Result<(), StageError> {
    if comparison.copy_in(path)?
        && let Some(own) = FileStamp::at(&comparison.files.join(path))
    {
        copied.insert(
            path.into(),
            Copied {
                project: fingerprint(stamp),
                copy: fingerprint(&own),
            },
        );
    }
    Ok(())
}

/// A number that changes when the file does. It is stored, so it has to be the same in every
/// release.
fn fingerprint(stamp: &FileStamp) -> u64 {
    let nanoseconds = |time: Option<SystemTime>| {
        let since_epoch = time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        since_epoch.unwrap_or_default().as_nanos() as u64
    };
    let mode = u64::from(stamp.mode);
    if stamp.kind.is_dir() {
        return mode;
    }
    let parts = [
        mode,
        stamp.length,
        stamp.inode,
        nanoseconds(stamp.modified),
        nanoseconds(stamp.changed),
    ];
    // This is the multiplier of the FNV hash.
    parts.into_iter().fold(0, |hash: u64, part| {
        (hash ^ part).wrapping_mul(0x100_0000_01b3)
    })
}
