//! Writes to a view the versions that only the record has so far.

use std::io;
use std::path::{Path, PathBuf};

use super::files::ViewFiles;
use super::observer::Observer;
use crate::disk;
use crate::files::{FileStamp, Fingerprint, FolderAs, Node, entries_in};
use crate::stage::book::Book;
use crate::stage::error::StageError;
use crate::stage::record::Entry;
use crate::tree::{FileState, Role};
use crate::workspace::Class;

impl ViewFiles {
    /// A path that cannot be written stays ahead of the view, and is tried again the next time.
    pub fn catch_up(&mut self, book: &mut Book) -> Result<(), StageError> {
        self.catch_up_unless(book, |_, _| false).map(drop)
    }

    /// Leaves out each path for which `is_off` holds at the last moment. Returns the paths that are
    /// still ahead.
    pub(super) fn catch_up_unless(
        &mut self,
        book: &mut Book,
        is_off: impl Fn(&Self, &Path) -> bool,
    ) -> Result<Vec<PathBuf>, StageError> {
        let ahead = book
            .record
            .entries
            .iter()
            .filter(|(_, entry)| entry.is_ahead_of_view);
        let ahead = ahead.map(|(path, entry)| (path.clone(), entry.clone()));
        // What goes has to go from the inside out, and what comes has to come from the outside in.
        let (going, coming): (Vec<_>, Vec<_>) =
            ahead.partition(|(_, entry)| entry.staged == FileState::Absent);
        let mut written = Vec::new();
        let mut still_ahead = Vec::new();
        for (path, mut entry) in going.into_iter().rev().chain(coming) {
            let folder = entry.folder_as();
            // Contents are compared, since a link to a file changes its fingerprint.
            let present = || self.read(&path, folder).ok().map(|node| node.state());
            let left = entry.left_in_view.take();
            if left.is_some() && left != present() {
                // The agent has worked on a version that the record was not made for. Without a base,
                // the path counts as made by both, which is a conflict.
                entry.base = FileState::Absent;
                book.record.may_have_unseen_changes = true;
                entry.is_ahead_of_view = false;
            } else if !is_off(self, &path) && self.write(book, &path, &entry).is_ok() {
                written.push((path.clone(), folder));
                // A merge follows a package that is no longer staged only once a look has dropped its entry.
                book.record.may_have_unseen_changes |=
                    entry.role.folder(&path).is_some() && !entry.holds_work();
                entry.is_ahead_of_view = false;
            } else {
                still_ahead.push(path.clone());
                entry.left_in_view = present();
            }
            entry.in_view = Fingerprint::default();
            book.is_unsaved |= book.record.entries.get(&path) != Some(&entry);
            book.record.entries.insert(path, entry);
        }
        if written.is_empty() {
            return Ok(still_ahead);
        }
        self.sync()?;
        // A write may have brought back a folder that the stage had deleted, or have had to leave one.
        let mut observer = Observer::new(book, self, None);
        for (path, folder) in written {
            for part in path.ancestors().filter(|part| *part != Path::new("")) {
                if observer.book.record.entries.contains_key(part)
                    && (part != path || folder == FolderAs::Entry)
                {
                    observer.observe(part, Role::Ignored, FolderAs::Entry)?;
                }
            }
            let is_left =
                |entry: &Entry| entry.base == FileState::Absent && entry.staged.is_folder();
            if observer.changed.contains_key(&path) {
                observer.update(&path, |entry| {
                    if is_left(entry) {
                        entry.role = Role::Ignored
                    }
                });
            }
        }
        Ok(still_ahead)
    }

    fn write(&self, book: &Book, path: &Path, entry: &Entry) -> io::Result<()> {
        let target = self.root.join(path);
        let node = book
            .pins
            .node(&entry.staged)
            .ok_or(io::ErrorKind::NotFound)?;
        if let Role::Dependency { depth: 1.. } = entry.role
            && let Some(folder) = entry.role.folder(path)
            && FileStamp::at(&self.root.join(folder)).is_none()
        {
            if entry.staged == entry.base {
                return Ok(());
            }
            self.bring_back(folder)?;
        }
        // The entry of a new package that is taken back no longer names a bulk.
        let mut inside = book.record.entries_below(path);
        let replaces_package = entry.role.folder(path).is_some()
            && !node.is_folder()
            && !inside.any(|(_, entry)| entry.holds_work());
        if (entry.is_bulk() || replaces_package) && target.parent().is_some_and(Path::is_dir) {
            disk::remove_tree_in_view(&target)?;
        } else if !node.is_folder() {
            self.remove_caches_in(&target);
        }
        let written = match node {
            Node::Bulk(bulk) => disk::replace_with(&target, |temporary| {
                disk::copy_tree(&bulk.path, temporary, &self.for_view)
            }),
            // A source keeps its text, or git in the view would see it as changed.
            Node::File { .. } if entry.role.is_source() => disk::put(&target, &node),
            _ => disk::put(&target, &node.respelled(&self.for_view)),
        };
        match written {
            // A folder stays for whatever else has been put into it.
            Err(error)
                if error.kind() == io::ErrorKind::DirectoryNotEmpty
                    && entry.staged == FileState::Absent =>
            {
                Ok(())
            }
            written => written,
        }
    }

    /// Copies the project's folder of packages to a view that has deleted it. If it came back with only
    /// the staged ones, all others would count as removed.
    fn bring_back(&self, folder: &Path) -> io::Result<()> {
        let users = self.top.join(folder);
        if !users.is_dir() {
            return Ok(());
        }
        disk::replace_with(&self.root.join(folder), |temporary| {
            disk::copy_tree(&users, temporary, &self.for_view)
        })
    }

    /// A cache must not keep alive a folder that the user has deleted.
    fn remove_caches_in(&self, folder: &Path) {
        if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return;
        }
        for entry in entries_in(folder) {
            if Class::whatever_the_rules(&entry.path(), false) == Some(Class::Cache) {
                let _ = disk::remove_tree_in_view(&entry.path());
            }
        }
    }
}
