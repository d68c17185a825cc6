//! Keeps unchanging copies of a project's sources, which its stages share.
//!
//! A snapshot has the base of each file that a stage changes, and an overlay lies on it. It need not
//! be up to date, because a new stage merges in what has changed since.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashSet;
use tokio_util::sync::CancellationToken;

use super::error::StageError;
use super::index::{Given, Index, Origin};
use super::scan::{Found, Scan};
use crate::disk;
use crate::files::{Fingerprint, Respelling, entries_in};
use crate::workspace::Class;

/// Past this many changes, a new snapshot costs less than to merge them into every new stage.
const MAX_CHANGES: usize = 300;

/// The folder of one snapshot. Its index is stored last, so one without that is not whole.
#[derive(Clone)]
pub struct Snapshot(pub PathBuf);

/// Lets the user follow a long copy, and stop it.
pub struct Progress<'a> {
    pub stop: &'a CancellationToken,
    /// This is told the bytes that have been copied so far.
    pub show: &'a (dyn Fn(u64) + Sync),
    pub bytes: AtomicU64,
}

impl Progress<'_> {
    /// Does this for each file on all cores, and returns what came of it in the same order.
    pub fn for_each<File: Sync, T: Send>(
        &self,
        files: &[File],
        copy: impl Fn(&File) -> Result<(u64, T), StageError> + Sync,
    ) -> Result<Vec<T>, StageError> {
        let one = |file| {
            if self.stop.is_cancelled() {
                return Err(StageError::Stopped);
            }
            let (bytes, result) = copy(file)?;
            (self.show)(self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes);
            Ok(result)
        };
        crate::in_parallel(files, one).into_iter().collect()
    }
}

impl Snapshot {
    /// The whole snapshots in this folder, with the newest last.
    pub fn all_in(folder: &Path) -> Vec<Self> {
        let entries = entries_in(folder);
        let mut all: Vec<Self> = entries.map(|entry| Self(entry.path())).collect();
        all.retain(|snapshot| snapshot.index_file().exists());
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all
    }

    pub fn name(&self) -> String {
        self.0
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into()
    }

    pub fn files(&self) -> PathBuf {
        self.0.join("files")
    }

    /// Its time is that of the snapshot's last use.
    pub fn index_file(&self) -> PathBuf {
        self.0.join("index.json")
    }

    /// Returns the newest snapshot in `folder` if that is near enough to the project, and else makes
    /// one. A new one may copy up to `limit` bytes.
    pub fn choose(
        folder: &Path,
        top: &Path,
        project: &Scan,
        limit: u64,
        progress: &Progress<'_>,
    ) -> Result<(Self, Index), StageError> {
        let newest = Self::all_in(folder).pop();
        let mut earlier =
            newest.and_then(|newest| Some((Index::load(&newest.index_file())?, newest)));
        if let Some((index, snapshot)) = earlier.take_if(|(index, _)| is_near(index, project)) {
            let _ = disk::touch(&snapshot.index_file());
            return Ok((snapshot, index));
        }
        let name = format!("{:020}", jiff::Timestamp::now().as_nanosecond());
        let snapshot = Self(folder.join(name));
        let maker = Maker {
            snapshot: &snapshot,
            earlier,
            top,
            project,
        };
        match maker.make(limit, progress) {
            Ok(index) => Ok((snapshot, index)),
            Err(error) => {
                let _ = disk::remove_tree(&snapshot.0);
                Err(error)
            }
        }
    }
}

fn is_near(index: &Index, project: &Scan) -> bool {
    let mut unchanged = 0;
    let mut members = 0;
    for (path, found) in &project.0 {
        if found.belongs_in_snapshot() {
            members += 1;
            unchanged += usize::from(is_unchanged(index, path, found));
        } else if must_show_through(found) {
            let is_closed = |folder| {
                index
                    .paths
                    .get(folder)
                    .is_some_and(|given| given.origin == Origin::Snapshot)
            };
            if path.ancestors().any(is_closed) {
                return false;
            }
        }
    }
    members.max(index.paths.len()) - unchanged <= MAX_CHANGES
}

fn is_unchanged(index: &Index, path: &Path, found: &Found) -> bool {
    let given = index.paths.get(path);
    given.is_some_and(|given| given.in_project.matches(Fingerprint::of(&found.stamp)))
}

/// Whether an overlay has to get this path from the project below the snapshot.
fn must_show_through(found: &Found) -> bool {
    !found.belongs_in_snapshot()
        && found.stamp.has_content()
        && !matches!(found.class, Class::Cache | Class::Git)
}

