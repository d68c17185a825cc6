//! Keeps up the paths that a view has from the project and no snapshot holds: ignored folders, build
//! output and very large files. They are never merged. What the stage has changed stays its own.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::time::SystemTime;

use foldhash::HashMap;
use tokio_util::sync::CancellationToken;

use super::files::ViewFiles;
use crate::disk;
use crate::files::{FileStamp, Fingerprint, Node, is_package_cache, visit_below};
use crate::stage::book::Book;
use crate::stage::error::StageError;
use crate::stage::index::{Given, Origin};
use crate::stage::scan::Scan;
use crate::stage::snapshot::{Progress, is_about_one_path};
use crate::tree::FileState;
use crate::workspace::Class;

/// A file or a folder of the project, of which the view is to have a copy.
pub struct Original {
    pub real: PathBuf,
    pub stamp: FileStamp,
    pub class: Class,
}

/// The originals, by their paths in the view.
pub type Originals = HashMap<PathBuf, Original>;

pub fn follow_project(
    view: &mut ViewFiles,
    book: &Book,
    project: &Scan,
    progress: Option<&Progress<'_>>,
) -> Result<(), StageError> {
    let originals = originals(view, book, project);
    let is_the_stages = |view: &ViewFiles, path: &Path| {
        let has_entry = book.record.entries.contains_key(path);
        let is_in_changed = path.ancestors().skip(1).any(|folder| {
            let entry = book.record.entries.get(folder);
            entry.is_some_and(|entry| {
                entry.is_change() && !matches!(entry.staged, FileState::Folder { .. })
            })
        });
        let own = FileStamp::at(&view.own.join(path))
            .filter(|own| own.kind.is_file() || own.kind.is_symlink());
        has_entry || is_in_changed || own.is_some_and(|own| !view.is_untouched(path, &own))
    };
    let is_mirrored = |given: &Given| given.class != Class::Git;
    if !update(view, &originals, is_mirrored, is_the_stages, progress)?.is_empty() {
        view.sync()?;
    }
    Ok(())
}

/// Copies the originals that have changed, and removes the copies whose originals are gone. It leaves
/// each path for which `stays` holds. Returns the paths that it has copied.
pub fn update(
    view: &mut ViewFiles,
    originals: &Originals,
    is_mirrored: impl Fn(&Given) -> bool,
    stays: impl Fn(&ViewFiles, &Path) -> bool,
    progress: Option<&Progress<'_>>,
) -> Result<Vec<PathBuf>, StageError> {
    let copies = view
        .index
        .paths
        .iter()
        .filter(|(_, given)| given.origin == Origin::Copied && is_mirrored(given));
    let mut gone: Vec<PathBuf> = copies
        .map(|(path, _)| path)
        .filter(|path| !originals.contains_key(*path))
        .cloned()
        .collect();
    gone.sort();
    for path in gone.iter().rev() {
        if !stays(view, path) {
            // A folder stays for whatever else is in it.
            let _ = disk::put(&view.root.join(path), &Node::Absent);
        }
        view.forget_given(path);
    }

    let is_outdated = |(path, original): &(&PathBuf, &Original)| {
        let given = view
            .given(path)
            .filter(|given| given.origin == Origin::Copied);
        !given.is_some_and(|given| given.in_project.matches(Fingerprint::of(&original.stamp)))
            && !stays(view, path)
    };
    let mut outdated = Vec::from_iter(originals.iter().filter(is_outdated));
    outdated.sort_unstable_by_key(|(path, _)| path.as_os_str());
    let (folders, files): (Vec<_>, Vec<_>) = outdated
        .into_iter()
        .partition(|(_, original)| original.stamp.kind.is_dir());
    // A file that was copied while too fresh would later count as changed by the user, which is a conflict.
    let now = SystemTime::now();
    let waits = files
        .iter()
        .map(|(_, original)| original.stamp.fresh_for(now));
    std::thread::sleep(waits.max().unwrap_or_default());
    let copy = |(path, original): &(&PathBuf, &Original)| {
        let to = view.root.join(path);
        match disk::copy_over(&original.real, &to, &view.for_view) {
            Ok(()) => Ok((original.stamp.length, true)),
            Err(error) if is_about_one_path(&error) => Ok((0, false)),
            Err(error) => Err(StageError::Io(to, error)),
        }
    };
    let mut are_copied = Vec::new();
    for folder in &folders {
        are_copied.push(copy(folder)?.1);
    }
    let unwatched = Progress {
        stop: &CancellationToken::new(),
        show: &|_| {},
        bytes: AtomicU64::default(),
    };
    are_copied.extend(progress.unwrap_or(&unwatched).for_each(&files, copy)?);
    let mut copied = Vec::new();
    for ((path, original), _) in folders
        .into_iter()
        .chain(files)
        .zip(are_copied)
        .filter(|(_, is_copied)| *is_copied)
    {
        view.note_copied(path, original.class, Fingerprint::of(&original.stamp));
        copied.push(path.clone());
    }
    Ok(copied)
}

