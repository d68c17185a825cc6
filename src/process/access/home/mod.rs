//! Finds what of the home folder is closed to sandboxed commands and to reads that nobody approves.
//!
//! A list of files with credentials would always lack the next tool's. So every hidden entry is closed,
//! and only what builds need is opened.

mod credentials;
mod folder;
mod lists;
mod toolchains;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use credentials::StandIn;
use folder::{Home, existing_real_paths};

use super::{SYSTEM, temporary_folders};
use crate::config::{Folders, SandboxSettings};
use crate::effect::Opening;
use crate::files::{entries_in, expand_home, mode};
use crate::workspace::{self, Workspace};

/// A folder of settings is small, so only this many entries are searched for links.
const MAX_SETTINGS: usize = 50;

/// What is closed in the home folder.
#[derive(Default)]
pub struct ClosedHome {
    /// These are real paths.
    pub entries: Vec<PathBuf>,
    pub stand_ins: Vec<StandIn>,
}

/// What has to stay open, as real paths.
struct Open {
    home: Home,
    /// Nothing in these is closed: the project, the system's files, and what the user has opened.
    whole: Vec<PathBuf>,
    /// A folder of dotfiles may count as one of these, and yet hold what a closed link leads to.
    toolchains: BTreeSet<PathBuf>,
}

impl ClosedHome {
    /// The user has opened the places in `opened`, with any credentials in them. This blocks.
    pub fn find(project: &Workspace, folders: &Folders, opened: &[PathBuf]) -> Self {
        let Some(home) = workspace::home().map(Home) else {
            return Self::default();
        };
        let mut needed = [temporary_folders(), folders.own()].concat();
        needed.push(project.extent().top.clone());
        needed.extend(project.outside_git_folder());
        needed.extend(SYSTEM.iter().chain(&["/dev", "/proc"]).map(PathBuf::from));
        let mut whole = existing_real_paths(needed);
        // A project that holds the home folder opens none of its hidden entries.
        whole.retain(|path| !home.0.starts_with(path));
        whole.extend(existing_real_paths(opened.iter().cloned()));

        let hidden = existing_real_paths(home.hidden_entries());
        let toolchains = toolchains::find(&home, project, folders);
        let is_hidden = |place: &&PathBuf| {
            place.is_file() || hidden.iter().any(|entry| place.starts_with(entry))
        };
        let mut entries = credentials::find(toolchains.iter().filter(is_hidden), &home);
        let open = Open {
            home,
            whole,
            toolchains,
        };
        entries.retain(|file| !open.is_open_whole(file));
        let stand_ins = credentials::stand_ins(&entries, &open.home, project);
        for entry in &hidden {
            open.close_around(entry, &mut entries);
        }
        Self { entries, stand_ins }
    }
}

impl Open {
    fn is_open_whole(&self, real: &Path) -> bool {
        self.home.0.starts_with(real) || self.whole.iter().any(|place| real.starts_with(place))
    }

    fn is_open(&self, real: &Path) -> bool {
        self.is_open_whole(real) || self.toolchains.contains(real)
    }

    fn holds_something_open(&self, real: &Path) -> bool {
        let next_toolchain = self.toolchains.range(real.to_owned()..).next();
        self.whole
            .iter()
            .chain(next_toolchain)
            .any(|place| place.starts_with(real))
    }

    /// Closes all of a real path that is neither open nor on the way to something open. A link can only
    /// be closed where it leads.
    fn close_around(&self, real: &Path, closed: &mut Vec<PathBuf>) {
        if self.is_open(real) {
            return;
        }
        if !self.holds_something_open(real) && !self.home.is_shared(real) {
            closed.push(real.into());
            closed.extend(linked_settings(real).filter(|file| !self.is_open(file)));
            return;
        }
        for entry in entries_in(real) {
            if !entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                self.close_around(&entry.path(), closed);
                continue;
            }
            // No link is followed into a folder, since that could go round in a circle.
            let mut target = existing_real_paths([entry.path()]);
            target.retain(|target| !self.is_open(target) && !self.holds_something_open(target));
            closed.extend(target);
        }
    }
}

/// A manager of dotfiles may link each file of a folder by itself.
fn linked_settings(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = entries_in(folder).take(MAX_SETTINGS);
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let is_setting = |file: &PathBuf| {
        file.metadata()
            .is_ok_and(|found| found.is_file() && mode(&found) & 0o111 == 0)
    };
    existing_real_paths(links.map(|link| link.path()))
        .into_iter()
        .filter(is_setting)
}

/// The places that the user has opened to commands, for reading or for writing.
pub fn opened_in_home(settings: &SandboxSettings, openings: &[Opening]) -> Vec<PathBuf> {
    let configured = settings.readable.iter().chain(&settings.writable);
    let mut opened = Vec::from_iter(configured.map(|path| expand_home(path)));
    for opening in openings {
        if let Opening::Readable(path) | Opening::Folder(path) = opening {
            opened.push(path.clone());
        }
    }
    opened
}
