//! Defines what a confined command may reach. Each system's sandbox enforces this in its own way.

mod caches;
mod hidden_files;
mod home;
mod path_list;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use caches::{Cache, missing_caches, refillable_caches};
pub use hidden_files::HiddenFiles;
pub use home::{ClosedHome, StandIn, opened_in_home};
use serde::{Deserialize, Serialize};
pub use variables::secret_variables;

use crate::config::{Folders, SandboxSettings};
use crate::effect::Opening;
use crate::files::{expand_home, resolve};
use crate::workspace::Workspace;

/// A read-only command needs these to start at all: programs, libraries and their settings.
const SYSTEM: [&str; 16] = [
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/usr",
    "/etc",
    "/opt",
    "/nix/store",
    "/gnu/store",
    "/snap",
    "/home/linuxbrew",
    "/System/Library",
    "/Library/Developer",
    "/Applications/Xcode.app",
    "/private/var/select",
];

/// Git runs what these name, and would later do so outside the sandbox.
pub const GIT_PROGRAMS: [&str; 2] = ["hooks", "config"];

/// All that a confined command may reach. Every path is a real one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Access {
    pub purpose: Purpose,
    #[serde(with = "path_list")]
    pub readable: Vec<PathBuf>,
    /// These are redraft's keys and records, which cannot be read even inside a readable folder.
    #[serde(with = "path_list")]
    pub unreadable: Vec<PathBuf>,
    /// These hidden entries of the home cannot be read either, unless the user opens one.
    #[serde(with = "path_list")]
    pub unreadable_in_home: Vec<PathBuf>,
    /// These credentials lie in a cache, where Landlock cannot close them without closing each new
    /// file too. The broker has them seem not to be there.
    #[serde(skip)]
    pub withheld: Vec<PathBuf>,
    /// The broker keeps the command from these.
    #[serde(skip)]
    pub hidden: Option<Arc<HiddenFiles>>,
    /// With no broker, the hidden files that there are when the command starts cannot be read.
    #[serde(with = "path_list")]
    pub hidden_paths: Vec<PathBuf>,
    #[serde(with = "path_list")]
    pub writable: Vec<PathBuf>,
    /// These are redraft's own folders, which cannot be written even inside a writable folder.
    #[serde(with = "path_list")]
    pub unwritable: Vec<PathBuf>,
    /// These are git's hooks and configuration. They cannot be written either, and yet git has to
    /// make new files beside them.
    #[serde(with = "path_list")]
    pub git_programs: Vec<PathBuf>,
    /// A stage that is a copy can be read and written, although it lies among redraft's own files.
    #[serde(with = "path_list")]
    pub stage: Vec<PathBuf>,
    /// A stage's git reads its objects in these folders of the real project, which is unreadable.
    #[serde(with = "path_list")]
    pub borrowed: Vec<PathBuf>,
    pub network: Network,
    /// The user's own loopback ports that a command with a private network may reach.
    pub ports: Vec<u16>,
    /// The port of loopback on which its proxy listens.
    pub proxy: Option<u16>,
}

/// What a command is confined for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// It builds and tests, in `auto` mode.
    Work,
    /// It only looks, so it may not even change a file's mode or times.
    Look,
    /// It is outside the sandbox, and only kept away from the real project of a stage.
    Anything,
}

/// Whom a command can connect to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Network {
    /// It reaches only its proxy, and what other sandboxed commands serve.
    Private,
    /// It has this machine's network, and not the user's Unix sockets.
    Shared,
    /// It has those sockets too.
    Open,
}

impl Access {
    /// The access of a command in `auto` mode. `scratch` are the temporary folders and caches
    /// that it may write. This looks at the disk, so it blocks.
    pub fn for_work(
        workspace: &Workspace,
        folders: &Folders,
        settings: &SandboxSettings,
        openings: &[Opening],
        scratch: Vec<PathBuf>,
    ) -> Self {
        let root = workspace.root();
        let mut network = Network::Private;
        let mut ports = settings.ports.clone();
        let mut writable = scratch;
        writable.extend([root.into(), "/dev/shm".into()]);
        for opening in openings {
            match opening {
                Opening::Folder(folder) => writable.push(folder.clone()),
                Opening::Readable(_) => {}
                Opening::Port(port) => ports.push(*port),
                Opening::Network => network = Network::Shared,
            }
        }
        if settings.network {
            network = Network::Open;
        }

        let mut writable = outermost(&writable);
        // The project is named even inside a temporary folder, which may not be writable whole.
        writable.push(root.into());
        writable.extend(settings.writable.iter().map(|path| expand_home(path)));
        let mut git_programs = Vec::new();
        if let Some(git_folder) = workspace.outside_git_folder() {
            git_programs.extend(GIT_PROGRAMS.map(|name| git_folder.join(name)));
            writable.push(git_folder);
        }
        Self {
            purpose: Purpose::Work,
            unreadable: real_paths(root, &folders.private()),
            writable: real_paths(root, &writable),
            unwritable: real_paths(root, &folders.own()),
            git_programs: real_paths(root, &git_programs),
            network,
            ports,
            ..Self::for_anything()
        }
    }

