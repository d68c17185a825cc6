//! Finds the other names of a file, and the paths that a command has joined to it or parted from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::files::FileStamp;
use crate::tree::Relinking;
use crate::workspace::{Next, Workspace};

/// The real paths of the files that have several names, by inode. Ignored folders are left out.
pub fn find_names(workspace: &Workspace) -> HashMap<u64, Vec<PathBuf>> {
    let stop = Default::default();
    let (shares, _) = workspace.walk(&stop).run(Vec::new, |names, entry| {
        if entry.kind.is_file()
            && let Some(stamp) = entry.metadata().as_ref().map(FileStamp::of)
            && stamp.has_several_names()
        {
            names.push((stamp.inode, entry.path.clone()));
        }
        if entry.is_ignored {
            Next::Skip
        } else {
            Next::Enter
        }
    });
    let mut names: HashMap<u64, Vec<PathBuf>> = HashMap::default();
    for (inode, path) in shares.into_iter().flatten() {
        names.entry(inode).or_default().push(path);
    }
    names
}

/// A touched path's stamps before the command and after it.
pub type Stamps = (Option<FileStamp>, Option<FileStamp>);

/// A new or a lost name changes the stamp of every other name, so all twins are among `touched`.
pub fn relinkings(touched: &BTreeMap<PathBuf, Stamps>) -> HashMap<&Path, Relinking> {
    let inode = |stamp: &Option<FileStamp>| {
        stamp
            .filter(|stamp| stamp.kind.is_file())
            .map(|stamp| stamp.inode)
    };
    let shared = |stamp: &Option<FileStamp>| {
        inode(stamp).filter(|_| stamp.is_some_and(|stamp| stamp.has_several_names()))
    };
    let (staying, relinked): (Vec<_>, Vec<_>) = touched
        .iter()
        .partition(|(_, (before, after))| inode(before) == inode(after));

    // All the names of a file are linked to its first one, which is one that stays if there is any.
    let mut first_before = HashMap::default();
    let mut first_after = HashMap::default();
    for &(path, (before, after)) in staying.iter().chain(&relinked) {
        first_before.entry(inode(before)).or_insert(path);
        first_after.entry(inode(after)).or_insert(path);
    }

    let mut relinkings = HashMap::default();
    for (path, (before, after)) in relinked {
        if shared(before).is_none() && shared(after).is_none() {
            continue;
        }
        let twin = |stamp, first: &HashMap<Option<u64>, &PathBuf>| {
            let first = *first.get(&Some(shared(stamp)?))?;
            (first != path).then(|| first.clone())
        };
        let relinking = Relinking {
            twin_before: twin(before, &first_before),
            twin_after: twin(after, &first_after),
        };
        relinkings.insert(path.as_path(), relinking);
    }
    relinkings
}
