//! Defines one row of a review, with its contents.

use std::path::{Path, PathBuf};

use super::conflict::Conflict;
use super::generated::is_generated;
use super::packages::{self, Ecosystem};
use super::rows::{ReviewedPath, Row};
use crate::effect::{Caution, FileChange, FileDiff};
use crate::files::Node;
use crate::stage::book::Book;
use crate::text::diff::Counts;
use crate::text::first_and_more;
use crate::tree::{Digest, FileState, Hasher, Role, show_relative};
use crate::workspace::Workspace;

/// One row of a review: a file, a link, a folder, or all that has changed in a dependency folder.
#[derive(Debug)]
pub struct StagedFile {
    /// This goes from the project's present version, or on a conflict from the base.
    pub change: FileChange,
    /// If the row is a whole folder's, an apply makes these changes, and not that one.
    pub parts: Vec<FileChange>,
    pub shown: FileDiff,
    pub by_default: ByDefault,
    pub cautions: Vec<Caution>,
    /// The errors that a language server says the change introduces.
    pub errors: Vec<String>,
    pub conflict: Option<Conflict>,
    /// This is another as soon as the staged content is.
    pub version: Digest,
    pub is_generated: bool,
}

/// Whether a row without a caution is taken, unless the user says otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ByDefault {
    Taken,
    /// Git ignores it, and only a command has changed it.
    Left,
    /// It is a dependency folder, which comes with a manifest or a lock file of its ecosystem.
    WithManifest {
        ecosystem: Ecosystem,
        /// A file tool has written in it, so it also comes if no manifest has changed.
        has_edit: bool,
    },
}

impl StagedFile {
    /// Returns `None` if a content is no longer kept.
    pub(super) fn of(row: &Row<'_>, book: &Book) -> Option<Self> {
        match row {
            Row::Path(only) => Some(Self::of_paths(file_change(only, book)?, &[only])),
            Row::Rename { from, to } => {
                let (source, mut change) = (file_change(from, book)?, file_change(to, book)?);
                change.renamed_from = Some(source.location);
                change.before = source.before;
                Some(Self::of_paths(change, &[to, from]))
            }
            Row::Folder(folder, parts) => Self::of_folder(folder, parts, book),
        }
    }

