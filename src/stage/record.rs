//! Defines what a stage remembers beside its view. These types are part of the stored format.

use std::collections::{BTreeMap, HashSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::conversation::{Base, Caution};
use crate::files::{Fingerprint, FolderAs};
use crate::tree::{Digest, FileState, Role, path_map, stored_name};

/// The record of one stage. All paths start at the top of the folder that is staged.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub version: u64,
    /// The way from that top to the project.
    #[serde(with = "stored_name")]
    pub package: PathBuf,
    #[serde(with = "path_map")]
    pub entries: BTreeMap<PathBuf, Entry>,
    /// This is `None` until a turn needs a view.
    pub view: Option<StoredView>,
    /// A command has begun since the whole view was last looked at.
    pub may_have_unseen_changes: bool,
    /// The agent may have written since then. After a kill, what is found in the view is recorded for undo.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_agent_written: bool,
    /// The user has run something in the view. That may have left a program behind, such as an editor.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_had_user: bool,
    /// The branches, tags and stashes that only the stage has.
    pub own_refs: Vec<OwnRef>,
    /// The branch that the project was on when the first of the present changes was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// A review has been shown since the last turn began.
    pub is_review_shown: bool,
    /// The entries say what an earlier review showed.
    pub has_earlier_review: bool,
}

/// How the files of a view were made.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredView {
    pub kind: ViewKind,
    /// The name of the snapshot that it stands on. A view from format 1 has none.
    pub snapshot: Option<String>,
    /// The view has shown all that the user saved before this moment.
    pub merged_at: SystemTime,
    /// The way from the top of its own files to the project.
    #[serde(with = "stored_name")]
    pub package: PathBuf,
}

/// What backs a view.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ViewKind {
    Overlay,
    /// A copy that commands find at the project's own path.
    MountedCopy,
    /// A copy that commands find at this path. Its installed packages name that, and not the project.
    CopyAt(#[serde(with = "stored_name")] PathBuf),
}

/// A ref of git's that was made or moved in the stage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnRef {
    #[serde(with = "stored_name")]
    pub git_folder: PathBuf,
    pub name: String,
    pub commit: String,
    /// The user's reftable has replaced it in the view, so only the record names it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_out_of_view: bool,
}

/// One path at which the view may differ from its snapshot, by a change of the stage's or by one
/// that was merged in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// The project's version that `staged` was made from.
    pub base: FileState,
    pub staged: FileState,
    /// What the base would be, had the project not taken in a part of the staged change. The project
    /// may lose that part again, as when a stash is popped, and the stage then still has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before_overlap: Option<FileState>,
    #[serde(skip_serializing_if = "is_default")]
    pub role: Role,
    /// What the earlier review showed, if it had this path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewed: Option<FileState>,
    /// Whether a file tool has written it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_written: bool,
    /// Each version that a file tool has written inside this package. An undo or an install may have
    /// replaced any of them since.
    #[serde(with = "path_map", skip_serializing_if = "BTreeMap::is_empty")]
    pub written_inside: BTreeMap<PathBuf, Vec<FileState>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<Caution>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_save: Option<Save>,
    /// Why the view's file cannot be taken, if it cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The view may not show `staged` yet. It is stored here first, so that a kill loses nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub is_ahead_of_view: bool,
    /// What the view held when `staged` could not be written to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_in_view: Option<FileState>,
    /// As long as the project's file has this fingerprint, its content is `base`.
    pub in_project: Fingerprint,
    /// As long as the view's file has this fingerprint, its content is `staged`.
    pub in_view: Fingerprint,
}

