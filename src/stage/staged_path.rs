//! Lets the history read and set what a stage holds at single paths, which start at the project.
//!
//! Setting them is one write of the record, so it is whole or not at all, and it is safe on disk
//! before the project changes. The view follows afterwards, or when it is next opened.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::book::{Book, CONTENT_IS_GONE};
use super::error::StageError;
use super::record::{Entry, is_scaffold};
use super::state::Stage;
use crate::conversation::Base;
use crate::files::{FolderAs, Node};
use crate::store::BlobStore;
use crate::tree::FileState;

/// All that a stage holds at one path, with the user's version merged in where that can be.
#[derive(Clone, Debug)]
pub struct StagedPath {
    pub file: Node,
    pub base: Base,
    /// This is `None` if the base's content is not at hand.
    pub base_content: Option<Node>,
}

impl Stage {
    /// An error is a few words on why that path cannot be read.
    pub fn staged_paths_at(
        &self,
        paths: &[(PathBuf, FolderAs)],
    ) -> Vec<Result<StagedPath, String>> {
        let book = &mut self.state().book;
        let paths = Vec::from_iter(paths.iter().map(|(path, folder)| {
            let path = book
                .extent()
                .seen_from_top(path)
                .ok_or("it is not in the project")?;
            book.pin_bulk_of_copy(&path)
                .map_err(|error| error.to_string())?;
            Ok::<_, String>((path, *folder))
        }));
        crate::in_parallel(&paths, |path| {
            let (path, folder) = path.as_ref()?;
            staged_path(book, path, *folder)
        })
    }

    /// Every staged change, or why it cannot be read.
    pub fn staged_paths(&self) -> Vec<(PathBuf, Result<StagedPath, String>)> {
        let paths: Vec<_> = {
            let book = &self.state().book;
            let with_work = book
                .record
                .entries_with_work()
                .filter(|(_, entry)| !is_scaffold(entry));
            with_work
                .map(|(path, _)| (book.extent().seen_from_project(path), FolderAs::Entry))
                .collect()
        };
        let staged = self.staged_paths_at(&paths);
        paths
            .into_iter()
            .map(|(path, _)| path)
            .zip(staged)
            .collect()
    }

    /// What each changed path holds.
    pub fn staged_states(&self) -> BTreeMap<PathBuf, FileState> {
        self.state().book.staged_states()
    }

    /// Whether a program may be writing to the view.
    pub fn is_in_use(&self) -> bool {
        let state = self.state();
        state.view.is_some()
            && (state.book.record.may_have_unseen_changes || self.folder().is_visited())
    }

    /// Stores these paths as one step. [`Self::catch_up_view`] has to wait until the project holds
    /// the new bases, because an overlay cannot hide a file that the project has yet to get back.
    pub fn set_staged_paths<'a>(
        &self,
        paths: impl Iterator<Item = (&'a Path, &'a StagedPath)>,
        blobs: &BlobStore,
    ) -> Result<(), StageError> {
        self.change(|book, _| {
            book.note_branch_if_empty();
            for (path, staged) in paths {
                if let Some(path) = book.extent().seen_from_top(path) {
                    set_staged_path(book, &path, staged, blobs)?;
                }
            }
            Ok(())
        })
    }

    pub fn catch_up_view(&self) -> Result<(), StageError> {
        self.change(|book, view| view.as_mut().map_or(Ok(()), |view| view.catch_up(book)))
    }
}

fn staged_path(book: &Book, path: &Path, folder: FolderAs) -> Result<StagedPath, String> {
    let Some(entry) = book
        .record
        .entries
        .get(path)
        .filter(|entry| entry.holds_work())
        .cloned()
    else {
        let users = Node::read_any(&book.extent().top, path, folder)?;
        let role = book.record.entries.get(path).map(|entry| entry.role);
        return Ok(StagedPath {
            base: Base {
                role: role.unwrap_or_default(),
                ..Base::at(users.state())
            },
            base_content: Some(users.clone()),
            file: users,
        });
    };
    if let Some(problem) = entry.problem {
        return Err(problem);
    }
    let file = book.staged(path, &entry).ok_or(CONTENT_IS_GONE)?;
    if let Ok(users) = book.users_version(path, &entry)
        && let Some(merged) = book.merge(&entry, &file, &users)
    {
        return Ok(StagedPath {
            file: merged,
            base: Base {
                version: users.state(),
                ..entry.as_base()
            },
            base_content: Some(users),
        });
    }
    Ok(StagedPath {
        file,
        base: entry.as_base(),
        base_content: book.pins.node(&entry.base),
    })
}

fn set_staged_path(
    book: &mut Book,
    path: &Path,
    staged: &StagedPath,
    blobs: &BlobStore,
) -> Result<(), StageError> {
    let file = staged.file.state();
    let earlier = book.record.entries.get(path).cloned();
    let in_view = earlier
        .as_ref()
        .filter(|entry| entry.staged == file && !entry.is_ahead_of_view);
    // A bulk is large, and is never merged.
    if let Some(base @ Node::File { .. }) = &staged.base_content {
        pin(book, base, blobs)?;
    }
    if in_view.is_none() {
        pin(book, &staged.file, blobs)?;
    }
    let on_same_base = earlier
        .as_ref()
        .filter(|entry| entry.base == staged.base.version);
    let entry = Entry {
        base: staged.base.version.clone(),
        staged: file,
        role: staged.base.role,
        cautions: staged.base.cautions.clone(),
        is_written: staged.base.is_written_by_tool,
        written_inside: staged.base.written_inside.clone(),
        is_ahead_of_view: in_view.is_none(),
        in_view: in_view.map(|entry| entry.in_view).unwrap_or_default(),
        reviewed: on_same_base.and_then(|entry| entry.reviewed.clone()),
        ..Entry::default()
    };
    book.record.entries.insert(path.into(), entry);
    book.is_unsaved = true;
    Ok(())
}

/// The history has most of these contents already, and a link is made sooner than a copy.
fn pin(book: &mut Book, node: &Node, blobs: &BlobStore) -> Result<(), StageError> {
    let pinned = match node
        .state()
        .digest()
        .and_then(|digest| blobs.file_of(digest))
    {
        Some(file) => book.pins.share(node, &file),
        None => book.pins.keep(node),
    };
    pinned.map(drop).map_err(StageError::at(book.pins.folder()))
}
