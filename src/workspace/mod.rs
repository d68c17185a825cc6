//! Defines the place where a project's files are read and its commands run.
//!
//! A path from a model becomes a [`Location`]. To read there takes a [`Readable`], which is free
//! inside the workspace and needs the user's consent outside it. Nothing here writes.

mod class;
mod classifier;
mod error;
mod extent;
mod git_config;
mod git_data;
mod git_file;
mod git_objects;
mod git_settings;
mod git_versions;
mod guarded;
mod hidden;
mod hook_files;
mod ignore_rules;
pub mod listing;
mod location;
mod names;
mod past_versions;
mod reftable;
mod repository;
mod spelling;
mod stashes;
mod view;
mod walk;

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

pub use class::{CACHE_TAG, Class};
pub use classifier::Classifier;
pub use error::PathError;
pub use extent::Extent;
pub use git_config::GitConfig;
pub use git_data::{read_git_data, read_index};
pub use git_file::{GitFile, git_folder_of};
pub use git_objects::GitObjects;
pub use git_settings::added_program;
pub use git_versions::GitVersions;
pub use guarded::home;
use guarded::{Guarded, has_protected_name};
pub use hidden::{FILE_NAME as HIDING_LIST, Hidden};
pub use hook_files::HookFiles;
use ignore_rules::IgnoreRules;
pub use location::{Location, Readable};
pub use past_versions::{Depth, PastVersions};
#[cfg(feature = "internals")]
pub use reftable::read_whole_table;
pub use repository::Repository;
pub use stashes::Stashes;
use tokio_util::sync::CancellationToken;
pub use view::View;
pub use walk::{Entry, Next, Walk};

use crate::files::{self, ReadError, expand_home, resolve, resolve_through};
use crate::text::excerpt;
use crate::text::file::TextFile;
use crate::tree::show_relative;

const MAX_PATH_BYTES: usize = 4096;

/// A read-only view of the folder that is worked in.
#[derive(Debug)]
pub struct Workspace {
    root: PathBuf,
    /// In a stage, `root` stands for this folder.
    project_root: PathBuf,
    extent: Extent,
    /// In a stage, this says how `root` stands for the project's own folder.
    view: Option<View>,
    repository: Option<Repository>,
    guarded: Guarded,
    /// The rules of `.redraftignore`.
    hidden: Hidden,
}

impl Workspace {
    /// `root` is a real path, and `own` are redraft's own folders.
    pub fn new(root: PathBuf, own: &[PathBuf]) -> Result<Self, PathError> {
        let repository = Repository::find(&root);
        let top = repository.as_ref().map_or(&root, |found| &found.top);
        Ok(Self {
            hidden: Hidden::load(&root, top)?,
            extent: Extent::new(staged_folder(&root, repository.as_ref()), &root),
            project_root: root.clone(),
            guarded: Guarded::new(&root, own),
            repository,
            root,
            view: None,
        })
    }

    /// Adds the rules of lists that the project's folder has had, and that a command has replaced.
    pub fn with_earlier_hiding(self, lists: &[String]) -> Result<Self, PathError> {
        Ok(Self {
            hidden: self.hidden.clone().with_lists(lists, &self.root)?,
            ..self
        })
    }

    pub fn with_keys_in(mut self, folder: &Path) -> Self {
        self.guarded.set_keys(resolve(&self.root, folder).ok());
        self
    }

    fn holds_keys(&self, real: &Path) -> bool {
        let in_project = self
            .view
            .as_ref()
            .map_or(real.into(), |view| view.original_of(real));
        self.guarded.is_among_keys(&in_project)
    }

    /// This workspace as a stage shows it. What is hidden and protected stays so, whatever the
    /// stage makes of the files that say it.
    pub fn seen_through(&self, view: &View) -> Self {
        Self {
            root: view.place_of(&self.root),
            project_root: self.root.clone(),
            extent: Extent::new(&view.root, &view.place_of(&self.root)),
            view: Some(view.clone()),
            repository: view.repository(),
            guarded: self.guarded.seen_through(view),
            hidden: self.hidden.also_at(&view.root, &view.original),
        }
    }

    pub fn show_all(&self, real: &[PathBuf]) -> Vec<String> {
        real.iter().map(|path| self.show(path)).collect()
    }

    /// The folder that a stage of this workspace holds.
    pub fn extent(&self) -> &Extent {
        &self.extent
    }