/// The save of the user's that has led to an entry's base.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Save {
    pub before: FileState,
    /// A job was running, which may have read the file before.
    pub is_beside_job: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Entry {
    pub fn unchanged(state: FileState, role: Role) -> Self {
        Self {
            base: state.clone(),
            staged: state,
            role,
            ..Self::default()
        }
    }

    /// Whether the stage has changed the path in a way that counts. To delete an ignored file does
    /// not.
    pub fn is_change(&self) -> bool {
        let is_ignored = matches!(self.role, Role::Ignored | Role::InIgnoredFolder { .. });
        self.base != self.staged && !(is_ignored && self.staged == FileState::Absent)
    }

    /// Whether it has a change, or would have one if the project lost what it has taken in.
    pub fn holds_work(&self) -> bool {
        self.is_change() || self.before_overlap.is_some() || self.problem.is_some()
    }

    /// The view gets `staged` when it next catches up, whatever it holds now.
    pub fn put_ahead_of_view(&mut self) {
        self.is_ahead_of_view = true;
        self.left_in_view = None;
        self.in_view = Fingerprint::default();
    }

    pub fn as_base(&self) -> Base {
        Base {
            version: self.base.clone(),
            role: self.role,
            cautions: self.cautions.clone(),
            is_written_by_tool: self.is_written,
            written_inside: self.written_inside.clone(),
        }
    }

    /// Git could not give back an ignored file, so it is never written over by default.
    pub fn set_role(&mut self, role: Role) {
        let has_base = self.base != FileState::Absent && !self.base.is_folder();
        if role.is_source() && !self.role.is_source() && has_base && self.base != self.staged {
            self.add_caution(Caution::ReplacesIgnored);
        }
        self.role = role;
    }

    /// How a folder at this entry's path is read.
    pub fn folder_as(&self) -> FolderAs {
        FolderAs::for_states([&self.base, &self.staged])
    }

    pub fn add_caution(&mut self, caution: Caution) {
        if !self.cautions.contains(&caution) {
            self.cautions.push(caution);
        }
    }

    /// Whether neither side has any content of its own.
    pub fn is_about_folder(&self) -> bool {
        [&self.base, &self.staged]
            .iter()
            .all(|side| matches!(side, FileState::Absent | FileState::Folder { .. }))
    }

    pub fn is_bulk(&self) -> bool {
        self.base.is_bulk() || self.staged.is_bulk()
    }
}

impl Record {
    /// Whether to drop the stage would lose anything.
    pub fn holds_work(&self) -> bool {
        let is_work = |entry: &Entry| entry.holds_work() && !is_scaffold(entry);
        !self.own_refs.is_empty() || self.entries.values().any(is_work)
    }

    /// The entries that a review is made from. A bulk stands for all that lies in it.
    pub fn entries_with_work(&self) -> impl Iterator<Item = (&PathBuf, &Entry)> {
        let mut bulk: Option<&Path> = None;
        self.entries.iter().filter(move |(path, entry)| {
            if bulk.is_some_and(|bulk| path.starts_with(bulk)) {
                return false;
            }
            if entry.is_bulk() && entry.is_change() {
                bulk = Some(path);
            }
            entry.holds_work()
        })
    }

    pub fn entries_below<'a>(
        &'a self,
        folder: &'a Path,
    ) -> impl Iterator<Item = (&'a PathBuf, &'a Entry)> {
        self.entries
            .range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded))
            .take_while(move |(path, _)| path.starts_with(folder))
    }

    /// Whether any of these paths lies in a folder that the record knows only as a whole.
    pub fn has_any_in_bulk(&self, paths: &[PathBuf]) -> bool {
        let mut folders = paths.iter().flat_map(|path| path.ancestors().skip(1));
        folders.any(|folder| self.entries.get(folder).is_some_and(Entry::is_bulk))
    }

    /// The staged package that this path lies in, if the record has that as a bulk. It has to stay one, or
    /// the undo of its install would not find it.
    pub fn package_around<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let is_package =
            |entry: &Entry| entry.is_bulk() && matches!(entry.role, Role::Dependency { .. });
        let mut folders = path.ancestors().skip(1);
        folders.find(|folder| self.entries.get(*folder).is_some_and(is_package))
    }

    /// Those of these paths that lie in no such package.
    pub fn outside_of_packages(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let outside = paths
            .iter()
            .filter(|path| self.package_around(path).is_none());
        outside.cloned().collect()
    }

    /// The contents that have to stay if they are pinned.
    pub fn needed_contents(&self) -> HashSet<&Digest> {
        let mut needed = HashSet::new();
        for entry in self.entries.values() {
            let earlier = entry.last_save.as_ref().map(|save| &save.before);
            let states = [&entry.base, &entry.staged].into_iter().chain(earlier);
            let states = states.chain(&entry.before_overlap).chain(&entry.reviewed);
            needed.extend(states.filter_map(FileState::digest));
            if let FileState::Bulk(digest) = &entry.staged {
                needed.insert(digest);
            }
        }
        needed
    }

    /// Lets the next review compare with the one that was shown before this turn, if one was.
    pub fn begin_turn(&mut self) {
        if std::mem::take(&mut self.is_review_shown) {
            self.has_earlier_review = true;
            for entry in self.entries.values_mut() {
                entry.reviewed = entry.is_change().then(|| entry.staged.clone());
            }
        }
    }
}

/// A folder that is only there for the ignored files in it comes with those, if at all.
pub fn is_scaffold(entry: &Entry) -> bool {
    entry.role == Role::Ignored && entry.is_about_folder() && entry.problem.is_none()
}
