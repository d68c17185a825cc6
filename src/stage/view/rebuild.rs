//! Carries over to a new view what only the old one has: commits, installs, and the writes of a
//! command that a kill cut short.
//!
//! A view is made again when it is from format 1, when the project or the stage has moved, or when the
//! machine no longer allows its kind.

use std::path::{Path, PathBuf};

use super::files::ViewFiles;
use crate::disk;
use crate::files::{FileStamp, FolderAs, Node, Respelling, is_package_cache, visit_below};
use crate::stage::book::Book;
use crate::stage::error::StageError;
use crate::stage::record::{Entry, StoredView, ViewKind};
use crate::stage::scan::Scan;
use crate::stage::snapshot::is_about_one_path;
use crate::tree::Role;
use crate::workspace::Class;

const ABOUT: &str = "view.json";

/// The own files of an earlier view. They stay on disk until a new one is whole.
pub struct OldView {
    stored: StoredView,
    files: PathBuf,
}

/// One file or link of an old view.
struct OldFile {
    /// The way to it from the top of its own view, and from the top of the new one.
    then: PathBuf,
    now: PathBuf,
    stamp: FileStamp,
    is_source: bool,
}

impl OldView {
    /// Clears the way for a new view. Returns the old one, which an earlier attempt may have set aside.
    pub fn set_aside(book: &mut Book) -> Result<Option<Self>, StageError> {
        let aside = book.folder.old_view();
        if let Some(stored) = book
            .record
            .view
            .clone()
            .filter(|_| book.folder.files().is_dir())
        {
            let old = Self {
                stored,
                files: book.folder.files(),
            };
            old.record_last_writes(book)?;
            for path in Vec::from_iter(book.record.entries.keys().cloned()) {
                book.pin_bulk(&path)?;
            }
            book.save()?;
            let moved = disk::remove_tree(&aside)
                .and_then(|()| disk::store_record(&aside.join(ABOUT), &old.stored))
                .and_then(|()| disk::move_unsynced(&old.files, &aside.join("files")));
            moved.map_err(StageError::at(&aside))?;
        }
        book.is_unsaved |= book.record.view.take().is_some();
        book.save()?;
        book.folder.remove_view()?;
        let about = disk::load(&aside.join(ABOUT)).ok();
        let stored = about.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(stored.map(|stored| Self {
            stored,
            files: aside.join("files"),
        }))
    }

    /// Copies what the record does not follow, where that is newer than the project's.
    pub fn carry_over(&self, book: &mut Book, view: &ViewFiles) -> Result<(), StageError> {
        let respelling = match (&self.stored.kind, &view.container) {
            (ViewKind::CopyAt(old), Some(_)) => Respelling::new(old, &self.top_then(book)),
            (ViewKind::CopyAt(old), None) => Respelling::new(old, &view.root),
            _ => view.for_view.clone(),
        };
        for file in self.own_files(book) {
            // The new view has its own settings for git.
            let is_setting =
                file.now.ends_with(".git/config") || file.now.ends_with("objects/info/alternates");
            let is_newer = FileStamp::at(&view.top.join(&file.now))
                .is_none_or(|users| file.stamp.modified > users.modified);
            if file.is_source
                || is_setting
                || !is_newer
                || book.record.entries.contains_key(&file.now)
            {
                continue;
            }
            let to = view.root.join(&file.now);
            match disk::copy_over(&self.files.join(file.then), &to, &respelling) {
                Err(error) if !is_about_one_path(&error) => return Err(StageError::Io(to, error)),
                _ => book.record.may_have_unseen_changes = true,
            }
        }
        Ok(())
    }

    pub fn remove(self, book: &Book) {
        // What is left goes with the stage.
        let _ = book.folder.throw_away(&book.folder.old_view());
    }

    /// Takes into the record the sources that were written after it was last stored.
    fn record_last_writes(&self, book: &mut Book) -> Result<(), StageError> {
        let recorded_at = book.folder.stored_at();
        let respelling = book.respelling_for_project();
        for file in self.own_files(book) {
            let is_unseen =
                book.record.may_have_unseen_changes && file.stamp.modified > recorded_at;
            if !file.is_source || !is_unseen {
                continue;
            }
            let Ok(written) =
                Node::read_respelled(&self.files, &file.then, FolderAs::Entry, &respelling)
            else {
                continue;
            };
            let mut entry = match book.record.entries.get(&file.now) {
                Some(entry) => entry.clone(),
                None => Entry::unchanged(
                    book.pin(&self.base_of(&file.now, &written, book))?,
                    Role::Source,
                ),
            };
            entry.staged = book.pin(&written)?;
            book.record.entries.insert(file.now, entry);
            book.is_unsaved = true;
        }
        Ok(())
    }

    /// If the user has saved the file too, it counts as made by both, which is a conflict.
    fn base_of(&self, path: &Path, written: &Node, book: &Book) -> Node {
        let top = &book.extent().top;
        let is_old = FileStamp::at(&top.join(path))
            .is_some_and(|users| users.changed <= Some(self.stored.merged_at));
        let users = Node::read_any(top, path, FolderAs::Entry).ok();
        users
            .filter(|users| is_old || users == written)
            .unwrap_or(Node::Absent)
    }

    /// The real folder that the old view stood for.
    fn top_then(&self, book: &Book) -> PathBuf {
        let mut above = book.workspace.root().ancestors();
        above
            .nth(self.stored.package.iter().count())
            .unwrap_or(book.workspace.root())
            .into()
    }

    fn own_files(&self, book: &Book) -> Vec<OldFile> {
        let scan = Scan::of_view(&self.top_then(book), &self.files);
        let mut files = Vec::new();
        visit_below(&self.files, &mut |file, found| {
            if (found.is_file() || found.is_symlink())
                && let Ok(then) = file.strip_prefix(&self.files)
                && let Some(now) = book.extent().follow(then, &self.stored.package)
            {
                let is_source = scan.class_of(then) == Some(Class::Source);
                files.push(OldFile {
                    then: then.into(),
                    now,
                    stamp: FileStamp::of(found),
                    is_source,
                });
            }
            !is_package_cache(file)
        });
        files
    }
}