/// Makes one new snapshot.
struct Maker<'a> {
    snapshot: &'a Snapshot,
    /// The new one shares the files that have not changed since this one.
    earlier: Option<(Index, Snapshot)>,
    top: &'a Path,
    project: &'a Scan,
}

impl Maker<'_> {
    fn make(&self, limit: u64, progress: &Progress<'_>) -> Result<Index, StageError> {
        let members = self.project.sorted(Found::belongs_in_snapshot);
        let (folders, files): (Vec<_>, Vec<_>) = members
            .into_iter()
            .partition(|(_, found)| found.stamp.kind.is_dir());
        let new_files = files
            .iter()
            .filter(|(path, found)| self.shared(path, found).is_none());
        if new_files.map(|(_, found)| found.stamp.length).sum::<u64>() > limit {
            return Err(StageError::TooLargeToCopy(limit));
        }
        let root = self.snapshot.files();
        disk::make_private_folder(&root).map_err(StageError::at(&root))?;
        let mut index = Index::default();
        let mut left_out = Vec::new();
        // A folder has to be there before what is in it.
        let mut are_copied = Vec::new();
        for (path, found) in &folders {
            are_copied.push(self.copy(path, found)?);
        }
        are_copied.extend(progress.for_each(&files, |(path, found)| {
            Ok((found.stamp.length, self.copy(path, found)?))
        })?);
        for ((path, found), is_copied) in folders.iter().chain(&files).zip(are_copied) {
            if is_copied {
                let given =
                    Given::new(Origin::Snapshot, found.class, Fingerprint::of(&found.stamp));
                index.paths.insert(path.into(), given);
            } else {
                left_out.push(path.as_path());
            }
        }
        self.close_folders(&mut index, left_out)
            .map_err(StageError::at(&root))?;
        disk::sync_file_systems(&[root]).map_err(StageError::at(&self.snapshot.0))?;
        index.store(&self.snapshot.index_file())?;
        Ok(index)
    }

    fn shared(&self, path: &Path, found: &Found) -> Option<PathBuf> {
        let (index, earlier) = self.earlier.as_ref()?;
        is_unchanged(index, path, found).then(|| earlier.files().join(path))
    }

    /// Returns false for a path that is gone, or that cannot be read.
    fn copy(&self, path: &Path, found: &Found) -> Result<bool, StageError> {
        let to = self.snapshot.files().join(path);
        if let Some(shared) = self.shared(path, found)
            && disk::link_or_copy(&shared, &to).is_ok()
        {
            return Ok(true);
        }
        match disk::copy_new(&self.top.join(path), &to, &Respelling::default()) {
            Ok(()) => Ok(true),
            Err(error) if is_about_one_path(&error) => Ok(false),
            Err(error) => Err(StageError::Io(to, error)),
        }
    }

    /// Keeps an overlay from showing what the user makes later, in each folder that need not show
    /// anything of the project's. A stage gets git's folders by a copy of its own.
    fn close_folders<'a>(
        &'a self,
        index: &mut Index,
        mut showing: Vec<&'a Path>,
    ) -> io::Result<()> {
        let root = self.snapshot.files();
        let mut closed = Vec::new();
        for (path, found) in &self.project.0 {
            if must_show_through(found) {
                showing.push(path);
            } else if found.class == Class::Git
                && (found.stamp.kind.is_dir() || path == Path::new(".git"))
            {
                disk::make_private_folder(&root.join(path))?;
                closed.push(path);
            }
        }
        let open: HashSet<&Path> = showing
            .into_iter()
            .flat_map(Path::ancestors)
            .chain([Path::new("")])
            .collect();
        for (path, found) in self
            .project
            .0
            .iter()
            .filter(|(_, found)| found.stamp.kind.is_dir())
        {
            match index.paths.get_mut(path) {
                Some(given) if open.contains(path.as_path()) => given.origin = Origin::OpenFolder,
                Some(_)
                    if found.belongs_in_snapshot()
                        && path.parent().is_some_and(|above| open.contains(above)) =>
                {
                    closed.push(path)
                }
                _ => {}
            }
        }
        for folder in closed {
            // A file system without such marks can carry no overlay either.
            let _ = disk::mark_as_opaque(&root.join(folder));
        }
        Ok(())
    }
}

/// Whether a copy has failed for a reason that spares the other paths, unlike a full disk.
pub fn is_about_one_path(error: &io::Error) -> bool {
    use io::ErrorKind::{
        AlreadyExists, DirectoryNotEmpty, IsADirectory, NotADirectory, NotFound, PermissionDenied,
    };
    matches!(
        error.kind(),
        NotFound
            | PermissionDenied
            | NotADirectory
            | IsADirectory
            | AlreadyExists
            | DirectoryNotEmpty
    )
}