/// Also notes the paths that an overlay shows by itself, which need no copy.
fn originals(view: &mut ViewFiles, book: &Book, project: &Scan) -> Originals {
    let mut wanted = Vec::new();
    let mut live = Vec::new();
    for (path, found) in &project.0 {
        let origin = view.given(path).map(|given| given.origin);
        let is_merged = found.belongs_in_snapshot()
            || origin
                .is_some_and(|origin| origin == Origin::Snapshot && !found.stamp.kind.is_dir());
        if is_merged
            || !found.stamp.has_content()
            || matches!(found.class, Class::Cache | Class::Git)
        {
            continue;
        }
        let is_shown = |root: &Path| root.join(path).symlink_metadata().is_ok();
        let is_closed = path.ancestors().any(|part| {
            view.given(part)
                .is_some_and(|given| given.origin == Origin::Snapshot)
        });
        if view.is_overlay()
            && !is_closed
            && origin != Some(Origin::Copied)
            && (is_shown(&view.root) || is_shown(&view.own))
        {
            live.push((path, found));
        } else {
            wanted.push((path.clone(), found.class));
        }
    }
    let was_live = |given: &Given| given.origin == Origin::Live;
    view.index.paths.retain(|_, given| !was_live(given));
    live.retain(|(path, _)| view.given(path).is_none());
    for (path, found) in live {
        // What the stage has deleted while git ignored it must not come to count as a deleted source.
        let is_deleted = view.root.join(path).symlink_metadata().is_err();
        let class = if is_deleted {
            Class::Ignored
        } else {
            found.class
        };
        view.set_given(
            path,
            Given::new(Origin::Live, class, Fingerprint::of_copy(&found.stamp)),
        );
    }
    // What has been copied once is kept up, wherever it lies and whatever it has become.
    let is_copied = |path: &Path| {
        view.given(path)
            .is_some_and(|given| given.origin == Origin::Copied)
    };
    for (path, given) in &view.index.paths {
        if given.origin == Origin::Copied
            && given.class != Class::Git
            && !path.parent().is_some_and(is_copied)
        {
            wanted.push((path.clone(), given.class));
        }
    }

    let mut originals = Originals::default();
    for (path, class) in wanted {
        let real = view.top.join(&path);
        let Some(stamp) = FileStamp::at(&real).filter(|_| !originals.contains_key(&path)) else {
            continue;
        };
        let mut add = |real: &Path, stamp: FileStamp| {
            let counts = stamp.has_content()
                && !is_package_cache(real)
                && !book.workspace.is_own(real)
                && !disk::is_temporary(real);
            if counts
                && let Ok(path) = real.strip_prefix(&view.top)
                && !view.is_in_snapshot(path)
            {
                originals.insert(
                    path.into(),
                    Original {
                        real: real.into(),
                        stamp,
                        class,
                    },
                );
            }
            counts
        };
        if add(&real, stamp) && stamp.kind.is_dir() {
            visit_below(&real, &mut |real, found| add(real, FileStamp::of(found)));
        }
    }
    originals
}
