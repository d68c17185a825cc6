//! Goes through a tree of folders on several threads. Search, listing, the file picker and undo all
//! use this, so they agree on what is ignored.

use std::ffi::{OsStr, OsString};
use std::fs::{DirEntry, FileType, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tokio_util::sync::CancellationToken;

use super::hidden::Hidden;
use super::ignore_rules::IgnoreRules;

const MAX_THREADS: usize = 8;

/// One entry of a folder. Links are not followed.
pub struct Entry<'a> {
    pub path: PathBuf,
    pub kind: FileType,
    pub is_ignored: bool,
    listed: &'a Listed,
    folder_from_start: &'a Path,
    rules: &'a IgnoreRules,
}

/// What a walk does after an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// The walk goes on, and into the entry if that is a folder.
    Enter,
    Skip,
    Quit,
}

/// One walk, from the real folder `start`.
pub struct Walk<'a> {
    /// No ignore file above this folder counts.
    pub(super) top: PathBuf,
    pub(super) start: &'a Path,
    /// If there is one, this folder is listed in the place of `start`.
    pub(super) mirror: Option<&'a Path>,
    /// The rules of `.redraftignore`. With none, only git's rules count.
    pub(super) hidden: Option<&'a Hidden>,
    pub(super) stop: &'a CancellationToken,
}

/// A folder that is still to be listed.
struct Folder {
    path: PathBuf,
    inherited: IgnoreRules,
}

/// What a folder lists. The name is kept, since a `DirEntry` copies it each time that it is asked.
struct Listed {
    name: OsString,
    entry: DirEntry,
}

impl Entry<'_> {
    /// This is quicker than asking by the whole path.
    pub fn metadata(&self) -> Option<Metadata> {
        self.listed.entry.metadata().ok()
    }

    /// The way to the entry from where the walk began.
    pub fn path_from_start(&self) -> PathBuf {
        joined(self.folder_from_start, &self.listed.name)
    }

    /// Whether git tracks the entry, or anything in it.
    pub fn is_tracked(&self) -> bool {
        self.rules.tracks(&self.listed.name, self.kind.is_dir())
    }
}

impl<'a> Walk<'a> {
    /// A walk through a whole tree, in which only that is ignored which git ignores.
    pub fn as_git_sees(top: &'a Path, stop: &'a CancellationToken) -> Self {
        Self {
            top: top.into(),
            start: top,
            mirror: None,
            hidden: None,
            stop,
        }
    }

    /// Lists the entries of another folder as if they were here, under the ignore files of here.
    pub fn of_mirror(self, mirror: &'a Path) -> Self {
        Self {
            mirror: Some(mirror),
            ..self
        }
    }

    /// Whether a rule such as `logs/*` ignores a file in the first folder whatever its name is.
    pub fn ignores_any_name(&self) -> bool {
        IgnoreRules::of_folder(&self.top, self.start).ignores(
            self.start,
            "any name".as_ref(),
            false,
        )
    }

    /// Shows each entry to `visit`, with the state of the thread that found it. Returns those
    /// states, and whether the walk came to its end.
    pub fn run<State: Send>(
        &self,
        mut new_state: impl FnMut() -> State,
        visit: impl Fn(&mut State, &Entry<'_>) -> Next + Sync,
    ) -> (Vec<State>, bool) {
        let threads = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MAX_THREADS);
        let mut states: Vec<State> = (0..threads).map(|_| new_state()).collect();
        let rules = match self.hidden {
            Some(_) => IgnoreRules::of_folder(&self.top, self.start),
            None => IgnoreRules::of_git_alone(self.start),
        };
        let mut level = self.visit_all(self.start, &self.list(self.start), &rules, |entry| {
            visit(&mut states[0], entry)
        });
        while let Some(folders) = level.take_if(|folders| !folders.is_empty()) {
            level = self.run_level(folders, &mut states, &visit);
        }
        (states, level.is_some())
    }

    /// Shares these folders out among the threads. Returns their subfolders, or `None` to quit.
    fn run_level<State: Send>(
        &self,
        folders: Vec<Folder>,
        states: &mut [State],
        visit: &(impl Fn(&mut State, &Entry<'_>) -> Next + Sync),
    ) -> Option<Vec<Folder>> {
        let threads = folders.len().min(states.len());
        let waiting = Mutex::new(folders);
        let take_one = || crate::lock(&waiting).pop();
        let work = |state: &mut State| {
            let mut subfolders = Vec::new();
            while let Some(Folder { path, inherited }) = take_one() {
                let entries = self.list(&path);
                let has = |name: &str| {
                    self.mirror.is_some() || entries.iter().any(|entry| entry.name == name)
                };
                let rules = inherited.with_files_of(&path, has);
                subfolders
                    .extend(self.visit_all(&path, &entries, &rules, |entry| visit(state, entry))?);
            }
            Some(subfolders)
        };
        let shares: Option<Vec<Vec<Folder>>> = std::thread::scope(|scope| {
            let workers: Vec<_> = states[..threads]
                .iter_mut()
                .map(|state| scope.spawn(|| work(state)))
                .collect();
            workers
                .into_iter()
                .map(|worker| worker.join().ok()?)
                .collect()
        });
        Some(shares?.into_iter().flatten().collect())
    }

    /// Visits the entries of one folder. Returns the subfolders to enter, or `None` to quit.
    fn visit_all(
        &self,
        folder: &Path,
        entries: &[Listed],
        rules: &IgnoreRules,
        mut visit: impl FnMut(&Entry<'_>) -> Next,
    ) -> Option<Vec<Folder>> {
        let folder_from_start = folder.strip_prefix(self.start).unwrap_or(folder);
        let mut subfolders = Vec::new();
        for listed in entries {
            if self.stop.is_cancelled() {
                return None;
            }
            let Ok(kind) = listed.entry.file_type() else {
                continue;
            };
            let name = &listed.name;
            let path = joined(folder, name);
            let is_hidden = |hidden: &Hidden| hidden.hides_entry(&path, kind.is_dir());
            let is_ignored =
                self.hidden.is_some_and(is_hidden) || rules.ignores(folder, name, kind.is_dir());
            let entry = Entry {
                path,
                kind,
                is_ignored,
                listed,
                folder_from_start,
                rules,
            };
            match visit(&entry) {
                Next::Quit => return None,
                Next::Enter if kind.is_dir() => {
                    subfolders.push(Folder {
                        path: entry.path,
                        inherited: rules.for_subfolder(folder, name),
                    });
                }
                Next::Enter | Next::Skip => {}
            }
        }
        Some(subfolders)
    }

    /// A folder that cannot be read counts as empty.
    fn list(&self, folder: &Path) -> Vec<Listed> {
        let entries = match (self.mirror, folder.strip_prefix(self.start)) {
            (Some(mirror), Ok(relative)) => mirror.join(relative).read_dir(),
            _ => folder.read_dir(),
        };
        let with_name = |entry: DirEntry| Listed {
            name: entry.file_name(),
            entry,
        };
        Vec::from_iter(entries.into_iter().flatten().flatten().map(with_name))
    }
}

/// Unlike `Path::join`, this allocates only once, which shows when it is done for every file.
fn joined(folder: &Path, name: &OsStr) -> PathBuf {
    let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
    path.push(folder);
    path.push(name);
    path
}