    fn of_paths(change: FileChange, paths: &[&ReviewedPath<'_>]) -> Self {
        let mut shown = change.as_shown();
        let mut cautions = change.all_cautions();
        // A command may well change the lock file at the top of a repository. A file tool's write
        // there has stored this caution itself.
        cautions.retain(|caution| *caution != Caution::Outside);
        if paths[0].entry.is_written
            && matches!(change.after, Node::File { .. })
            && let Some(diff) = &shown.diff
        {
            cautions.extend(Caution::about_content(diff));
        }
        add_stored_cautions(&mut cautions, paths.iter().copied());
        let is_source = paths.iter().any(|path| path.entry.role.is_source());
        if !is_source {
            shown.label = [shown.label.as_str(), "ignored by git"]
                .join(", ")
                .trim_start_matches(", ")
                .into();
        }
        Self {
            is_generated: is_generated(&shown),
            by_default: if is_source {
                ByDefault::Taken
            } else {
                ByDefault::Left
            },
            conflict: paths[0]
                .users_side()
                .map(|users| Conflict::of_file(&change, users.clone())),
            version: version_of(paths.iter().copied()),
            change,
            parts: Vec::new(),
            shown,
            cautions,
            errors: Vec::new(),
        }
    }

    fn of_folder(folder: &Path, paths: &[ReviewedPath<'_>], book: &Book) -> Option<Self> {
        let location = book
            .workspace
            .locate_entry(&book.extent().seen_from_project(folder))?;
        let parts: Vec<FileChange> = paths
            .iter()
            .map(|path| file_change(path, book))
            .collect::<Option<_>>()?;
        let is_dependency = matches!(paths.first()?.entry.role, Role::Dependency { .. });
        let (mut label, diff) = packages::describe(location.real(), &parts, is_dependency);
        let of_folder = book.record.entries.get(folder);
        let is_made_by_stage = of_folder.is_some_and(|entry| entry.base == FileState::Absent);
        // What the stage has added would be a broken install by itself.
        let is_only_a_part =
            !location.real().exists() && paths[0].path != folder && !is_made_by_stage;
        if is_only_a_part {
            label += "; you have deleted the rest of the folder";
        }
        let mut edits = Vec::new();
        for ReviewedPath { path, entry, .. } in paths {
            for file in book.edits_in_package(path, entry) {
                edits.extend(file.strip_prefix(folder).map(show_relative));
            }
        }
        let has_edit = !edits.is_empty();
        if has_edit {
            label += &format!(
                "; edited: {}",
                first_and_more(edits.into_iter(), 3).join(", ")
            );
        }
        let mut cautions = Vec::new();
        add_stored_cautions(&mut cautions, paths.iter());
        let as_folder = Node::Folder { mode: None };
        let before = if location.real().exists() {
            as_folder.clone()
        } else {
            Node::Absent
        };
        let change = FileChange::new(location, before, as_folder).with_diff(diff);
        Some(Self {
            shown: FileDiff {
                label,
                ..change.as_shown()
            },
            by_default: if is_dependency && !is_only_a_part {
                ByDefault::WithManifest {
                    ecosystem: Ecosystem::of_folder(folder),
                    has_edit,
                }
            } else {
                ByDefault::Left
            },
            conflict: paths
                .iter()
                .any(|path| path.is_conflict)
                .then(|| Conflict::of_folder(&change)),
            version: version_of(paths.iter()),
            change,
            parts,
            cautions,
            errors: Vec::new(),
            is_generated: false,
        })
    }

    /// Whether this makes or edits a plain file, for which another text could be staged.
    pub fn stays_a_file(&self) -> bool {
        matches!(
            (&self.change.before, &self.change.after),
            (Node::Absent | Node::File { .. }, Node::File { .. })
        )
    }

    pub fn is_conflict(&self) -> bool {
        self.conflict.is_some()
    }

    /// Whether there is no more to know of it than its two paths.
    pub fn is_only_moved(&self) -> bool {
        self.change.renamed_from.is_some()
            && self.change.before == self.change.after
            && self.cautions.is_empty()
    }

    pub fn is_whole_folder(&self) -> bool {
        !self.parts.is_empty()
    }

    /// The lines of a whole folder's diff are packages, and do not count.
    pub fn counts(&self) -> Counts {
        if self.is_whole_folder() {
            Counts::default()
        } else {
            self.shown.counts()
        }
    }

    /// Its cautions and its conflict, each in a few words.
    pub fn warnings(&self) -> Vec<String> {
        let conflict = self
            .conflict
            .as_ref()
            .map(|conflict| conflict.describe().to_owned());
        conflict
            .into_iter()
            .chain(self.cautions.iter().map(Caution::to_string))
            .collect()
    }

    /// Its path from the project's folder, and for a rename the old one before that.
    pub fn paths(&self, project: &Workspace) -> Vec<PathBuf> {
        let changes = self.change.by_path();
        changes
            .iter()
            .filter_map(|change| project.way_to(change.location.real()))
            .collect()
    }
}

pub fn file_change(path: &ReviewedPath<'_>, book: &Book) -> Option<FileChange> {
    let location = book
        .workspace
        .locate_entry(&book.extent().seen_from_project(path.path))?;
    let (before, after) = path.nodes(book)?;
    Some(FileChange::new(location, before, after))
}

fn version_of<'a>(paths: impl Iterator<Item = &'a ReviewedPath<'a>>) -> Digest {
    let mut hasher = Hasher::default();
    for path in paths {
        hasher.add(serde_json::to_vec(&path.entry.staged).unwrap_or_default());
    }
    hasher.finish()
}

fn add_stored_cautions<'a>(
    cautions: &mut Vec<Caution>,
    paths: impl Iterator<Item = &'a ReviewedPath<'a>>,
) {
    for caution in paths.flat_map(|path| &path.entry.cautions) {
        if !cautions.contains(caution) {
            cautions.push(caution.clone());
        }
    }
}
