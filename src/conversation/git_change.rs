//! Defines what git keeps of a repository beside its objects, and changes to that. These types are
//! part of the stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::tree::{Digest, Hasher, stored_name};

/// What one git folder says, whichever files hold that.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct GitData {
    /// There is none where there is no repository, or only a broken one.
    pub head: Option<RefTarget>,
    /// The commit that is checked out.
    pub commit: Option<String>,
    /// Each branch, tag and other ref by its full name, but for those that follow a remote.
    pub refs: BTreeMap<String, String>,
    /// The oldest is the first.
    pub stashes: Vec<Stash>,
    pub index: BTreeSet<IndexEntry>,
}

/// What a ref leads to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefTarget {
    Commit(String),
    Ref(String),
}

/// One entry of `git stash list`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stash {
    pub commit: String,
    pub message: String,
}

/// One version of a path in the index. A path has several only during a conflict.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct IndexEntry {
    #[serde(with = "stored_name")]
    pub path: PathBuf,
    pub stage: u32,
    pub mode: u32,
    pub object: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<IndexMark>,
}

/// What git has been told of a path, beside its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IndexMark {
    SkipWorktree,
    AssumeUnchanged,
    IntentToAdd,
}

/// A change to one git folder. Of refs and of the index, each side has only what differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitChange {
    #[serde(with = "stored_name")]
    pub folder: PathBuf,
    pub before: GitData,
    pub after: GitData,
    /// These sum up the whole of each side.
    pub digests: [Digest; 2],
    /// The repository itself was made, removed or replaced, so it goes back file by file.
    pub is_whole: bool,
    /// A scan found it, after so long that the user may have made it themselves.
    pub may_be_users: bool,
}

impl GitData {
    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        let small_parts = (&self.head, &self.refs, &self.stashes);
        hasher.add(serde_json::to_vec(&small_parts).unwrap_or_default());
        for entry in &self.index {
            hasher.add(entry.path.as_os_str().as_encoded_bytes());
            hasher.add([
                0,
                entry.stage as u8,
                entry.mark.map_or(0, |mark| mark as u8 + 1),
            ]);
            hasher.add(entry.mode.to_be_bytes());
            hasher.add(&entry.object);
        }
        hasher.finish()
    }

    /// The full name of the branch that is checked out.
    pub fn branch(&self) -> Option<&str> {
        match self.head.as_ref()? {
            RefTarget::Ref(name) => Some(name),
            RefTarget::Commit(_) => None,
        }
    }

    /// The entries of the index, by path.
    pub fn index_by_path(&self) -> BTreeMap<&PathBuf, Vec<&IndexEntry>> {
        let mut paths: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for entry in &self.index {
            paths.entry(&entry.path).or_default().push(entry);
        }
        paths
    }

    /// This side, without the refs and the paths of the index that `other` has too.
    fn apart_from(&self, other: &Self) -> Self {
        let differing = self.index.symmetric_difference(&other.index);
        let paths: BTreeSet<&PathBuf> = differing.map(|entry| &entry.path).collect();
        let index = self
            .index
            .iter()
            .filter(|entry| paths.contains(&entry.path));
        let mut refs = self.refs.clone();
        refs.retain(|name, commit| other.refs.get(name) != Some(commit));
        Self {
            head: self.head.clone(),
            commit: self.commit.clone(),
            refs,
            stashes: self.stashes.clone(),
            index: index.cloned().collect(),
        }
    }
}

impl GitChange {
    /// Returns `None` if nothing differs.
    pub fn between(folder: PathBuf, before: &GitData, after: &GitData) -> Option<Self> {
        (before != after).then(|| Self::of(folder, before, after))
    }

    /// A repository that was replaced has changed even if it says the same. It may have been emptied
    /// just before, and that has to go back with it.
    pub fn between_or_whole(
        folder: PathBuf,
        before: &GitData,
        after: &GitData,
        is_replaced: bool,
    ) -> Option<Self> {
        if !is_replaced {
            return Self::between(folder, before, after);
        }
        Some(Self {
            is_whole: true,
            ..Self::of(folder, before, after)
        })
    }

    pub fn of(folder: PathBuf, before: &GitData, after: &GitData) -> Self {
        Self {
            folder,
            before: before.apart_from(after),
            after: after.apart_from(before),
            digests: [before.digest(), after.digest()],
            is_whole: before.head.is_none() || after.head.is_none(),
            may_be_users: false,
        }
    }

    pub fn invert(&self) -> Self {
        let mut back = self.clone();
        std::mem::swap(&mut back.before, &mut back.after);
        back.digests.reverse();
        back
    }

    /// The names of the refs that change.
    pub fn ref_names(&self) -> BTreeSet<&String> {
        self.before
            .refs
            .keys()
            .chain(self.after.refs.keys())
            .collect()
    }

    /// The paths whose entries in the index change.
    pub fn index_paths(&self) -> BTreeSet<&PathBuf> {
        let entries = self.before.index.iter().chain(&self.after.index);
        entries.map(|entry| &entry.path).collect()
    }
}
