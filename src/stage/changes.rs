//! Works out what a stage would change in the project as that is now.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::backing::Backing;
use super::error::StageError;
use super::folder::StageFolder;
use super::generated::is_generated;
use super::record::{Entry, RanCommand, Record};
use super::tree::Tree;
use crate::conversation::StageId;
use crate::effect::{Caution, ChangeSet, FileChange, FileDiff};
use crate::files::Node;
use crate::store::Pins;
use crate::text::count;
use crate::text::diff::Counts;
use crate::tree::{FileState, show_relative};
use crate::workspace::{Location, Workspace};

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
    /// The newest command is the last.
    pub(super) commands: Vec<RanCommand>,
    /// Each of these is a sentence that the user should read before they approve.
    pub notes: Vec<String>,
    /// Each of these is a sentence on a file that cannot be applied.
    pub left_behind: Vec<String>,
    pub is_copy: bool,
    pub(super) is_shown: Arc<AtomicBool>,
}

/// One row of a review.
#[derive(Debug)]
pub struct StagedFile {
    /// This goes from the project's present version, or on a conflict from the base.
    pub change: FileChange,
    pub shown: FileDiff,
    pub cautions: Vec<Caution>,
    /// The errors that a language server says the change introduces.
    pub errors: Vec<String>,
    pub is_conflict: bool,
    pub is_generated: bool,
}

impl StagedChanges {
    /// Reads a stage that need not be open. It shows the view as of its last sync.
    pub fn stored(folder: &StageFolder, project: &Workspace) -> Result<Self, StageError> {
        Ok(folder
            .load()?
            .map(|record| Self::new(&record, folder, project))
            .unwrap_or_default())
    }

    pub(super) fn new(record: &Record, folder: &StageFolder, project: &Workspace) -> Self {
        let reader = Reader {
            project,
            tree: Tree::new(project.root()),
            pins: folder.pins(),
        };
        let mut changes = Self {
            stage: folder.id(),
            commands: record.evidence.commands.clone(),
            notes: notes(record),
            is_copy: matches!(record.backing, Backing::Copy { .. }),
            since_review: record
                .has_earlier_review
                .then(|| reader.since_review(record)),
            ..Self::default()
        };
        for (path, entry) in &record.entries {
            changes
                .left_behind
                .extend(entry.problem.as_ref().map(|why| left_behind(path, why)));
        }
        let mut clean = Vec::new();
        for (path, entry) in record.changes() {
            match reader.change(path, entry) {
                Err(why) => changes.left_behind.push(left_behind(path, &why)),
                Ok(Merged::Clean(change)) if change.before == change.after => {}
                Ok(Merged::Clean(change) | Merged::Conflict(change))
                    if record.is_implied(path, entry) =>
                {
                    changes.folders.push(change)
                }
                Ok(Merged::Clean(change)) => clean.push(change),
                Ok(Merged::Conflict(change)) => {
                    changes.files.push(reader.file(change, true, record))
                }
            }
        }
        changes.notes.extend(changes.left_behind.clone());
        // A change set finds the renames.
        for change in ChangeSet::new(clean).files() {
            changes
                .files
                .push(reader.file(change.clone(), false, record));
        }
        changes
            .files
            .sort_by(|a, b| a.shown.path.cmp(&b.shown.path));
        changes
    }

    /// Lets the review after the next turn show only what has changed since this one.
    pub fn note_shown(&self) {
        self.is_shown.store(true, Ordering::Relaxed);
    }

    /// At most this many commands, with the newest last. A failure that no later run of the same
    /// command has mended takes the place of the oldest, so that small commands cannot hide it.
    pub fn last_commands(&self, most: usize) -> Vec<&RanCommand> {
        let (earlier, last) = self
            .commands
            .split_at(self.commands.len().saturating_sub(most));
        let is_open_failure = |ran: &&RanCommand| {
            let newest_run = self
                .commands
                .iter()
                .rfind(|other| other.command == ran.command);
            !ran.is_success && newest_run.is_some_and(|newest| !newest.is_success)
        };
        let mut shown: Vec<&RanCommand> = last.iter().collect();
        if most > 1
            && !shown.iter().any(is_open_failure)
            && let Some(failure) = earlier.iter().rfind(is_open_failure)
        {
            shown[0] = failure;
        }
        shown
    }

    pub fn counts(&self) -> Counts {
        self.files.iter().map(|file| file.shown.counts()).sum()
    }

