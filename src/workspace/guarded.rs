//! Knows the places that a model may not use freely, wherever they lie.

use std::path::{Path, PathBuf};

use super::view::View;
use crate::files::{is_within, resolve};

const PROTECTED_NAMES: [&str; 4] = [".git", ".redraft", ".redraftignore", ".mcp.json"];

/// The guarded places of one workspace, as real paths.
#[derive(Clone, Debug)]
pub struct Guarded {
    /// A change to these always asks: redraft's own folders, and the targets of protected links.
    protected: Vec<PathBuf>,
    own_folders: Vec<PathBuf>,
    /// No consent opens the folder with the keys and the sign-ins.
    keys: Option<PathBuf>,
    /// This is the user's home folder, if that lies in the workspace.
    home: Option<PathBuf>,
}

impl Guarded {
    /// `own` are redraft's own folders.
    pub fn new(root: &Path, own: &[PathBuf]) -> Self {
        let own_folders = Vec::from_iter(own.iter().filter_map(|path| resolve(root, path).ok()));
        let named = PROTECTED_NAMES.map(|name| resolve(root, Path::new(name)));
        let mut protected = Vec::from_iter(named.into_iter().flatten());
        protected.extend(own_folders.clone());
        protected.retain(|path| !root.starts_with(path));
        Self {
            protected,
            own_folders,
            keys: None,
            home: home().filter(|home| home.starts_with(root)),
        }
    }

    pub fn set_keys(&mut self, real: Option<PathBuf>) {
        self.keys = real;
    }

    pub fn seen_through(&self, view: &View) -> Self {
        let protected = self
            .protected
            .iter()
            .filter(|path| !view.root.starts_with(path));
        Self {
            protected: protected.map(|path| view.place_of(path)).collect(),
            home: self.home.as_ref().map(|home| view.place_of(home)),
            ..self.clone()
        }
    }

    pub fn protects(&self, real: &Path, root: &Path) -> bool {
        has_protected_name(real, root) || self.protected.iter().any(|place| real.starts_with(place))
    }

    pub fn is_among_keys(&self, real: &Path) -> bool {
        self.keys
            .as_ref()
            .is_some_and(|keys| real.starts_with(keys))
    }

    pub fn is_own(&self, real: &Path, root: &Path) -> bool {
        self.own_folders
            .iter()
            .any(|own| is_within(real, own) && !is_within(root, own))
    }

    pub fn overlaps_own_folders(&self, real: &Path) -> bool {
        self.own_folders
            .iter()
            .any(|own| real.starts_with(own) || own.starts_with(real))
    }

    pub fn is_hidden_in_home(&self, real: &Path) -> bool {
        let inside = self
            .home
            .as_ref()
            .and_then(|home| real.strip_prefix(home).ok());
        inside.is_some_and(|inside| inside.as_os_str().as_encoded_bytes().starts_with(b"."))
    }
}

pub fn has_protected_name(path: &Path, root: &Path) -> bool {
    // Case is ignored because many file systems ignore it.
    let mut names = path.strip_prefix(root).unwrap_or(path).iter();
    names.any(|name| {
        PROTECTED_NAMES
            .iter()
            .any(|protected| name.eq_ignore_ascii_case(protected))
    })
}

/// The real path of the user's home folder.
pub fn home() -> Option<PathBuf> {
    dunce::canonicalize(std::env::home_dir()?).ok()
}
