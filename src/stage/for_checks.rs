//! Fills the stage in which another stage's checks run.
//!
//! It holds the project with exactly the given files. From one run to the next it keeps only its own
//! build output and caches, so that it builds no more than has changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::error::StageError;
use super::open::OpenStage;
use super::staged_path::StagedPath;
use super::state::Stage;
use crate::conversation::Base;
use crate::files::{FolderAs, Node};
use crate::store::BlobStore;
use crate::tree::{Role, show_relative};

impl OpenStage {
    /// Takes back all that an earlier run has had or left, and puts in these files, whose paths start
    /// at the project. They come from the stage `owner`. Returns a file of the user's build that is withheld.
    pub fn hold_only(
        &self,
        files: BTreeMap<PathBuf, Node>,
        owner: &Stage,
        blobs: &BlobStore,
    ) -> Result<Option<String>, StageError> {
        self.look()?;
        let mut wanted = self.stage().back_to_project();
        for (path, file) in &files {
            let (role, folder, file) = owner.what_is_at(path, file.clone())?;
            let staged = self.stage().over_project(path, role, folder, Some(file));
            wanted.extend(staged.map(|staged| (path.clone(), staged)));
        }
        let paths = wanted.iter().map(|(path, staged)| (path.as_path(), staged));
        self.stage().set_staged_paths(paths, blobs)?;
        self.stage().catch_up_view()?;
        self.merge()?;
        self.stage().fail_if_view_lacks_any()?;
        self.begin_write()?;
        self.remove_compiled_python()?;
        self.withhold_users_builds(files.keys())
    }
}

impl Stage {
    /// The project's version of each path that differs from it. A merge follows no installed package,
    /// so those are always looked at.
    fn back_to_project(&self) -> BTreeMap<PathBuf, StagedPath> {
        let paths: Vec<_> = {
            let book = &self.state().book;
            let entries = book.record.entries.iter();
            entries
                .filter(|(path, entry)| {
                    entry.base != entry.staged
                        || entry.holds_work()
                        || entry.role.folder(path).is_some()
                })
                .map(|(path, entry)| {
                    (
                        book.extent().seen_from_project(path),
                        entry.role,
                        entry.folder_as(),
                    )
                })
                .collect()
        };
        let mut wanted = BTreeMap::new();
        for (path, role, folder) in paths {
            wanted.extend(
                self.over_project(&path, role, folder, None)
                    .map(|staged| (path, staged)),
            );
        }
        wanted
    }

    /// A path that stands on the project's present version. With no `file`, it holds that too.
    fn over_project(
        &self,
        path: &Path,
        role: Role,
        folder: FolderAs,
        file: Option<Node>,
    ) -> Option<StagedPath> {
        let extent = self.state().book.extent().clone();
        let users = Node::read_any(&extent.top, &extent.seen_from_top(path)?, folder).ok()?;
        Some(StagedPath {
            file: file.unwrap_or_else(|| users.clone()),
            base: Base {
                role,
                ..Base::at(users.state())
            },
            base_content: Some(users),
        })
    }

    /// Adds to a file of this stage what its record says of it. A package that was installed in a
    /// copy names that copy, so its pinned version takes its place.
    fn what_is_at(&self, path: &Path, file: Node) -> Result<(Role, FolderAs, Node), StageError> {
        let book = &mut self.state().book;
        let Some(path) = book.extent().seen_from_top(path) else {
            return Ok((Role::Source, FolderAs::Entry, file));
        };
        book.pin_bulk_of_copy(&path)?;
        let Some(entry) = book.record.entries.get(&path) else {
            return Ok((Role::Source, FolderAs::Entry, file));
        };
        let pinned = book
            .staged(&path, entry)
            .filter(|_| entry.is_bulk() && entry.staged == file.state());
        Ok((entry.role, entry.folder_as(), pinned.unwrap_or(file)))
    }

    /// A check would otherwise be about other bytes than its report says.
    fn fail_if_view_lacks_any(&self) -> Result<(), StageError> {
        let entries = &self.state().book.record.entries;
        match entries.iter().find(|(_, entry)| entry.is_ahead_of_view) {
            Some((path, _)) => Err(StageError::NotWritten(show_relative(path))),
            None => Ok(()),
        }
    }
}
