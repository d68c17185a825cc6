//! Defines the place where a project's files are read and its commands run.
//!
//! A path from a model becomes a [`Location`]. To read there takes a [`Readable`], which is free
//! inside the workspace and needs the user's consent outside it. Nothing here writes.

mod error;
mod git_config;
mod hidden;
mod ignore_rules;
mod location;
mod names;
mod repository;
mod walk;

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

pub use error::PathError;

pub use git_config::GitConfig;
use ignore::gitignore::Gitignore;
pub use location::{Location, Readable};
pub use repository::Repository;
use tokio_util::sync::CancellationToken;
pub use walk::{Entry, Next, Walk};

use crate::conversation::show_relative;
use crate::files::{self, ReadError, expand_home, resolve};
use crate::text::excerpt;
use crate::text::file::TextFile;

const PROTECTED: [&str; 4] = [".git", ".redraft", ".redraftignore", ".mcp.json"];
const MAX_PATH_BYTES: usize = 4096;

/// A read-only view of the folder that is worked in.
#[derive(Debug)]
pub struct Workspace {
    root: PathBuf,
    repository: Option<Repository>,
    /// These real paths are protected wherever they lie: redraft's own folders, and the targets of
    /// protected links.
    guarded: Vec<PathBuf>,
    /// The real paths of redraft's own folders.
    own_folders: Vec<PathBuf>,
    /// The rules of `.redraftignore`.
    hidden: Gitignore,
}

/// Something other than a folder that a walk has come across.
pub struct WalkedFile {
    pub location: Location,
    /// Only a regular file can be read. A link could lead out of the place that was permitted.
    pub readable: Option<Readable>,
}

