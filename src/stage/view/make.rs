//! Opens the view of a stage, and makes a new one if it has none that can be used.

use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::time::SystemTime;

use tokio_util::sync::CancellationToken;

use super::files::ViewFiles;
use super::git;
use super::merge::Moment;
use super::place::{Place, Site};
use super::rebuild::OldView;
use crate::config::{StageKind, StageSettings};
use crate::disk::{self, FileLock};
use crate::files::{FileStamp, Fingerprint, Respelling, bytes_on_disk, size_of};
use crate::stage::book::Book;
use crate::stage::error::StageError;
use crate::stage::index::Index;
use crate::stage::record::{StoredView, ViewKind};
use crate::stage::scan::Scan;
use crate::stage::snapshot::{Progress, Snapshot};
use crate::text::cause;
use crate::workspace::Class;

/// This file is locked while a snapshot is chosen, and while unused ones are removed.
pub const SNAPSHOTS_LOCK: &str = "lock";

/// How a view is made, if there is none yet.
pub struct MakeOptions<'a> {
    pub settings: StageSettings,
    pub stop: &'a CancellationToken,
    /// This is told the bytes that have been copied so far.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

pub fn open(book: &mut Book, options: &MakeOptions<'_>) -> Result<(Place, ViewFiles), StageError> {
    let folder = book.folder.clone();
    let site = folder.with_reserve(|| Site::prepare(&folder, &book.extent().top))?;
    if let Some((kind, snapshot, index)) = stored_view(book) {
        match folder.with_reserve(|| {
            site.mount(&kind, &snapshot)
                .map_err(StageError::at(folder.path()))
        }) {
            Ok(()) => {
                let place = site.finish(&kind);
                let mut files = view_files(book, &place, &snapshot, index);
                git::borrow_again(&mut files);
                return Ok((place, files));
            }
            Err(error) if error.is_disk_full() => return Err(error),
            Err(error) => tracing::info!(%error, "a view is made again"),
        }
    }
    let old = OldView::set_aside(book)?;
    let made = make(book, site, old.as_ref(), options);
    match (&made, old) {
        (Ok(_), Some(old)) => old.remove(book),
        (Ok(_), None) => {}
        (Err(_), _) => {
            book.record.view = None;
            let _ = folder.remove_view();
        }
    }
    made
}

/// Returns `None` unless all that the view stands on is there.
fn stored_view(book: &Book) -> Option<(ViewKind, Snapshot, Index)> {
    let stored = book
        .record
        .view
        .as_ref()
        .filter(|view| view.package == book.record.package)?;
    let snapshot = Snapshot(book.folder.snapshots().join(stored.snapshot.as_ref()?));
    let is_whole = snapshot.index_file().exists() && book.folder.files().is_dir();
    let index = Index::load(&book.folder.index_file()).filter(|_| is_whole)?;
    Some((stored.kind.clone(), snapshot, index))
}

fn make(
    book: &mut Book,
    site: Site,
    old: Option<&OldView>,
    options: &MakeOptions<'_>,
) -> Result<(Place, ViewFiles), StageError> {
    let progress = Progress {
        stop: options.stop,
        show: options.progress,
        bytes: AtomicU64::default(),
    };
    let began = SystemTime::now();
    let top = book.extent().top.clone();
    let position = git::Position::of(&top);
    let scan = Scan::of_project(&book.workspace);
    let (snapshot, index) = choose_snapshot(book, &scan, options, &progress)?;
    let (kind, why_no_overlay) = mount(&site, &snapshot, options.settings.kind)?;
    let mut place = site.finish(&kind);
    place.is_new = true;
    place.notice = notice(&kind, why_no_overlay);
    let mut files = view_files(book, &place, &snapshot, index);
    files.is_index_unsaved = true;
    if kind != ViewKind::Overlay {
        refuse_if_too_large(&files, &scan, options.settings.copy_bytes)?;
        copy_snapshot(&mut files, &progress)?;
    }

    let stored = StoredView {
        kind,
        snapshot: None,
        merged_at: began,
        package: book.record.package.clone(),
    };
    book.record.entries.retain(|_, entry| entry.holds_work());
    for entry in book.record.entries.values_mut() {
        entry.put_ahead_of_view();
        entry.in_project = Default::default();
    }
    files.catch_up(book)?;
    files.merge_at(book, Moment::First, Some((position, scan)), Some(&progress))?;
    if let Some(old) = old {
        old.carry_over(book, &files)?;
    }
    book.record.view = Some(StoredView {
        snapshot: Some(snapshot.name()),
        ..stored
    });
    book.is_unsaved = true;
    book.save()?;
    book.folder.fill_reserve();
    files.is_fresh = true;
    Ok((place, files))
}

