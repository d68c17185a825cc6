//! Keeps what the user has decided in a stage's reviews. This is part of the stored format.
//!
//! It lies with the session and not in the stage, so that it is still there when an apply or a
//! discard is undone. Paths are as a review shows them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::file::StagedFile;
use crate::disk;
use crate::stage::book::Book;
use crate::stage::folder::StageFolder;
use crate::text::diff::{Diff, Hunk};
use crate::tree::{Digest, show_relative};

/// What the user has taken, left out and looked at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    version: u64,
    files: BTreeMap<String, Choice>,
    /// What a revision adds to one of these is left out too.
    left_folders: BTreeSet<String>,
    left_hunks: BTreeMap<String, LeftHunks>,
    /// Each file has the version that was viewed.
    viewed: BTreeMap<String, Digest>,
    /// The user has neither sent nor dismissed these.
    pub findings: Vec<ReviewerFinding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Left,
    /// A file with a caution stays taken only in this version.
    Taken(Digest),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct LeftHunks {
    /// The text that the hunks' lines are counted in.
    old_text: Digest,
    hunks: Vec<LeftHunk>,
}

/// Enough of a hunk to find it again, after the agent has revised it or the user has saved the file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct LeftHunk {
    old_lines: Range<usize>,
    /// The lines that it replaces, with their two neighbours.
    place: Digest,
    change: Digest,
}

/// What `/review` has said of one version of a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewerFinding {
    pub path: String,
    pub version: Digest,
    /// Lines are counted from 1.
    pub line: Option<usize>,
    pub text: String,
}

impl Choices {
    pub fn load(folder: &StageFolder) -> Self {
        disk::load_record(folder.choices_file()).unwrap_or_default()
    }

    pub fn store(mut self, folder: &StageFolder) -> io::Result<()> {
        self.version = disk::FORMAT;
        disk::store_record(folder.choices_file(), &self)
    }

    /// Drops all that is about paths with nothing staged, so that a later task starts afresh.
    pub(in crate::stage) fn forget_past_changes(book: &Book) -> io::Result<()> {
        let stored = Self::load(&book.folder);
        let mut staged = BTreeSet::new();
        for (path, _) in book.record.entries_with_work() {
            staged.extend(
                book.extent()
                    .seen_from_project(path)
                    .ancestors()
                    .map(show_relative),
            );
        }
        let mut kept = stored.clone();
        kept.files.retain(|path, _| staged.contains(path));
        kept.left_folders.retain(|path| staged.contains(path));
        kept.left_hunks.retain(|path, _| staged.contains(path));
        kept.viewed.retain(|path, _| staged.contains(path));
        kept.findings
            .retain(|finding| staged.contains(&finding.path));
        if kept == stored {
            Ok(())
        } else {
            kept.store(&book.folder)
        }
    }

    /// Returns `None` where the default decides.
    pub fn is_taken(&self, file: &StagedFile) -> Option<bool> {
        match for_file(&self.files, file) {
            Some(Choice::Left) => Some(false),
            Some(Choice::Taken(version)) => {
                (file.cautions.is_empty() || *version == file.version).then_some(true)
            }
            None => {
                let is_above = |folder| Path::new(&file.shown.path).starts_with(folder);
                self.left_folders.iter().any(is_above).then_some(false)
            }
        }
    }

    pub fn set_taken(&mut self, file: &StagedFile, is_taken: bool) {
        let choice = if is_taken {
            Choice::Taken(file.version.clone())
        } else {
            Choice::Left
        };
        self.files.insert(file.shown.path.clone(), choice);
    }

    /// Lets the default decide about the file again.
    pub fn reset(&mut self, file: &StagedFile) {
        for path in names_of(file) {
            self.files.remove(path);
            self.left_hunks.remove(path);
        }
    }

    pub fn leave_folder(&mut self, folder: &str) {
        self.left_folders.insert(folder.into());
    }

    /// The folders above and below are no longer left out as a whole either. Each file that was in
    /// them keeps its own choice.
    pub fn stop_leaving_folder(&mut self, folder: &str) {
        let folder = Path::new(folder);
        self.left_folders
            .retain(|left| !folder.starts_with(left) && !Path::new(left).starts_with(folder));
    }

    /// Whether each hunk of the file's diff is taken. Returns `None` if none is left out.
    pub fn taken_hunks(&self, file: &StagedFile) -> Option<Vec<bool>> {
        let (left, diff) = (for_file(&self.left_hunks, file)?, file.shown.diff.as_ref()?);
        let has_same_lines = left.old_text == Digest::of(diff.old.text());
        let is_taken = |hunk: &Hunk| {
            let now = LeftHunk::of(hunk, diff);
            !left.hunks.iter().any(|earlier| {
                if has_same_lines {
                    earlier.old_lines.start <= now.old_lines.end
                        && now.old_lines.start <= earlier.old_lines.end
                } else {
                    earlier.place == now.place || earlier.change == now.change
                }
            })
        };
        Some(Vec::from_iter(diff.hunks().iter().map(is_taken)))
            .filter(|taken| taken.contains(&false))
    }

    pub fn set_taken_hunks(&mut self, file: &StagedFile, are_taken: &[bool]) {
        let Some(diff) = &file.shown.diff else { return };
        let left = diff
            .hunks()
            .into_iter()
            .zip(are_taken)
            .filter(|(_, is_taken)| !**is_taken);
        let left = LeftHunks {
            old_text: Digest::of(diff.old.text()),
            hunks: left.map(|(hunk, _)| LeftHunk::of(&hunk, diff)).collect(),
        };
        self.left_hunks.insert(file.shown.path.clone(), left);
    }

    pub fn is_viewed(&self, file: &StagedFile) -> bool {
        self.viewed.get(&file.shown.path) == Some(&file.version)
    }

    pub fn set_viewed(&mut self, file: &StagedFile) {
        self.viewed
            .insert(file.shown.path.clone(), file.version.clone());
    }
}

impl LeftHunk {
    fn of(hunk: &Hunk, diff: &Diff) -> Self {
        let (old, new) = (
            diff.old.range(hunk.old.clone()),
            diff.new.range(hunk.new.clone()),
        );
        Self {
            old_lines: hunk.old.clone(),
            place: Digest::of(
                diff.old
                    .range(hunk.old.start.saturating_sub(1)..hunk.old.end + 1),
            ),
            change: Digest::of([old, new].join("\0")),
        }
    }
}

/// A choice follows a file that a revision has moved.
fn for_file<'a, T>(by_path: &'a BTreeMap<String, T>, file: &StagedFile) -> Option<&'a T> {
    names_of(file).find_map(|path| by_path.get(path))
}

fn names_of(file: &StagedFile) -> impl Iterator<Item = &str> {
    let earlier = file.change.renamed_from.as_ref().map(|from| from.shown());
    std::iter::once(file.shown.path.as_str()).chain(earlier)
}
