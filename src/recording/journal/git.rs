//! Reads what a git folder says just before a command changes that, and again just after.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::conversation::{GitChange, GitData};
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
        let open = match self.open.remove(real_folder) {
            Some(open) if open.is_whole || !is_whole => {
                self.open.insert(real_folder.into(), open);
                return;
            }
            Some(open) => OpenFolder { is_whole, ..open },
            None => OpenFolder {
                folder: folder.into(),
                before: read_git_data(real_folder),
                is_whole,
            },
        };
        log.add([Line::GitBegun {
            folder: open.folder.clone(),
            before: open.before.clone(),
            is_whole,
        }]);
        self.open.insert(real_folder.into(), open);
    }

    /// Records the change of each folder that is no longer being changed.
    pub fn settle(&mut self, is_busy: impl Fn(&Path) -> bool, log: &mut Log) {
        for (real, open) in self.open.extract_if(|real, _| !is_busy(real)) {
            match GitChange::between(open.folder.clone(), &open.before, &read_git_data(&real)) {
                Some(mut change) => {
                    change.is_whole |= open.is_whole;
                    log.add([Line::GitChanged(change.clone())]);
                    self.changes.push(change);
                }
                None => log.add([Line::GitUnchanged(open.folder)]),
            }
        }
    }
}