fn choose_snapshot(
    book: &Book,
    scan: &Scan,
    options: &MakeOptions<'_>,
    progress: &Progress<'_>,
) -> Result<(Snapshot, Index), StageError> {
    let folder = book.folder.snapshots();
    let lock = FileLock::wait_until_stopped(&folder.join(SNAPSHOTS_LOCK), options.stop);
    let _lock = lock
        .map_err(StageError::at(&folder))?
        .ok_or(StageError::Stopped)?;
    let limit = options.settings.copy_bytes;
    let (snapshot, index) = Snapshot::choose(&folder, &book.extent().top, scan, limit, progress)?;
    book.folder.note_snapshot_in_use(&snapshot.name())?;
    Ok((snapshot, index))
}

/// Returns the kind that has been mounted, and for a copy that was not asked for, why it is one.
fn mount(
    site: &Site,
    snapshot: &Snapshot,
    wanted: StageKind,
) -> Result<(ViewKind, Option<String>), StageError> {
    let mut why_no_overlay = None;
    if wanted != StageKind::Copy {
        match site.mount(&ViewKind::Overlay, snapshot) {
            Ok(()) => return Ok((ViewKind::Overlay, None)),
            Err(error) if wanted == StageKind::Overlay => return Err(StageError::NoOverlay(error)),
            Err(error) => why_no_overlay = Some(cause(&error)),
        }
    }
    let kind = site.kind_of_copy();
    site.mount(&kind, snapshot)
        .map_err(StageError::at(&snapshot.0))?;
    Ok((kind, why_no_overlay))
}

fn notice(kind: &ViewKind, why_no_overlay: Option<String>) -> Option<String> {
    let place = match kind {
        ViewKind::Overlay => return None,
        ViewKind::MountedCopy => "at its own path".into(),
        ViewKind::CopyAt(copy) => format!("in {}", copy.display()),
    };
    let why = why_no_overlay.map(|why| format!(" There is no overlay, because {why}."));
    Some(format!(
        "The stage is a copy of the project, {place}.{}",
        why.unwrap_or_default()
    ))
}

fn view_files(book: &Book, place: &Place, snapshot: &Snapshot, index: Index) -> ViewFiles {
    let top = book.extent().top.clone();
    let root = place.view.root.clone();
    ViewFiles {
        own: book.folder.files(),
        snapshot: snapshot.files(),
        project_for_commands: if place.container.is_some() {
            book.folder.real_project()
        } else {
            top.clone()
        },
        for_view: place.respelling.clone(),
        for_project: if place.container.is_some() {
            Respelling::default()
        } else {
            Respelling::new(&root, &top)
        },
        container: place.container.clone(),
        index,
        index_file: book.folder.index_file(),
        is_index_unsaved: false,
        borrowed: Vec::new(),
        is_fresh: false,
        root,
        top,
    }
}

fn refuse_if_too_large(files: &ViewFiles, scan: &Scan, limit: u64) -> Result<(), StageError> {
    let mut bytes: u64 = 0;
    for (path, found) in scan
        .0
        .iter()
        .filter(|(_, found)| !matches!(found.class, Class::Cache | Class::Git))
    {
        bytes += match (found.stamp.kind.is_dir(), found.class) {
            (true, Class::Source) => 0,
            (true, _) => size_of(&files.top.join(path), limit),
            (false, _) => found.stamp.length,
        };
        if bytes > limit {
            return Err(StageError::TooLargeToCopy(limit));
        }
    }
    Ok(())
}

fn copy_snapshot(files: &mut ViewFiles, progress: &Progress<'_>) -> Result<(), StageError> {
    disk::make_folder_like(&files.top, &files.own).map_err(StageError::at(&files.own))?;
    let mut paths = Vec::from_iter(files.index.paths.keys().cloned());
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    let (folders, others): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| {
        files
            .snapshot
            .join(path)
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir())
    });
    let as_it_is = Respelling::default();
    let copy = |path: &PathBuf| {
        let (from, to) = (files.snapshot.join(path), files.own.join(path));
        // A source keeps its text, or git in the view would see it as changed.
        let is_source = files
            .given(path)
            .is_some_and(|given| given.class == Class::Source);
        let respelling = if is_source && !from.is_symlink() {
            &as_it_is
        } else {
            &files.for_view
        };
        let copied = disk::copy_new(&from, &to, respelling).and_then(|()| to.symlink_metadata());
        let found = copied.map_err(StageError::at(&to))?;
        Ok((
            found.len(),
            (
                Fingerprint::of_copy(&FileStamp::of(&found)),
                bytes_on_disk(&found),
            ),
        ))
    };
    let mut copies = Vec::new();
    for folder in &folders {
        copies.push(copy(folder)?.1);
    }
    copies.extend(progress.for_each(&others, copy)?);
    for (path, copy) in folders.iter().chain(&others).zip(copies) {
        if let Some(given) = files.index.paths.get_mut(path) {
            (given.in_view, given.bytes) = copy;
        }
    }
    files.sync()
}
