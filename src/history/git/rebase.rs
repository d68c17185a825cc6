//! Works out what a git folder is to say after some changes. This does no I/O. As in the rest of
//! `history`, to rebase is to make changes on whatever is there by now; `git rebase` is not meant.
//!
//! Each ref, stash and entry of the index moves only if it is still where a change expects it. So
//! whatever the user has done since stays.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::conversation::{GitChange, GitData, RefTarget};

/// Why a ref stays where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stays {
    #[error("it has moved since")]
    Moved,
    #[error("it has been pushed")]
    Pushed,
    #[error("it is checked out elsewhere")]
    CheckedOutElsewhere,
    #[error("you have checked it out since")]
    CheckedOut,
    #[error("you have worked on it since")]
    WorkedOn,
}

/// The refs of one repository, which all its working trees share.
#[derive(Default)]
pub struct Refs {
    pub present: BTreeMap<String, String>,
    pub wanted: BTreeMap<String, String>,
    pub staying: BTreeMap<String, Stays>,
    /// Every commit that a change names for a ref.
    named: BTreeSet<String>,
}

impl Refs {
    pub fn rebase(present: &GitData, changes: &[&GitChange]) -> Self {
        let mut refs = Self {
            present: present.refs.clone(),
            wanted: present.refs.clone(),
            ..Self::default()
        };
        for change in changes {
            for name in change.ref_names() {
                let (from, to) = (change.before.refs.get(name), change.after.refs.get(name));
                refs.named.extend(from.into_iter().chain(to).cloned());
                match refs.wanted.get(name) {
                    _ if refs.staying.contains_key(name) => {}
                    now if now == from => refs.set(name, to.cloned()),
                    now if now == to => {}
                    _ => {
                        refs.staying.insert(name.clone(), Stays::Moved);
                    }
                }
            }
        }
        refs
    }

    /// The names of the refs that are to move.
    pub fn moving(&self) -> BTreeSet<String> {
        let names = self.present.keys().chain(self.wanted.keys());
        names
            .filter(|name| self.present.get(*name) != self.wanted.get(*name))
            .cloned()
            .collect()
    }

    pub fn keep(&mut self, name: &str, why: Stays) {
        if self.present.get(name) != self.wanted.get(name) {
            self.set(name, self.present.get(name).cloned());
            self.staying.insert(name.into(), why);
        }
    }

    fn set(&mut self, name: &str, commit: Option<String>) {
        match commit {
            Some(commit) => self.wanted.insert(name.into(), commit),
            None => self.wanted.remove(name),
        };
    }

    pub fn commit_of(&self, head: Option<&RefTarget>) -> Option<String> {
        match head? {
            RefTarget::Commit(commit) => Some(commit.clone()),
            RefTarget::Ref(name) => self.wanted.get(name).cloned(),
        }
    }
}

/// Returns where `HEAD` is to be, and why if that is not where the changes would put it. The branch
/// that it stays on is kept from being pulled from under it.
pub fn rebase_head(
    present: &GitData,
    changes: &[&GitChange],
    refs: &mut Refs,
    elsewhere: &BTreeSet<String>,
) -> (Option<RefTarget>, Option<Stays>) {
    let (Some(first), Some(last)) = (changes.first(), changes.last()) else {
        return (present.head.clone(), None);
    };
    let branch = present.branch();
    if present.head != first.before.head {
        if let Some(branch) = branch.filter(|_| present.head != last.after.head) {
            refs.keep(branch, Stays::CheckedOut);
        }
        return (present.head.clone(), None);
    }
    if last.after.head == present.head || last.after.head.is_none() {
        return (present.head.clone(), None);
    }
    let is_known = present.commit == first.before.commit
        || present
            .commit
            .as_ref()
            .is_some_and(|commit| refs.named.contains(commit));
    let stays = match (
        branch.and_then(|branch| refs.staying.get(branch)),
        last.after.branch(),
    ) {
        (Some(Stays::Moved), _) => Stays::WorkedOn,
        _ if !is_known => Stays::WorkedOn,
        (_, Some(wanted)) if elsewhere.contains(wanted) => Stays::CheckedOutElsewhere,
        // The files go back to what that branch had then, which would not fit it now.
        (_, Some(wanted))
            if refs.wanted.get(wanted) != last.after.commit.as_ref()
                && !refs.moving().contains(wanted) =>
        {
            Stays::WorkedOn
        }
        _ => return (last.after.head.clone(), None),
    };
    if let Some(branch) = branch {
        refs.keep(branch, stays);
    }
    (present.head.clone(), Some(stays))
}

