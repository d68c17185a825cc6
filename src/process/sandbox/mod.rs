//! Limits a command in `auto` mode: it may read anything, write in a few folders, and use no
//! network.

mod access;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "macos", test))]
mod macos;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use access::{Access, Unavailable};

use crate::config::{Folders, SandboxSettings};
use crate::files::resolve;

const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
/// These lie under the home folder.
const CACHES: [&str; 7] = [
    ".cache",
    "Library/Caches",
    ".npm",
    "go/pkg/mod",
    ".gradle/caches",
    ".m2/repository",
    ".nuget/packages",
];
/// These lie under cargo's folder, the rest of which holds programs and their settings.
const CARGO_CACHES: [&str; 6] = [
    "registry",
    "git",
    ".package-cache",
    ".package-cache-mutate",
    ".global-cache",
    ".global-cache-journal",
];
const SIGNS_OF_A_BLOCK: [&str; 10] = [
    "permission denied",
    "operation not permitted",
    "read-only file system",
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "couldn't connect to server",
    "getaddrinfo",
    " eperm",
    "out of pty",
];

/// A sandbox confines the commands of one project.
#[derive(Clone, Debug)]
pub struct Sandbox {
    access: Access,
    /// This folder is writable too, and is given to the command as TMPDIR.
    pub temporary: Option<PathBuf>,
}

impl Sandbox {
    /// Checks that this machine has a sandbox.
    pub fn check() -> Result<(), Unavailable> {
        #[cfg(target_os = "linux")]
        return linux::check();
        #[cfg(target_os = "macos")]
        return macos::check();
        #[cfg(not(any(target_os = "linux", target_os = "macos")))]
        Err(Unavailable::UnsupportedSystem)
    }

    pub fn new(project: &Path, folders: &Folders, settings: &SandboxSettings) -> Self {
        let variable = |name| {
            std::env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let home = std::env::home_dir();
        let cargo = variable("CARGO_HOME").or_else(|| Some(home.as_ref()?.join(".cargo")));
        let mut writable = vec![project.to_owned(), std::env::temp_dir()];
        writable.extend(
            TEMPORARY
                .map(PathBuf::from)
                .into_iter()
                .chain(variable("XDG_CACHE_HOME")),
        );
        writable.extend(
            home.iter()
                .flat_map(|home| CACHES.map(|cache| home.join(cache))),
        );
        writable.extend(
            cargo
                .iter()
                .flat_map(|cargo| CARGO_CACHES.map(|cache| cargo.join(cache))),
        );
        writable.extend(
            settings
                .writable
                .iter()
                .map(|path| crate::files::expand_home(path)),
        );
        let real = |paths: Vec<PathBuf>| {
            paths
                .iter()
                .filter_map(|path| resolve(project, path).ok())
                .collect()
        };
        let access = Access {
            writable: real(writable),
            closed: real(folders.own()),
            network: settings.network,
        };
        Self {
            access,
            temporary: None,
        }
    }

    #[cfg(any(target_os = "linux", target_os = "macos"))]
    fn access_with_temporary(&self) -> Access {
        let mut access = self.access.clone();
        access.writable.extend(self.temporary.clone());
        access
    }

    /// Returns whether redraft's own files lie in the temporary folder, so that commands need
    /// another.
    pub fn lacks_temporary(&self) -> bool {
        let temporary = dunce::canonicalize(std::env::temp_dir()).unwrap_or_default();
        self.access
            .closed
            .iter()
            .any(|closed| closed.starts_with(&temporary))
    }

    /// A sandbox refuses with ordinary errors, so this is a guess.
    pub fn seems_to_have_blocked(output: &str) -> bool {
        let output = output.to_lowercase();
        SIGNS_OF_A_BLOCK.iter().any(|sign| output.contains(sign))
    }

    /// Returns the words that go before the command's own.
    pub(super) fn launcher(&self) -> Vec<OsString> {
        #[cfg(target_os = "macos")]
        return macos::launcher(&self.access_with_temporary());
        #[cfg(not(target_os = "macos"))]
        Vec::new()
    }

    /// Calls `spawn` so that what it starts is confined.
    pub(super) fn confine<T: Send>(
        &self,
        spawn: impl FnOnce() -> io::Result<T> + Send,
    ) -> io::Result<T> {
        Self::check().map_err(io::Error::other)?;
        #[cfg(target_os = "linux")]
        return linux::confine(&self.access_with_temporary(), spawn);
        #[cfg(not(target_os = "linux"))]
        spawn()
    }
}