    /// A few words, such as "3 files, +40 -2".
    pub fn summary(&self) -> String {
        format!("{}, {}", count(self.files.len(), "file"), self.counts())
    }
}

impl StagedFile {
    /// Whether it is taken unless the user says otherwise.
    pub fn is_taken_by_default(&self) -> bool {
        self.cautions.is_empty()
    }

    /// Its cautions and its conflict, each in a few words.
    pub fn warnings(&self) -> Vec<String> {
        let conflict = self
            .is_conflict
            .then(|| "a change in your project conflicts with this".to_owned());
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
            .filter_map(|change| project.relative(change.location.real()))
            .map(PathBuf::from)
            .collect()
    }
}

/// An entry's change, after it has been merged with the user's present version.
enum Merged {
    Clean(FileChange),
    Conflict(FileChange),
}

/// Turns entries into changes.
struct Reader<'a> {
    project: &'a Workspace,
    tree: Tree,
    pins: Pins,
}

impl Reader<'_> {
    /// An error says why the path has to stay behind.
    fn change(&self, path: &Path, entry: &Entry) -> Result<Merged, String> {
        let location = self
            .project
            .locate_entry(path)
            .ok_or("it is not in the project")?;
        let staged = self
            .pins
            .node(&entry.staged)
            .ok_or("its stored content is gone")?;
        let present = self.tree.node(path)?;
        let Some(base) = entry.base.as_ref().and_then(|base| self.pins.node(base)) else {
            let change = FileChange::new(location, present, staged);
            return Ok(if change.before == change.after {
                Merged::Clean(change)
            } else {
                Merged::Conflict(change)
            });
        };
        Ok(match Node::merge(&base, &present, &staged) {
            Some(merged) => Merged::Clean(FileChange::new(location, present, merged)),
            None => Merged::Conflict(FileChange::new(location, base, staged)),
        })
    }

    fn file(&self, change: FileChange, is_conflict: bool, record: &Record) -> StagedFile {
        let shown = change.as_shown();
        let mut cautions = change.all_cautions();
        let entry_at = |location: &Location| {
            let path = self.project.relative(location.real())?;
            record.entries.get(path)
        };
        let entry = entry_at(&change.location);
        if entry.is_some_and(|entry| entry.is_written)
            && matches!(change.after, Node::File { .. })
            && let Some(diff) = &shown.diff
        {
            cautions.extend(Caution::about_content(diff));
        }
        let source = change.renamed_from.as_ref().and_then(entry_at);
        let mut entries = entry.into_iter().chain(source);
        let may_lack_save = entries.any(|entry| entry.suspect_version.is_some())
            && change.before.bytes() != change.after.bytes();
        if may_lack_save {
            cautions.push(Caution::MayLackSave);
        }

        cautions.extend(entry.into_iter().flat_map(|entry| entry.cautions.clone()));
        cautions.dedup();
        StagedFile {
            is_generated: is_generated(&shown),
            change,
            shown,
            cautions,
            errors: Vec::new(),
            is_conflict,
        }
    }

    fn since_review(&self, record: &Record) -> Vec<FileDiff> {
        let mut changes = Vec::new();
        for (path, entry) in &record.entries {
            let earlier = entry
                .reviewed
                .as_ref()
                .or(entry.base.as_ref())
                .unwrap_or(&FileState::Absent);
            if *earlier == entry.staged || (entry.is_about_folder() && earlier.digest().is_none()) {
                continue;
            }
            // A file that is back at its base has no stored content, since the project has that.
            let staged = self
                .pins
                .node(&entry.staged)
                .or_else(|| self.tree.node(path).ok());
            if let (Some(location), Some(earlier), Some(staged)) = (
                self.project.locate_entry(path),
                self.pins.node(earlier),
                staged,
            ) {
                changes.push(FileChange::new(location, earlier, staged));
            }
        }
        ChangeSet::new(changes).diffs()
    }
}

fn notes(record: &Record) -> Vec<String> {
    let evidence = &record.evidence;
    let mut notes = Vec::new();
    if evidence.commands.is_empty() {
        notes.push("No command has run in the stage.".into());
    } else if evidence.has_changed_since_command {
        notes.push("Files have changed since the last command ran.".into());
    }
    if evidence.has_own_commit {
        notes.push("A commit made in the stage stays there. Only the files are applied.".into());
    }
    notes
}

fn left_behind(path: &Path, why: &str) -> String {
    format!("{} stays behind, because {why}.", show_relative(path))
}
