//! Keeps what was built from another version out of a check.
//!
//! A build that goes by times or hashes notices a changed source by itself. It does not notice that a
//! source is gone, and tests that only read a build notice nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::error::StageError;
use super::index::Index;
use super::open::OpenStage;
use super::scan::Scan;
use super::state::Stage;
use crate::disk;
use crate::files::{FileStamp, Node, entries_in, has_extension};
use crate::tree::{FileState, show_relative};
use crate::workspace::{CACHE_TAG, Class};

/// JavaScript's tests often load a build that no test command makes. These are its usual places.
const BUILD_FOLDERS: [&str; 4] = ["dist", "build", "out", "lib"];
const BUILT_EXTENSIONS: [&str; 3] = ["js", "mjs", "cjs"];
const SOURCE_EXTENSIONS: [&str; 8] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];

impl Stage {
    /// Drops the output of earlier runs if one had a file that `files` lacks. The stage has to be closed.
    pub fn drop_output_of_lost_files(
        &self,
        files: &BTreeMap<PathBuf, Node>,
    ) -> Result<(), StageError> {
        let book = &self.state().book;
        let extent = book.extent();
        let is_lost = |path: &Path| match files.get(&extent.seen_from_project(path)) {
            Some(file) => *file == Node::Absent,
            None => extent.top.join(path).symlink_metadata().is_err(),
        };
        let mut entries = book.record.entries.iter();
        if !entries.any(|(path, entry)| {
            entry.role.is_source()
                && matches!(entry.staged, FileState::File { .. })
                && is_lost(path)
        }) {
            return Ok(());
        }
        let (own, index_file) = (book.folder.files(), book.folder.index_file());
        let mut dropped = BTreeSet::new();
        for (path, found) in Scan::of_view(&extent.top, &own).0 {
            // A tool's own cache, such as cargo's `target` or `.gradle`, knows what it was made from.
            let is_hidden = path
                .iter()
                .any(|name| name.as_encoded_bytes().starts_with(b"."));
            if found.class == Class::Output
                && !is_hidden
                && !own.join(&path).join(CACHE_TAG).exists()
            {
                dropped.insert(path);
            }
        }
        // A copy then gets the user's own build again with its next merge.
        if let Some(mut index) = Index::load(&index_file).filter(|_| !dropped.is_empty()) {
            index
                .paths
                .retain(|path, _| !path.ancestors().any(|part| dropped.contains(part)));
            index.store(&index_file)?;
        }
        for path in dropped {
            disk::remove_tree_in_view(&own.join(&path)).map_err(StageError::at(own.join(&path)))?;
        }
        Ok(())
    }
}

impl OpenStage {
    /// Takes out of the view what the user has built from their version of these sources, which start
    /// at the project. Returns the first such file, as it is shown.
    pub(super) fn withhold_users_builds<'a>(
        &self,
        sources: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<Option<String>, StageError> {
        let state = self.stage().state();
        let (extent, root) = (state.book.extent(), &self.view().root);
        let is_ignored = |path: &Path| {
            state
                .view
                .as_ref()
                .is_some_and(|view| view.was_ignored(path))
        };
        let modified = |file: PathBuf| FileStamp::at(&file)?.modified;
        let remove_if_users = |path: &Path| {
            if !is_ignored(path) || modified(root.join(path)) != modified(extent.top.join(path)) {
                return Ok(());
            }
            disk::remove_tree_in_view(&root.join(path)).map_err(StageError::at(path))
        };
        let mut first = None;
        for source in sources.filter_map(|path| extent.seen_from_top(path)) {
            for (package, built) in places_of_build(&source) {
                if !is_ignored(&built) || !extent.top.join(&built).is_file() {
                    continue;
                }
                remove_if_users(&built)?;
                if !root.join(&built).exists() {
                    first.get_or_insert_with(|| show_relative(&extent.seen_from_project(&built)));
                }
                // TypeScript would not write a file again that its `.tsbuildinfo` lists as written.
                for folder in BUILD_FOLDERS
                    .map(|name| package.join(name))
                    .into_iter()
                    .chain([package.into()])
                {
                    let files = entries_in(&extent.top.join(&folder))
                        .map(|entry| folder.join(entry.file_name()));
                    for file in files.filter(|file| has_extension(file, &["tsbuildinfo"])) {
                        remove_if_users(&file)?;
                    }
                }
            }
        }
        Ok(first)
    }

    /// Python takes a compiled file for current if its source has the same size and second.
    pub(super) fn remove_compiled_python(&self) -> Result<(), StageError> {
        let state = self.stage().state();
        let sources = state
            .book
            .record
            .entries
            .keys()
            .filter(|path| has_extension(path, &["py"]));
        for compiled in
            sources.map(|path| self.view().root.join(path).with_file_name("__pycache__"))
        {
            if compiled.is_dir() {
                disk::remove_tree_in_view(&compiled).map_err(StageError::at(&compiled))?;
            }
        }
        Ok(())
    }
}

/// `web/src/a.ts` may become `web/dist/a.js` or `web/dist/src/a.js`. Each place comes with its package.
fn places_of_build(source: &Path) -> Vec<(&Path, PathBuf)> {
    let mut places = Vec::new();
    if !has_extension(source, &SOURCE_EXTENSIONS) {
        return places;
    }
    for package in source.ancestors().skip(1) {
        let inside = source.strip_prefix(package).unwrap_or(source);
        for inside in [inside, inside.strip_prefix("src").unwrap_or(inside)] {
            for folder in BUILD_FOLDERS {
                let built = package.join(folder).join(inside);
                places.extend(
                    BUILT_EXTENSIONS.map(|extension| (package, built.with_extension(extension))),
                );
            }
        }
    }
    places
}
