//! A read-only view of the project.

mod ignored;
mod names;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::Gitignore;

use crate::conversation::effect::Location;
use crate::files::{ReadError, expand_home, resolve};
use crate::text::excerpt;

const PROTECTED: [&str; 4] = [".git", ".redraft", ".redraftignore", ".mcp.json"];
const MAX_PATH_BYTES: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum PathError {
    #[error("the path is empty; name a file")]
    Empty,
    #[error("the path {0} is too long; choose a shorter one")]
    TooLong(String),
    #[error("Windows cannot have a file named \"{0}\", because {1}; choose another name")]
    Unnameable(String, &'static str),
    #[error("{0} is a file, not a folder, so nothing can be inside it; choose another path")]
    NotAFolder(String),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{0} is in .redraftignore, so it may be neither read nor written; do without it")]
    Ignored(String),
    #[error(".redraftignore, line {0}: {1}")]
    BadIgnore(usize, String),
}

#[derive(Debug)]
pub struct Workspace {
    root: PathBuf,
    /// Real paths that are protected wherever they lie: redraft's own folders, and the targets of protected links.
    guarded: Vec<PathBuf>,
    ignored: Gitignore,
}

impl Workspace {
    /// `root` is a real path.
    pub fn new(root: PathBuf, own: &[PathBuf]) -> Result<Self, PathError> {
        let named = PROTECTED.iter().map(Path::new);
        let guarded = named.chain(own.iter().map(PathBuf::as_path)).filter_map(|path| resolve(&root, path).ok());
        Ok(Self {
            guarded: guarded.filter(|path| !root.starts_with(path)).collect(),
            ignored: ignored::load(&root)?,
            root,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where a path from the model really leads. Nothing has to exist there yet.
    pub fn locate(&self, given: &str) -> Result<Location, PathError> {
        if given.trim().is_empty() {
            return Err(PathError::Empty);
        }
        if given.len() > MAX_PATH_BYTES {
            return Err(PathError::TooLong(excerpt(given, 60)));
        }
        let path = expand_home(given);
        if let Some((name, why)) = cfg!(windows).then(|| names::misread_by_windows(&path)).flatten() {
            return Err(PathError::Unnameable(excerpt(&name, 60), why));
        }
        let real = resolve(&self.root, &path).map_err(|(at, error)| match error.kind() {
            io::ErrorKind::NotADirectory => PathError::NotAFolder(self.show(&at)),
            _ => ReadError::Io(self.show(&at), error).into(),
        })?;
        if self.hides(&real) || self.hides(&self.root.join(&path)) {
            return Err(PathError::Ignored(excerpt(given, 200)));
        }
        let protected = self.has_protected_name(&path)
            || self.has_protected_name(&real)
            || self.guarded.iter().any(|guarded| real.starts_with(guarded));
        Ok(Location { shown: self.show(&real), inside: real.starts_with(&self.root), protected, real })
    }

    /// Like [`Self::locate`], for a path that has to name a file.
    pub fn locate_file(&self, given: &str) -> Result<Location, PathError> {
        if !given.is_empty() && matches!(given.rsplit(std::path::is_separator).next(), Some("" | "." | "..")) {
            return Err(ReadError::Folder(excerpt(given, 200)).into());
        }
        self.locate(given)
    }

    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
            Ok(relative) => relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            Err(_) => path.display().to_string(),
        }
    }

    /// Walks what no ignore file hides. Links are not followed.
    pub fn walker(self: &Arc<Self>, start: &Path) -> ignore::WalkBuilder {
        let (workspace, mut builder) = (Arc::clone(self), ignore::WalkBuilder::new(start));
        builder.hidden(false).require_git(false).filter_entry(move |entry| {
            entry.file_name() != ".git"
                && !workspace.hides_entry(entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()))
        });
        builder
    }

    /// Tells whether [`Self::walker`] leaves out an entry of a folder that it enters, given its path from the root.
    pub fn ignore_rules(self: &Arc<Self>) -> impl FnMut(&Path, bool) -> bool + Send {
        let mut matchers = self.walker(&self.root).build_matchers();
        move |path, is_folder| {
            path.file_name().is_some_and(|name| name == ".git")
                || self.ignored.matched(path, is_folder).is_ignore()
                || matchers.iter_mut().any(|matcher| matcher.matched(path, is_folder).is_ignore())
        }
    }

    fn hides_entry(&self, path: &Path, is_folder: bool) -> bool {
        !self.ignored.is_empty() && path.starts_with(&self.root) && self.ignored.matched(path, is_folder).is_ignore()
    }

    /// As in git, nothing inside a hidden folder can be brought back.
    fn hides(&self, path: &Path) -> bool {
        let mut inside = path.ancestors().take_while(|folder| *folder != self.root);
        inside.any(|part| self.hides_entry(part, part != path || path.is_dir()))
    }

    fn has_protected_name(&self, path: &Path) -> bool {
        // Case is ignored because many file systems ignore it.
        let mut names = path.strip_prefix(&self.root).unwrap_or(path).iter();
        names.any(|name| PROTECTED.iter().any(|protected| name.eq_ignore_ascii_case(protected)))
    }
}