    /// The access of a program that is outside the sandbox, before anything is closed to it.
    pub fn for_anything() -> Self {
        Self {
            purpose: Purpose::Anything,
            readable: vec!["/".into()],
            unreadable: Vec::new(),
            writable: vec!["/".into()],
            unwritable: Vec::new(),
            git_programs: Vec::new(),
            stage: Vec::new(),
            borrowed: Vec::new(),
            network: Network::Open,
            ports: Vec::new(),
            unreadable_in_home: Vec::new(),
            withheld: Vec::new(),
            hidden: None,
            hidden_paths: Vec::new(),
            proxy: None,
        }
    }

    /// The access of a program that redraft runs itself, to change one folder.
    pub fn for_writing_in(folder: &Path) -> Self {
        Self {
            purpose: Purpose::Work,
            writable: real_paths(Path::new("/"), &[folder.into()]),
            network: Network::Private,
            ..Self::for_anything()
        }
    }

    /// The access of a command that only looks, at these places and the system's own files.
    pub fn for_looking(places: &[PathBuf], folders: &Folders) -> Self {
        let root = Path::new("/");
        let mut readable = Vec::from(SYSTEM.map(PathBuf::from));
        readable.retain(|folder| folder.exists());
        readable.extend_from_slice(places);
        Self {
            purpose: Purpose::Look,
            readable: real_paths(root, &readable),
            unreadable: real_paths(root, &folders.private()),
            writable: Vec::new(),
            network: Network::Private,
            ..Self::for_anything()
        }
    }

    /// All that cannot be read inside a readable folder.
    pub fn all_unreadable(&self) -> Vec<PathBuf> {
        [&self.unreadable[..], &self.unreadable_in_home].concat()
    }

    pub fn lets_read(&self, path: &Path) -> bool {
        is_below_any(path, &self.stage)
            || is_below_any(path, &self.borrowed)
            || (is_below_any(path, &self.readable) && !is_below_any(path, &self.all_unreadable()))
    }

    pub fn lets_write(&self, path: &Path) -> bool {
        if is_below_any(path, &self.stage) {
            return true;
        }
        let is_new_beside_closed = !path.exists()
            && existing_ancestor(path).is_some_and(|folder| self.contains_unwritable(folder));
        is_below_any(path, &self.writable) && !self.is_unwritable(path) && !is_new_beside_closed
    }

    /// Whether a command may change what is at this real path. Unlike [`Self::lets_write`], this does not
    /// look at the disk.
    #[cfg(target_os = "linux")]
    pub fn is_open_to_changes(&self, path: &Path) -> bool {
        use crate::files::is_within;

        let is_in = |folders: &[PathBuf]| folders.iter().any(|folder| is_within(path, folder));
        is_in(&self.stage)
            || (is_in(&self.writable) && !is_in(&self.unwritable) && !is_in(&self.git_programs))
    }

    /// Whether no opening could make this path writable.
    pub fn is_unwritable(&self, path: &Path) -> bool {
        is_below_any(path, &self.unwritable) || is_below_any(path, &self.git_programs)
    }

    /// Whether redraft's own files lie below this folder. On Linux, nothing new can then be made
    /// directly in it.
    pub fn contains_unwritable(&self, folder: &Path) -> bool {
        self.unwritable
            .iter()
            .any(|closed| closed.starts_with(folder))
    }
}

/// The folders in which programs put their temporary files, as the system names them.
pub fn temporary_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()]
}

/// The temporary folders and caches of the user's, which commands share with their own programs.
pub fn scratch_places(project: &Path) -> Vec<PathBuf> {
    [temporary_folders(), caches::all(project)].concat()
}

/// The path itself if it exists, or else the nearest folder above it that does.
pub fn existing_ancestor(path: &Path) -> Option<&Path> {
    path.ancestors().find(|ancestor| ancestor.exists())
}

fn is_below_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// A command could replace an inner path with a link, which would open the link's target to the
/// next command.
fn outermost(paths: &[PathBuf]) -> Vec<PathBuf> {
    let is_inner = |path: &Path| {
        path.parent()
            .is_some_and(|above| is_below_any(above, paths))
    };
    paths
        .iter()
        .filter(|path| !is_inner(path))
        .cloned()
        .collect()
}

fn real_paths(base: &Path, paths: &[PathBuf]) -> Vec<PathBuf> {
    paths
        .iter()
        .filter_map(|path| resolve(base, path).ok())
        .collect()
}
