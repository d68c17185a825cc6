//! Finds what a stage has changed inside its dependencies and other ignored folders.
//!
//! A package that has come, gone or been replaced is one bulk, however many files it has. So neither
//! the record nor the memory grows with the size of an install.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::files::ViewFiles;
use super::observer::Observer;
use crate::disk;
use crate::files::{
    FileStamp, Fingerprint, FolderAs, entries_in, is_package, is_package_cache, visit_below,
};
use crate::stage::error::StageError;
use crate::stage::record::Record;
use crate::stage::scan::{Found, Scan};
use crate::tree::Role;
use crate::workspace::Class;

/// An ignored folder with more changed files is one row, as dependencies are.
const MAX_LISTED_BY_FILE: usize = 100;

pub fn observe(observer: &mut Observer<'_>, scan: &Scan) -> Result<(), StageError> {
    let is_wanted = |found: &Found| {
        found.stamp.kind.is_dir() && matches!(found.class, Class::Dependencies | Class::Ignored)
    };
    for (folder, found) in scan.sorted(is_wanted) {
        let search = |takes_bulks| {
            let mut search = Search {
                view: observer.view,
                record: &observer.book.record,
                class: found.class,
                takes_bulks,
                touched: Vec::new(),
                replaced_folders: Vec::new(),
            };
            search.visit(folder, !observer.view.is_overlay());
            (search.touched, search.replaced_folders)
        };
        let (mut touched, mut replaced_folders) = search(found.class == Class::Dependencies);
        let is_by_file = found.class == Class::Ignored && touched.len() <= MAX_LISTED_BY_FILE;
        if found.class == Class::Ignored && !is_by_file {
            (touched, replaced_folders) = search(true);
        }
        for (path, kind) in touched {
            let depth = path.iter().count() - folder.iter().count();
            let role = match found.class {
                Class::Dependencies => Role::Dependency { depth },
                _ if is_by_file => Role::Ignored,
                _ => Role::InIgnoredFolder { depth },
            };
            if kind == FolderAs::Bulk {
                forget_all_below(observer, &path);
            }
            observer.observe(&path, role, kind)?;
            forget_if_unchanged(observer, &path, found.class, true);
        }
        // Such a folder hides the project's, so what the user installs there has to be copied in.
        for path in replaced_folders {
            let in_project = Fingerprint::below(&observer.view.top, &path);
            observer.view.note_copied(&path, found.class, in_project);
        }
    }
    observe_known(observer)
}

/// Looks again at what the record has in such folders, which may be gone from the view by now.
fn observe_known(observer: &mut Observer<'_>) -> Result<(), StageError> {
    let mut known = Vec::new();
    for (path, entry) in &observer.book.record.entries {
        if entry.role.folder(path).is_some() {
            known.push((path.clone(), entry.role, entry.folder_as()));
        }
    }
    for (path, role, kind) in known {
        let is_dependency = matches!(role, Role::Dependency { .. });
        let class = if is_dependency {
            Class::Dependencies
        } else {
            Class::Ignored
        };
        // To delete a whole ignored folder is no change, whatever was done in it before.
        if role
            .folder(&path)
            .is_some_and(|folder| !observer.view.root.join(folder).exists())
        {
            observer.drop_change(&path);
        } else {
            observer.observe(&path, role, kind)?;
        }
        forget_if_unchanged(observer, &path, class, false);
    }
    Ok(())
}

/// A bulk stands for all that lies in it. An entry there would follow a file that the bulk has too.
fn forget_all_below(observer: &mut Observer<'_>, bulk: &Path) {
    let record = &mut observer.book.record;
    let idle = record
        .entries_below(bulk)
        .filter(|(_, entry)| !entry.holds_work());
    for path in Vec::from_iter(idle.map(|(path, _)| path.clone())) {
        record.entries.remove(&path);
    }
}