    /// Whether this is a stage, and what is written at this real path stays in it.
    pub fn keeps_in_stage(&self, real: &Path) -> bool {
        self.view.as_ref().is_some_and(|view| view.holds(real))
    }

    pub fn is_stage(&self) -> bool {
        self.view.is_some()
    }

    /// The path by which a command knows a real path.
    pub fn path_for_commands(&self, real: &Path) -> PathBuf {
        match &self.view {
            Some(view) => view.path_for_commands(real),
            None => real.into(),
        }
    }

    /// The folder that a command starts in: this one, or else the root.
    pub fn working_folder(&self, folder: Option<&Location>) -> PathBuf {
        // In a stage, a command may have moved the package's own folder.
        let is_moved = self.view.is_some() && !self.root.is_dir();
        let usual = if is_moved {
            &self.extent.top
        } else {
            &self.root
        };
        self.path_for_commands(folder.map_or(usual, Location::real))
    }

    fn as_on_disk(&self, given: &str) -> PathBuf {
        spelling::as_on_disk(&expand_home(given), |folder| self.resolve(folder).ok())
    }

    /// Links are followed as a command would follow them, so one into the project stays in the
    /// stage.
    fn resolve(&self, path: &Path) -> Result<PathBuf, (PathBuf, io::Error)> {
        resolve_through(&self.project_root, path, &|path| self.place_of(path))
    }

    /// The real path that a path of the project stands for.
    pub fn place_of(&self, path: &Path) -> PathBuf {
        match &self.view {
            Some(view) => view.place_of(path),
            None => path.into(),
        }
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
        let repository = self.repository.as_ref()?;
        let folder = dunce::canonicalize(repository.common_folder()).ok()?;
        // The proof reads git's configuration, which the usual project can do without.
        if folder.starts_with(&self.root) {
            return None;
        }
        let proven = repository.proven_common_folder(&self.root)?;
        (proven == folder).then_some(proven)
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

    /// Whether the workspace is the user's home folder, or holds it.
    pub fn holds_home(&self) -> bool {
        holds_home(&self.root)
    }

    /// Whether a real path lies in one of redraft's own folders, and the workspace does not.
    pub fn is_own(&self, real: &Path) -> bool {
        self.guarded.is_own(real, &self.root)
    }

    /// Whether a real path lies in one of redraft's own folders, or has one below it.
    pub fn overlaps_own_folders(&self, path: &Path) -> bool {
        self.guarded.overlaps_own_folders(path)
    }

    /// Finds where a path from the model really leads. Nothing has to exist there yet.
    pub fn locate(&self, given: &str) -> Result<Location, PathError> {
        if given.trim().is_empty() {
            return Err(PathError::Empty);
        }
        if given.len() > MAX_PATH_BYTES {
            return Err(PathError::TooLong(excerpt(given, 60)));
        }
        let path = self.as_on_disk(given);
        if cfg!(windows)
            && let Some((name, why)) = names::misread_by_windows(&path)
        {
            return Err(PathError::Unnameable(excerpt(&name, 60), why));
        }
        let real = self
            .resolve(&path)
            .map_err(|(at, error)| match error.kind() {
                io::ErrorKind::NotADirectory => PathError::NotAFolder(self.show(&at)),
                _ => ReadError::Io(self.show(&at), error).into(),
            })?;
        if self.holds_keys(&real) {
            return Err(PathError::Keys(excerpt(given, 200)));
        }
        let as_named = self.place_of(&self.project_root.join(&path));
        if self.hides(&real) || self.hides(&as_named) {
            return Err(PathError::Ignored(excerpt(given, 200)));
        }
        let mut location = self.location_of(real);
        location.protected |= has_protected_name(&as_named, &self.root);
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

    /// If the path's last part is a link, this is the link itself and what it says.
    pub fn link_at(&self, given: &str) -> Option<(Location, std::ffi::OsString)> {
        let path = self.as_on_disk(given);
        let link = self.resolve(path.parent()?).ok()?.join(path.file_name()?);
        let destination = link.read_link().ok()?;
        Some((self.location_of(link), destination.into()))
    }

    /// The location of an entry itself, which may be a link. Returns `None` unless the path is
    /// absolute, or plainly lies in the extent.
    pub fn locate_entry(&self, relative: &Path) -> Option<Location> {
        if relative.is_absolute() {
            return Some(self.location_of(relative.into()));
        }
        let from_top = self.extent.seen_from_top(relative)?;
        let mut location = self.location_of(self.extent.top.iter().chain(&from_top).collect());
        if !location.inside {
            location.shown = show_relative(relative);
        }
        Some(location)
    }

    fn location_of(&self, real: PathBuf) -> Location {
        Location {
            in_project: self.view.as_ref().map(|view| view.original_of(&real)),
            shown: self.show(&real),
            inside: real.starts_with(&self.root),
            protected: self.guarded.protects(&real, &self.root),
            real,
        }
    }

    /// The way from the root to a real path. Returns `None` if that lies outside.
    pub fn relative<'a>(&self, real: &'a Path) -> Option<&'a Path> {
        real.strip_prefix(&self.root).ok()
    }

