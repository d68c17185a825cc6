//! Defines all that a review shows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::choices::Choices;
use super::file::{ByDefault, StagedFile, file_change};
use super::packages::Ecosystem;
use super::rows::{Row, Rows};
use crate::conversation::{Caution, StageId};
use crate::effect::{ChangeSet, FileChange, FileDiff};
use crate::stage::book::{Book, CONTENT_IS_GONE};
use crate::stage::commits;
use crate::stage::error::StageError;
use crate::stage::folder::StageFolder;
use crate::stage::record::ViewKind;
use crate::text::count;
use crate::text::diff::Counts;
use crate::tree::show_relative;
use crate::workspace::{HookFiles, Workspace};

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
    /// What the user has chosen in earlier reviews.
    pub choices: Choices,
    /// Each of these names a job that is running in the stage, with its addresses.
    pub jobs: Vec<String>,
    /// While [`crate::stage::Stage::stamp`] is this, all the files here are as they were.
    pub stamp: u64,
    pub has_unreadable_paths: bool,
    pub is_copy: bool,
    pub is_in_repository: bool,
    pub(in crate::stage) is_shown: Arc<AtomicBool>,
}

impl StagedChanges {
    /// Reads a stage that may be in use elsewhere.
    pub fn stored(folder: &StageFolder, project: Arc<Workspace>) -> Result<Self, StageError> {
        Ok(Self::new(&Book::load(folder, project)?))
    }

    pub(in crate::stage) fn new(book: &Book) -> Self {
        let record = &book.record;
        let stamp = book.stamp();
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
        if let Some(hooks) = book.workspace.repository().map(HookFiles::of) {
            for file in files
                .iter_mut()
                .filter(|file| file.change.is_run_by(&hooks))
            {
                file.cautions.push(Caution::RunByHook);
            }
        }
        let has_unreadable_paths = !problems.is_empty();
        let mut left_behind = Vec::from_iter(commits::note(&record.own_refs));
        for (path, why) in problems {
            let path = show_relative(&book.extent().seen_from_project(path));
            left_behind.push(format!("{path} stays in the stage, because {why}."));
        }
        let since_review = record.has_earlier_review.then(|| since_review(book));
        let revised = since_review.iter().flat_map(ChangeSet::files);
        let moves =
            Vec::from_iter(revised.filter_map(|file| {
                Some((file.renamed_from.as_ref()?.shown(), file.location.shown()))
            }));
        let mut choices = Choices::load(&book.folder);
        choices.follow(&files, &moves);
        Self {
            stage: book.folder.id(),
            files,
            folders: implied_folders
                .iter()
                .filter_map(|folder| file_change(folder, book))
                .collect(),
            since_review: since_review.map(|changes| changes.diffs()),
            notes: book
                .note_on_branch()
                .into_iter()
                .chain(left_behind.clone())
                .collect(),
            choices,
            jobs: Vec::new(),
            stamp,
            left_behind,
            has_unreadable_paths,
            is_copy: record
                .view
                .as_ref()
                .is_some_and(|view| view.kind != ViewKind::Overlay),
            is_in_repository: book.workspace.repository().is_some(),
            is_shown: Arc::default(),
        }
    }

    /// Stores the choices as they hold now, before a turn changes the files that they are about.
    pub(in crate::stage) fn settle_choices(book: &Book) -> std::io::Result<()> {
        if !Choices::load(&book.folder).has_any() {
            return Ok(());
        }
        let Self {
            files, mut choices, ..
        } = Self::new(book);
        choices.set_aside_all_but(&files);
        choices.store(&book.folder)
    }

    /// Whether any part of each row is taken.
    pub fn are_taken(&self, choices: &Choices) -> Vec<bool> {
        let by_itself = |file: &StagedFile| {
            let by_default = file.cautions.is_empty() && file.by_default == ByDefault::Taken;
            let has_hunk = || {
                choices
                    .taken_hunks(file)
                    .is_none_or(|hunks| hunks.contains(&true))
            };
            choices.is_taken(file).unwrap_or(by_default) && has_hunk()
        };
        let mut are_taken: Vec<bool> = self.files.iter().map(by_itself).collect();
        for (index, file) in self.files.iter().enumerate() {
            if let ByDefault::WithManifest {
                ecosystem,
                has_edit,
            } = file.by_default
                && choices.is_taken(file).is_none()
            {
                let is_wanted = self
                    .is_manifest_taken(ecosystem, &are_taken)
                    .unwrap_or(has_edit);
                are_taken[index] = is_wanted && file.cautions.is_empty();
            }
        }
        are_taken
    }

    /// Whether any changed manifest of this ecosystem is taken. Returns `None` if none has changed.
    fn is_manifest_taken(&self, ecosystem: Ecosystem, are_taken: &[bool]) -> Option<bool> {
        let rows = self.files.iter().zip(are_taken);
        let manifests = rows.filter(|(file, _)| ecosystem.has_manifest_at(&file.shown.path));
        manifests
            .map(|(_, is_taken)| *is_taken)
            .reduce(|a, b| a || b)
    }

    /// The files of which the user has left out all or a part.
    pub fn left_by_user(&self) -> impl Iterator<Item = &StagedFile> {
        let choices = &self.choices;
        self.files.iter().filter(|file| {
            choices.is_taken(file) == Some(false) || choices.taken_hunks(file).is_some()
        })
    }

    /// Whether an open review of `other` would have to show something else for this. A save that
    /// merges is no reason, since an apply merges it too.
    pub fn has_news_for(&self, other: &Self) -> bool {
        fn facts(file: &StagedFile) -> impl PartialEq {
            let users = file
                .conflict
                .as_ref()
                .map(|conflict| &conflict.against_users.before);
            (&file.shown.path, &file.version, users)
        }
        self.jobs != other.jobs
            || !self
                .files
                .iter()
                .map(facts)
                .eq(other.files.iter().map(facts))
    }

    /// A file that is as it was in an earlier review still has the errors that were found then.
    pub fn keep_errors_of(&mut self, earlier: &Self) {
        for old in earlier.files.iter().filter(|old| !old.errors.is_empty()) {
            let is_same = |file: &&mut StagedFile| {
                file.shown.path == old.shown.path && file.version == old.version
            };
            if let Some(file) = self.files.iter_mut().find(is_same) {
                file.errors.clone_from(&old.errors);
            }
        }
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

fn since_review(book: &Book) -> ChangeSet {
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
    ChangeSet::new(changes)
}