/// What is the same in the view and in the project needs no entry. It counts as copied from then on,
/// so that a merge keeps it up to date. `is_just_compared` says that the project still has it so.
fn forget_if_unchanged(
    observer: &mut Observer<'_>,
    path: &Path,
    class: Class,
    is_just_compared: bool,
) {
    let entry = observer.book.record.entries.get(path);
    let is_unchanged = entry.is_some_and(|entry| {
        entry.base == entry.staged && !entry.is_ahead_of_view && !entry.holds_work()
    });
    if !is_unchanged {
        return;
    }
    let is_bulk = observer
        .book
        .record
        .entries
        .remove(path)
        .is_some_and(|entry| entry.is_bulk());
    observer.book.is_unsaved = true;
    let view = &mut *observer.view;
    let mut paths = vec![path.to_owned()];
    if is_bulk {
        visit_below(&view.own.join(path), &mut |own, _| {
            let counts = !is_package_cache(own);
            paths.extend(
                own.strip_prefix(&view.own)
                    .ok()
                    .filter(|_| counts)
                    .map(PathBuf::from),
            );
            counts
        });
    }
    paths.retain(|path| {
        view.own.join(path).symlink_metadata().is_ok()
            && view.root.join(path).symlink_metadata().is_ok()
    });
    for path in paths {
        let in_project = if is_just_compared {
            Fingerprint::below(&view.top, &path)
        } else {
            Fingerprint::default()
        };
        view.note_copied(&path, class, in_project);
    }
}

/// One search of one folder for the paths that the stage has touched and the record lacks.
struct Search<'a> {
    view: &'a ViewFiles,
    record: &'a Record,
    class: Class,
    takes_bulks: bool,
    touched: Vec<(PathBuf, FolderAs)>,
    replaced_folders: Vec<PathBuf>,
}

impl Search<'_> {
    /// `is_whole` says that the view's own files have all that the view has in the folder above.
    fn visit(&mut self, path: &Path, is_whole: bool) {
        let entry = self.record.entries.get(path);
        let is_known = entry.is_some_and(|entry| !entry.staged.is_folder());
        let is_over_limit = !self.takes_bulks && self.touched.len() > MAX_LISTED_BY_FILE;
        if is_known || is_over_limit || is_package_cache(path) || disk::is_temporary(path) {
            return;
        }
        let in_project = FileStamp::at(&self.view.top.join(path));
        match FileStamp::at(&self.view.own.join(path)) {
            Some(own) if own.kind.is_dir() => self.visit_folder(path, is_whole, in_project),
            Some(own) if own.kind.is_file() || own.kind.is_symlink() => {
                if !self.view.is_untouched(path, &own) {
                    self.add(path, in_project.is_some_and(|found| found.kind.is_dir()));
                }
            }
            // It is gone, or an overlay has marked it as deleted.
            _ => {
                let was_given = self.view.is_overlay() || self.view.given(path).is_some();
                if self.class == Class::Dependencies
                    && was_given
                    && let Some(found) = in_project
                {
                    self.add(path, found.kind.is_dir());
                }
            }
        }
    }

    fn visit_folder(&mut self, path: &Path, is_whole: bool, in_project: Option<FileStamp>) {
        let has_twin = in_project.is_some_and(|found| found.kind.is_dir());
        let is_new = !has_twin && self.view.given(path).is_none();
        let is_replaced = self.view.is_overlay() && disk::is_opaque(&self.view.own.join(path));
        let is_whole = is_whole || is_replaced;
        let can_be_bulk = self.takes_bulks
            && !self
                .record
                .entries_below(path)
                .any(|(_, entry)| entry.holds_work());
        if is_new {
            self.add(path, can_be_bulk);
            if can_be_bulk {
                return;
            }
        }
        let mut names = names_in(&self.view.own.join(path));
        if is_whole && has_twin {
            names.extend(names_in(&self.view.top.join(path)));
        }
        let (touched, replaced) = (self.touched.len(), self.replaced_folders.len());
        for name in names {
            self.visit(&path.join(name), is_whole);
        }
        if is_whole && can_be_bulk && is_package(path) && self.touched.len() > touched {
            self.touched.truncate(touched);
            self.replaced_folders.truncate(replaced);
            self.add(path, true);
        } else if is_replaced && has_twin && self.class == Class::Dependencies {
            self.replaced_folders.push(path.into());
        }
    }

    fn add(&mut self, path: &Path, as_bulk: bool) {
        self.touched.push((
            path.into(),
            if as_bulk {
                FolderAs::Bulk
            } else {
                FolderAs::Entry
            },
        ));
    }
}

fn names_in(folder: &Path) -> BTreeSet<OsString> {
    let entries = entries_in(folder);
    entries.map(|entry| entry.file_name()).collect()
}
