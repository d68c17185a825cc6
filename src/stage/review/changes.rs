//! Defines all that a review shows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::file::{ByDefault, StagedFile, file_change};
use super::rows::{Row, Rows};
use crate::conversation::StageId;
use crate::effect::{ChangeSet, FileChange, FileDiff};
use crate::stage::book::{Book, CONTENT_IS_GONE};
use crate::stage::commits;
use crate::stage::error::StageError;
use crate::stage::folder::StageFolder;
use crate::stage::record::ViewKind;
use crate::text::count;
use crate::text::diff::Counts;
use crate::tree::show_relative;
use crate::workspace::Workspace;

/// All that a review shows. An apply takes its contents from here, so it lands what was shown.
#[derive(Debug, Default)]
pub struct StagedChanges {
    pub stage: StageId,
    /// These are in the order of their paths.
    pub files: Vec<StagedFile>,
    /// These folders come and go with the files in them.
    pub folders: Vec<FileChange>,
    /// What differs from the earlier review, if there was one.
    pub since_review: Option<Vec<FileDiff>>,
    /// Each of these is a sentence that the user should read before they approve.
    pub notes: Vec<String>,
    /// Each of these is a sentence on something that the stage holds and no apply takes.
    pub left_behind: Vec<String>,
    pub has_unreadable_paths: bool,
    pub is_copy: bool,
    pub(in crate::stage) is_shown: Arc<AtomicBool>,
}

impl StagedChanges {
    /// Reads a stage that may be in use elsewhere.
    pub fn stored(folder: &StageFolder, project: Arc<Workspace>) -> Result<Self, StageError> {
        Ok(Self::new(&Book::load(folder, project)?))
    }

    pub(in crate::stage) fn new(book: &Book) -> Self {
        let record = &book.record;
        let Rows {
            rows,
            implied_folders,
            mut problems,
        } = Rows::of(book);
        let mut files = Vec::new();
        for (row, file) in rows
            .iter()
            .zip(crate::in_parallel(&rows, |row| StagedFile::of(row, book)))
        {
            match (file, row) {
                (Some(file), _) => files.push(file),
                (None, Row::Path(change) | Row::Rename { to: change, .. }) => {
                    problems.push((change.path, CONTENT_IS_GONE.into()))
                }
                (None, Row::Folder(folder, _)) => problems.push((folder, CONTENT_IS_GONE.into())),
            }
        }
        files.sort_by(|a, b| a.shown.path.cmp(&b.shown.path));
        let has_unreadable_paths = !problems.is_empty();
        let mut left_behind = Vec::from_iter(commits::note(&record.own_refs));
        for (path, why) in problems {
            let path = show_relative(&book.extent().seen_from_project(path));
            left_behind.push(format!("{path} stays in the stage, because {why}."));
        }
        Self {
            stage: book.folder.id(),
            files,
            folders: implied_folders
                .iter()
                .filter_map(|folder| file_change(folder, book))
                .collect(),
            since_review: record.has_earlier_review.then(|| since_review(book)),
            notes: left_behind.clone(),
            left_behind,
            has_unreadable_paths,
            is_copy: record
                .view
                .as_ref()
                .is_some_and(|view| view.kind != ViewKind::Overlay),
            is_shown: Arc::default(),
        }
    }

    /// Whether each row is taken, given the user's choice for some of them.
    pub fn taken_with(&self, choice: impl Fn(usize) -> Option<bool>) -> Vec<bool> {
        let by_itself = |(index, file): (usize, &StagedFile)| {
            choice(index).unwrap_or(file.cautions.is_empty() && file.by_default == ByDefault::Taken)
        };
        let mut are_taken: Vec<bool> = self.files.iter().enumerate().map(by_itself).collect();
        for (index, file) in self.files.iter().enumerate() {
            if let (ByDefault::WithManifest(ecosystem), None) = (&file.by_default, choice(index)) {
                let mut rows = self.files.iter().zip(&are_taken);
                let has_manifest = rows.any(|(other, is_taken)| {
                    *is_taken && ecosystem.has_manifest_at(&other.shown.path)
                });
                are_taken[index] = has_manifest && file.cautions.is_empty();
            }
        }
        are_taken
    }

    /// Lets the review after the next turn show only what has changed since this one.
    pub fn note_shown(&self) {
        self.is_shown.store(true, Ordering::Relaxed);
    }

    pub fn counts(&self) -> Counts {
        self.files.iter().map(StagedFile::counts).sum()
    }

    /// A few words, such as "3 files, +40 -2".
    pub fn summary(&self) -> String {
        format!("{}, {}", count(self.files.len(), "file"), self.counts())
    }
}

fn since_review(book: &Book) -> Vec<FileDiff> {
    let mut changes = Vec::new();
    for (path, entry) in &book.record.entries {
        let earlier = entry.reviewed.as_ref().unwrap_or(&entry.base);
        let is_listed =
            entry.role.folder(path).is_none() && (entry.is_change() || entry.reviewed.is_some());
        if !is_listed
            || *earlier == entry.staged
            || (entry.is_about_folder() && earlier.digest().is_none())
        {
            continue;
        }
        if let (Some(location), Some(earlier), Some(staged)) = (
            book.workspace
                .locate_entry(&book.extent().seen_from_project(path)),
            book.pins.node(earlier),
            book.staged(path, entry),
        ) {
            changes.push(FileChange::new(location, earlier, staged));
        }
    }
    ChangeSet::new(changes).diffs()
}
