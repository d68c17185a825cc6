//! A read-only view of the project.

mod ignored;
mod names;
mod node;
mod resolve;
mod survey;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::Gitignore;
pub use node::{Node, mode, recall};
pub use resolve::resolve;
pub use survey::{FileDigests, digest};

use crate::conversation::effect::Location;
use crate::text::file::TextFile;
use crate::text::{cause, excerpt, size};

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
    #[error("{0} is a folder; name a file inside it")]
    Folder(String),
    #[error("{0} is a device, socket or pipe, not a regular file")]
    Special(String),
    #[error("{0} is a binary file of {size}, and only text can be read or changed", size = size(*.1))]
    Binary(String, u64),
    #[error("{0} has {size}, over the limit of {limit} (limits.file_bytes); search it, or use a command", size = size(*.1), limit = size(*.2))]
    TooLarge(String, u64, u64),
    #[error("{0} cannot be read: {cause}", cause = cause(.1))]
    Io(String, io::Error),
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
            _ => PathError::Io(self.show(&at), error),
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
            return Err(PathError::Folder(excerpt(given, 200)));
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

pub fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| path.into())
}

/// The bytes of a regular file of at most `limit` bytes, or `None` if nothing is there.
pub fn read_bytes(path: &Path, shown: &str, limit: u64) -> Result<Option<Vec<u8>>, PathError> {
    let failed = |error| PathError::Io(shown.into(), error);
    // Looked at before it is opened, since opening a pipe blocks.
    let length = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(failed(error)),
        Ok(metadata) if metadata.is_dir() => return Err(PathError::Folder(shown.into())),
        Ok(metadata) if !metadata.is_file() => return Err(PathError::Special(shown.into())),
        Ok(metadata) => metadata.len(),
    };
    let mut bytes = Vec::new();
    if length <= limit {
        bytes.reserve_exact(length as usize + 1);
        File::open(path).and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes)).map_err(failed)?;
    }
    match length.max(bytes.len() as u64) {
        length if length > limit => Err(PathError::TooLarge(shown.into(), length, limit)),
        _ => Ok(Some(bytes)),
    }
}

pub fn read_text(path: &Path, shown: &str, limit: u64) -> Result<Option<TextFile>, PathError> {
    read_bytes(path, shown, limit)?.map(|bytes| decode(bytes, shown)).transpose()
}

pub fn decode(bytes: Vec<u8>, shown: &str) -> Result<TextFile, PathError> {
    let length = bytes.len() as u64;
    TextFile::decode(bytes).ok_or_else(|| PathError::Binary(shown.into(), length))
}

/// A small file that a person wrote, as plain text with LF however they saved it.
pub fn read_authored(path: &Path) -> Result<Option<String>, PathError> {
    const LIMIT: u64 = 1_000_000;
    Ok(read_text(path, &path.display().to_string(), LIMIT)?.map(|file| file.view().text().replace('\r', "\n")))
}