/// Whether the changes lead to the commit that `wanted` has checked out. If not, the user has
/// committed or switched since.
pub fn leads_to(wanted: &GitData, changes: &[&GitChange], refs: &Refs) -> bool {
    // A linked working tree may have been read just before its branch moved.
    let has_moved_back = wanted
        .branch()
        .is_some_and(|branch| refs.moving().contains(branch) && !refs.staying.contains_key(branch));
    has_moved_back
        || changes
            .last()
            .is_none_or(|last| last.after.commit == wanted.commit)
}

/// Makes the changes to the index. With `only`, it leaves all other paths, whose entries the user has
/// committed by now.
pub fn rebase_index(
    wanted: &mut GitData,
    changes: &[&GitChange],
    only: Option<&BTreeSet<PathBuf>>,
) {
    for change in changes {
        let [now, from, to] = [&*wanted, &change.before, &change.after].map(GitData::index_by_path);
        let mut paths = change.index_paths();
        paths.retain(|path| {
            now.get(path) == from.get(path) && only.is_none_or(|only| only.contains(*path))
        });
        let added = Vec::from_iter(
            paths
                .iter()
                .filter_map(|path| to.get(path))
                .flatten()
                .copied()
                .cloned(),
        );
        wanted.index.retain(|entry| !paths.contains(&entry.path));
        wanted.index.extend(added);
    }
}

pub fn rebase_stashes(wanted: &mut GitData, changes: &[&GitChange]) {
    let stashes = &mut wanted.stashes;
    for GitChange { before, after, .. } in changes {
        stashes.retain(|stash| after.stashes.contains(stash) || !before.stashes.contains(stash));
        for (place, stash) in after.stashes.iter().enumerate() {
            if !before.stashes.contains(stash) && !stashes.contains(stash) {
                stashes.insert(place.min(stashes.len()), stash.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads "main: main=a topic=b", where the first name is the branch that is checked out.
    fn data(short: &str) -> GitData {
        let (head, refs) = short.split_once(':').unwrap();
        let pairs = refs
            .split_whitespace()
            .filter_map(|pair| pair.split_once('='));
        let refs =
            BTreeMap::from_iter(pairs.map(|(name, commit)| (name.to_owned(), commit.to_owned())));
        GitData {
            head: Some(RefTarget::Ref(head.into())),
            commit: refs.get(head).cloned(),
            refs,
            ..GitData::default()
        }
    }

    #[test]
    fn only_what_is_still_where_the_agent_left_it_goes_back() {
        for (before, after, present, wanted) in [
            ("m: m=a", "m: m=b", "m: m=b", "m: m=a"),
            ("m:", "m: m=a", "m: m=a", "m:"),
            ("m: m=a", "m: m=b", "m: m=mine", "m: m=mine"),
            ("m: m=a t=b", "m: m=a", "m: m=mine", "m: m=mine t=b"),
            ("m: m=a", "t: m=a t=b", "t: m=a t=b", "m: m=a"),
            ("m: m=a", "t: m=a t=b", "t: m=a t=mine", "t: m=a t=mine"),
            ("m: m=a", "t: m=a t=b", "m: m=a t=b", "m: m=a"),
            ("m: m=a t=b", "t: m=a t=b", "t: m=a t=mine", "t: m=a t=mine"),
            ("m: m=a", "t: m=a t=b", "t: m=mine t=b", "t: m=mine t=b"),
            ("m: m=a", "m: m=a t=a", "t: m=a t=a", "t: m=a t=a"),
            ("m: m=a", "t: t=a", "t: t=a", "m: m=a"),
        ] {
            let back = GitChange::of(".git".into(), &data(after), &data(before));
            let mut refs = Refs::rebase(&data(present), &[&back]);
            let (head, _) = rebase_head(&data(present), &[&back], &mut refs, &BTreeSet::new());
            assert_eq!(
                (head, refs.wanted),
                (data(wanted).head, data(wanted).refs),
                "{before} to {after}, in {present}"
            );
        }
    }
}