impl Workspace {
    /// `root` is a real path, and `own` are redraft's own folders.
    pub fn new(root: PathBuf, own: &[PathBuf]) -> Result<Self, PathError> {
        let named = PROTECTED
            .iter()
            .map(Path::new)
            .chain(own.iter().map(PathBuf::as_path));
        let guarded = named
            .filter_map(|path| resolve(&root, path).ok())
            .filter(|path| !root.starts_with(path));
        Ok(Self {
            guarded: guarded.collect(),
            own_folders: own
                .iter()
                .filter_map(|path| resolve(&root, path).ok())
                .collect(),
            repository: Repository::find(&root),
            hidden: hidden::load(&root)?,
            root,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn repository(&self) -> Option<&Repository> {
        self.repository.as_ref()
    }

    /// The top of the repository's working tree, or the root where there is no repository.
    pub fn top(&self) -> &Path {
        self.repository
            .as_ref()
            .map_or(&self.root, |repository| &repository.top)
    }

    /// The folder with the repository's objects, if that lies outside, as for a linked worktree or
    /// a package of a monorepo.
    pub fn outside_git_folder(&self) -> Option<PathBuf> {
        let folder = self.repository.as_ref()?.proven_common_folder(&self.root)?;
        (!folder.starts_with(&self.root)).then_some(folder)
    }

    /// All that git has to read outside the working tree.
    pub fn git_places(&self) -> Vec<PathBuf> {
        let repository = self.repository.as_ref();
        let mut places =
            GitConfig::users_files(repository.map(|repository| &*repository.git_folder));
        places.extend(self.outside_git_folder());
        if self.top() != self.root {
            let above = [".git", ".mailmap", ".gitattributes"].map(|name| self.top().join(name));
            places.extend(
                above
                    .into_iter()
                    .filter(|file| file.is_file() && !file.is_symlink()),
            );
        }
        places
    }

    /// Whether a real path lies in one of redraft's own folders, or has one below it.
    pub fn overlaps_own_folders(&self, path: &Path) -> bool {
        self.own_folders
            .iter()
            .any(|own| path.starts_with(own) || own.starts_with(path))
    }

    /// Finds where a path from the model really leads. Nothing has to exist there yet.
    pub fn locate(&self, given: &str) -> Result<Location, PathError> {
        if given.trim().is_empty() {
            return Err(PathError::Empty);
        }
        if given.len() > MAX_PATH_BYTES {
            return Err(PathError::TooLong(excerpt(given, 60)));
        }
        let path = expand_home(given);
        if cfg!(windows)
            && let Some((name, why)) = names::misread_by_windows(&path)
        {
            return Err(PathError::Unnameable(excerpt(&name, 60), why));
        }
        let real = resolve(&self.root, &path).map_err(|(at, error)| match error.kind() {
            io::ErrorKind::NotADirectory => PathError::NotAFolder(self.show(&at)),
            _ => ReadError::Io(self.show(&at), error).into(),
        })?;
        if self.hides(&real) || self.hides(&self.root.join(&path)) {
            return Err(PathError::Ignored(excerpt(given, 200)));
        }
        let mut location = self.location_of(real);
        location.protected |= self.has_protected_name(&path);
        Ok(location)
    }

    /// Like [`Self::locate`], for a path that has to name a file.
    pub fn locate_file(&self, given: &str) -> Result<Location, PathError> {
        if !given.is_empty()
            && matches!(
                given.rsplit(std::path::is_separator).next(),
                Some("" | "." | "..")
            )
        {
            return Err(ReadError::Folder(excerpt(given, 200)).into());
        }
        self.locate(given)
    }

    /// The location of an entry itself, which may be a link. Returns `None` unless the path plainly
    /// lies inside.
    pub fn locate_entry(&self, relative: &Path) -> Option<Location> {
        let is_plain = relative
            .components()
            .all(|part| matches!(part, std::path::Component::Normal(_)));
        is_plain.then(|| self.location_of(self.root.join(relative)))
    }

    fn location_of(&self, real: PathBuf) -> Location {
        let protected = self.has_protected_name(&real)
            || self.guarded.iter().any(|guarded| real.starts_with(guarded));
        Location {
            shown: self.show(&real),
            inside: real.starts_with(&self.root),
            protected,
            real,
        }
    }

    /// The way from the root to a real path. Returns `None` if that lies outside.
    pub fn relative<'a>(&self, real: &'a Path) -> Option<&'a Path> {
        real.strip_prefix(&self.root).ok()
    }

    /// A path as people and the model see it: relative inside the workspace, and absolute outside.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
            Ok(relative) => show_relative(relative),
            Err(_) => path.display().to_string(),
        }
    }

    /// Permission to read, which needs no consent inside the workspace.
    pub fn readable(&self, location: &Location) -> Option<Readable> {
        location.inside.then(|| Readable(location.clone()))
    }

    /// Permission to read instructions, skills and commands, which may lie anywhere in the
    /// repository.
    pub fn readable_as_guidance(&self, location: &Location) -> Option<Readable> {
        location
            .real
            .starts_with(self.top())
            .then(|| Readable(location.clone()))
    }

    /// Whether anything is there. This tells nothing of what it holds, so it needs no permission.
    pub fn exists(&self, location: &Location) -> bool {
        location.real.exists()
    }

    pub fn is_folder(&self, location: &Location) -> bool {
        location.real.is_dir()
    }

    pub fn metadata(&self, place: &Readable) -> Option<Metadata> {
        place.0.real.metadata().ok()
    }

    pub fn open(&self, file: &Readable) -> io::Result<File> {
        File::open(&file.0.real)
    }

    /// Returns `None` if nothing is there.
    pub fn read_bytes(&self, file: &Readable, limit: usize) -> Result<Option<Vec<u8>>, ReadError> {
        files::read_bytes(&file.0.real, &file.0.shown, limit as u64)
    }

    /// Returns `None` if nothing is there.
    pub fn read_text(&self, file: &Readable, limit: usize) -> Result<Option<TextFile>, ReadError> {
        files::read_text(&file.0.real, &file.0.shown, limit as u64)
    }

    /// Reads a small file that a person wrote, as [`files::read_authored`] does.
    pub fn read_authored(&self, file: &Readable) -> Result<Option<String>, ReadError> {
        files::read_authored(&file.0.real)
    }

    /// Shows each file that no ignore file hides to a visitor, of which each thread makes one.
    pub fn visit_files<Visitor: FnMut(WalkedFile) + Send>(
        &self,
        start: &Readable,
        stop: &CancellationToken,
        mut new_visitor: impl FnMut() -> Visitor,
    ) {
        let walked = |path: &Path, is_regular: bool| {
            let location = self.location_of(path.into());
            WalkedFile {
                readable: is_regular.then(|| Readable(location.clone())),
                location,
            }
        };
        let start = start.0.real();
        if !start.is_dir() {
            return new_visitor()(walked(start, start.is_file()));
        }
        self.walk_from(start, stop)
            .run(new_visitor, |visit, entry| {
                if entry.is_ignored {
                    return Next::Skip;
                }
                if !entry.kind.is_dir() {
                    visit(walked(&entry.path, entry.kind.is_file()));
                }
                Next::Enter
            });
    }

    /// The workspace's paths that no ignore file hides, up to a limit. A folder's ends in `/`.
    pub fn paths(&self, limit: usize) -> Vec<String> {
        let found = AtomicUsize::new(0);
        let (shares, _) = self
            .walk(&CancellationToken::new())
            .run(Vec::new, |paths, entry| {
                if entry.is_ignored {
                    return Next::Skip;
                }
                if found.fetch_add(1, Ordering::Relaxed) >= limit {
                    return Next::Quit;
                }
                paths.push(self.show(&entry.path) + if entry.kind.is_dir() { "/" } else { "" });
                Next::Enter
            });
        let mut paths = shares.concat();
        paths.sort_unstable();
        paths
    }

    /// The names at the top, and apart from them those that git ignores. A folder's ends in `/`.
    pub fn top_entries(&self) -> (Vec<String>, Vec<String>) {
        let (shares, _) = self
            .walk(&CancellationToken::new())
            .run(Vec::new, |found, entry| {
                if !self.hides(&entry.path) && !entry.path.ends_with(".git") {
                    let name = self.show(&entry.path) + if entry.kind.is_dir() { "/" } else { "" };
                    found.push((name, entry.is_ignored));
                }
                Next::Skip
            });
        let mut entries = shares.concat();
        entries.sort();
        let (mut plain, mut ignored) = (Vec::new(), Vec::new());
        for (name, is_ignored) in entries {
            if is_ignored {
                ignored.push(name)
            } else {
                plain.push(name)
            }
        }
        (plain, ignored)
    }

    /// A walk through the whole workspace, which also comes across what is ignored.
    pub fn walk<'a>(&'a self, stop: &'a CancellationToken) -> Walk<'a> {
        self.walk_from(&self.root, stop)
    }

    fn walk_from<'a>(&'a self, start: &'a Path, stop: &'a CancellationToken) -> Walk<'a> {
        // A command may have made or removed a repository since the workspace was opened.
        let lowest_top = if start.starts_with(&self.root) {
            &self.root
        } else {
            start
        };
        let top =
            Repository::find(lowest_top).map_or(lowest_top.into(), |repository| repository.top);
        Walk {
            top,
            start,
            hidden: (!self.hidden.is_empty()).then_some(&self.hidden),
            stop,
        }
    }

    pub fn hides_anything(&self) -> bool {
        !self.hidden.is_empty()
    }

    fn hides_entry(&self, path: &Path, is_folder: bool) -> bool {
        !self.hidden.is_empty()
            && path.starts_with(&self.root)
            && self.hidden.matched(path, is_folder).is_ignore()
    }

    /// Whether `.redraftignore` hides a real path. As in git, nothing inside a hidden folder can be
    /// brought back.
    pub fn hides(&self, path: &Path) -> bool {
        let mut inside = path.ancestors().take_while(|folder| *folder != self.root);
        inside.any(|part| self.hides_entry(part, part != path || path.is_dir()))
    }

    fn has_protected_name(&self, path: &Path) -> bool {
        // Case is ignored because many file systems ignore it.
        let mut names = path.strip_prefix(&self.root).unwrap_or(path).iter();
        names.any(|name| {
            PROTECTED
                .iter()
                .any(|protected| name.eq_ignore_ascii_case(protected))
        })
    }
}