    /// Like [`Self::relative`], for all of the extent. A path above a package starts with `..`.
    pub fn way_to(&self, real: &Path) -> Option<PathBuf> {
        let from_top = real.strip_prefix(&self.extent.top).ok()?;
        Some(self.extent.seen_from_project(from_top))
    }

    /// A real path as undo records it. [`Self::locate_entry`] leads back.
    pub fn recorded_path(&self, real: &Path) -> PathBuf {
        match self.relative(real) {
            Some(inside) => inside.into(),
            None => self.way_to(real).unwrap_or_else(|| real.into()),
        }
    }

    /// The way back from [`Self::recorded_path`], for a path that has just been recorded.
    pub fn real_path(&self, recorded: &Path) -> PathBuf {
        match self.extent.seen_from_top(recorded) {
            Some(from_top) => self.extent.top.join(from_top),
            None => recorded.into(),
        }
    }

    /// A path as people and the model see it: relative inside the workspace, and absolute outside.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
            Ok(relative) => show_relative(relative),
            Err(_) => self.path_for_commands(path).display().to_string(),
        }
    }

    /// Permission to read, which needs no consent inside the workspace.
    pub fn readable(&self, location: &Location) -> Option<Readable> {
        let is_free = location.inside && !self.is_hidden_in_home(&location.real);
        is_free.then(|| Readable(location.clone()))
    }

    /// Whether the workspace holds the home folder, and this real path lies in a hidden entry of that.
    /// The user's credentials are no project's files.
    pub fn is_hidden_in_home(&self, real: &Path) -> bool {
        self.guarded.is_hidden_in_home(real)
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

    /// Like [`Self::exists`], for a path as it was given, which may be one that is hidden.
    pub fn has_path(&self, given: &str) -> bool {
        self.resolve(&self.as_on_disk(given))
            .is_ok_and(|real| real.exists())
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

    /// A walk through the whole workspace, which also comes across what is ignored.
    pub fn walk<'a>(&'a self, stop: &'a CancellationToken) -> Walk<'a> {
        self.walk_from(&self.root, stop)
    }

    /// A walk from a real folder.
    pub fn walk_from<'a>(&'a self, start: &'a Path, stop: &'a CancellationToken) -> Walk<'a> {
        // A command may have made or removed a repository since the workspace was opened.
        let lowest_top = if start.starts_with(&self.root) {
            &self.root
        } else {
            start
        };
        let repository = match &self.view {
            Some(view) if lowest_top.starts_with(&view.root) => view.repository(),
            _ => Repository::find(lowest_top),
        };
        Walk {
            top: repository.map_or(lowest_top.into(), |repository| repository.top),
            start,
            mirror: None,
            hidden: Some(&self.hidden),
            stop,
        }
    }

    pub fn hides_anything(&self) -> bool {
        !self.hidden.is_empty()
    }

    pub fn hidden(&self) -> &Hidden {
        &self.hidden
    }

    /// Whether `.redraftignore` hides a real path.
    pub fn hides(&self, path: &Path) -> bool {
        self.hides_anything() && self.hidden.hides(path, path.is_dir())
    }
}

/// A package is staged with its repository. A home folder under version control has no packages,
/// and nor is a folder one that its repository ignores.
fn staged_folder<'a>(root: &'a Path, repository: Option<&'a Repository>) -> &'a Path {
    let Some(Repository { top, .. }) = repository.filter(|found| found.top != root) else {
        return root;
    };
    if holds_home(top) || IgnoreRules::git_ignores(top, root) {
        root
    } else {
        top
    }
}

fn holds_home(folder: &Path) -> bool {
    home().is_some_and(|home| home.starts_with(folder))
}
