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
use crate::stage::folder::StageFolder;
use crate::text::diff::{Diff, Hunk};
use crate::tree::Digest;

/// What the user has taken, left out and looked at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    version: u64,
    files: BTreeMap<String, Choice>,
    /// What a revision adds to one of these is left out too.
    left_folders: BTreeSet<String>,
    left_hunks: BTreeMap<String, LeftHunks>,
    /// The newest known version of each file that there is a choice on.
    last_versions: BTreeMap<String, Digest>,
    /// These had left the stage when a turn began. Their choices hold only for their last versions, which
    /// is what an undo brings back and a new task does not.
    gone: BTreeSet<String>,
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

    /// Follows what has become of the files since the choices were stored. Each move has the path that
    /// the earlier review showed, and the present one.
    pub(super) fn follow(&mut self, files: &[StagedFile], moves: &[(&str, &str)]) {
        for (earlier, present) in moves {
            let is_left = self.files.get(*earlier) == Some(&Choice::Left);
            if is_left && !self.last_versions.contains_key(*present) {
                self.files.insert((*present).into(), Choice::Left);
            }
        }
        for file in files {
            let path = &file.shown.path;
            let was_gone = names_of(file).any(|name| self.gone.remove(name));
            if was_gone && self.last_versions.get(path) != Some(&file.version) {
                self.reset(file);
            }
            // The file stays left out, even if its folder's choice goes.
            if self.is_taken(file) == Some(false) {
                self.leave(file);
            } else if self.files.contains_key(path) || self.left_hunks.contains_key(path) {
                self.note_version(file);
            }
        }
    }

    /// A turn is about to begin, which may be a new task for the paths that have nothing staged.
    pub(super) fn set_aside_all_but(&mut self, files: &[StagedFile]) {
        let staged = BTreeSet::from_iter(files.iter().flat_map(names_of));
        let chosen = self.files.keys().chain(self.left_hunks.keys());
        self.gone = chosen
            .filter(|path| !staged.contains(path.as_str()))
            .cloned()
            .collect();
        self.left_folders.retain(|folder| {
            staged
                .iter()
                .any(|path| Path::new(path).starts_with(folder))
        });
    }

    /// Whether the user has taken or left out anything.
    pub(super) fn has_any(&self) -> bool {
        !self.files.is_empty() || !self.left_hunks.is_empty()
    }

    fn note_version(&mut self, file: &StagedFile) {
        self.last_versions
            .insert(file.shown.path.clone(), file.version.clone());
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

    /// The hunks that were left out stay so, unless nothing would be taken then.
    pub fn take(&mut self, file: &StagedFile) {
        if self
            .taken_hunks(file)
            .is_some_and(|hunks| !hunks.contains(&true))
        {
            self.reset(file);
        }
        self.files
            .insert(file.shown.path.clone(), Choice::Taken(file.version.clone()));
        self.note_version(file);
    }

    pub fn leave(&mut self, file: &StagedFile) {
        self.files.insert(file.shown.path.clone(), Choice::Left);
        self.note_version(file);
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
            !left
                .hunks
                .iter()
                .any(|earlier| earlier.is_part_of(hunk, diff, has_same_lines))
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
        self.note_version(file);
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
        Self {
            old_lines: hunk.old.clone(),
            place: place_of(hunk.old.clone(), diff),
            change: change_of(hunk, diff),
        }
    }

    /// A hunk stays left out if it touches the lines that this one replaced, or makes the same change.
    /// After a save of the user's those lines have other numbers, so they are found by their text.
    fn is_part_of(&self, hunk: &Hunk, diff: &Diff, has_same_lines: bool) -> bool {
        let length = self.old_lines.len();
        let mut touching = hunk.old.start.saturating_sub(length)..=hunk.old.end;
        if has_same_lines {
            touching.contains(&self.old_lines.start)
        } else {
            self.change == change_of(hunk, diff)
                || touching.any(|start| place_of(start..start + length, diff) == self.place)
        }
    }
}

fn place_of(old_lines: Range<usize>, diff: &Diff) -> Digest {
    Digest::of(
        diff.old
            .range(old_lines.start.saturating_sub(1)..old_lines.end + 1),
    )
}

fn change_of(hunk: &Hunk, diff: &Diff) -> Digest {
    Digest::of(
        [
            diff.old.range(hunk.old.clone()),
            diff.new.range(hunk.new.clone()),
        ]
        .join("\0"),
    )
}

/// A choice follows a file that a revision has moved.
fn for_file<'a, T>(by_path: &'a BTreeMap<String, T>, file: &StagedFile) -> Option<&'a T> {
    names_of(file).find_map(|path| by_path.get(path))
}

fn names_of(file: &StagedFile) -> impl Iterator<Item = &str> {
    let earlier = file.change.renamed_from.as_ref().map(|from| from.shown());
    std::iter::once(file.shown.path.as_str()).chain(earlier)
}
