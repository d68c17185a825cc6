//! Reads what a git folder says just before a command changes that, and again just after.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::conversation::{GitChange, GitData, RefTarget};
use crate::recording::log::{Line, Log};
use crate::recording::places::{Place, git_file};
use crate::workspace::{GitFile, read_git_data};

/// The git folders that commands have touched.
#[derive(Default)]
pub struct GitFolders {
    /// These are being changed. The key is the real path.
    open: HashMap<PathBuf, OpenFolder>,
    pub changes: Vec<GitChange>,
}

struct OpenFolder {
    folder: PathBuf,
    before: GitData,
    is_whole: bool,
    /// The files that commands have changed, from the git folder.
    touched: HashSet<PathBuf>,
}

/// The git folder of a file that holds refs, stashes or the index.
pub fn folder_with_data<'a>(path: &'a Path, place: &Place) -> Option<&'a Path> {
    let holds_data = git_file(path, place.area) == Some(GitFile::Data);
    place.area.folder(path).filter(|_| holds_data)
}

impl GitFolders {
    /// `is_removed` tells that the path is to be left empty.
    pub fn before_change(&mut self, real: &Path, place: &Place, is_removed: bool, log: &mut Log) {
        let (Some(real_folder), Some(folder)) = (
            folder_with_data(real, place),
            place.area.folder(&place.path),
        ) else {
            return;
        };
        // Git itself only ever renames a new `HEAD` over the old one.
        let is_whole = is_removed && real == real_folder.join("HEAD");
        let is_new = !self.open.contains_key(real_folder);
        let open = self
            .open
            .entry(real_folder.into())
            .or_insert_with(|| OpenFolder {
                folder: folder.into(),
                before: read_git_data(real_folder),
                is_whole: false,
                touched: HashSet::default(),
            });
        open.touched
            .extend(real.strip_prefix(real_folder).map(PathBuf::from));
        open.is_whole |= is_whole;
        if is_new || is_whole {
            log.add([Line::GitBegun {
                folder: open.folder.clone(),
                before: open.before.clone(),
                is_whole: open.is_whole,
            }]);
        }
    }

    /// Records the change of each folder that is no longer being changed.
    pub fn settle(&mut self, is_busy: impl Fn(&Path) -> bool, log: &mut Log) {
        for (real, open) in self.open.extract_if(|real, _| !is_busy(real)) {
            let (folder, now) = (open.folder.clone(), open.own_part_of(read_git_data(&real)));
            match GitChange::between_or_whole(folder, &open.before, &now, open.is_whole) {
                Some(change) => {
                    log.add([Line::GitChanged(change.clone())]);
                    self.changes.push(change);
                }
                None => log.add([Line::GitUnchanged(open.folder)]),
            }
        }
    }
}

impl OpenFolder {
    /// Returns `now` without what others have changed meanwhile, as in another working tree.
    fn own_part_of(&self, mut now: GitData) -> GitData {
        let has = |file: &str| self.touched.contains(Path::new(file));
        let has_all_refs =
            has("packed-refs") || self.touched.iter().any(|file| file.starts_with("reftable"));
        if self.is_whole || self.before.head.is_none() || now.head.is_none() {
            return now;
        }
        if !has("index") {
            now.index.clone_from(&self.before.index);
        }
        if has_all_refs {
            return now;
        }
        if !has("HEAD") {
            now.head.clone_from(&self.before.head);
        }
        if !has("refs/stash") && !has("logs/refs/stash") {
            now.stashes.clone_from(&self.before.stashes);
        }
        now.refs.retain(|name, _| has(name));
        let others = self.before.refs.iter().filter(|(name, _)| !has(name));
        now.refs
            .extend(others.map(|(name, commit)| (name.clone(), commit.clone())));
        // A linked working tree has no refs of its own.
        if let Some(RefTarget::Ref(branch)) = &now.head
            && let Some(commit) = now.refs.get(branch)
        {
            now.commit = Some(commit.clone());
        }
        now
    }
}
