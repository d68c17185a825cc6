//! Finds a project's sessions and stages again after its folder has been renamed or moved. They are
//! stored under its path.

use std::io;
use std::path::{Path, PathBuf};

use super::about::{About, FolderId};
use super::store::SessionStore;
use crate::disk;
use crate::files::entries_in;
use crate::project::Project;

/// A project that has sessions, as one of those names it.
pub struct KnownProject {
    pub project: Project,
    folder_id: Option<FolderId>,
}

impl KnownProject {
    /// Lists every project that has a session beside this one's. Their folders may be gone.
    pub fn all(beside: &Project) -> Vec<Self> {
        let known = |sessions: PathBuf| {
            let about =
                entries(&sessions).find_map(|session| About::load(&session, Path::new("")))?;
            let project = Project::new(beside.folders().clone(), about.project.into());
            (project.sessions_folder() == sessions).then_some(Self {
                project,
                folder_id: about.folder_id,
            })
        };
        entries(&beside.folders().sessions())
            .filter_map(known)
            .collect()
    }

    pub fn is_gone(&self) -> bool {
        let found = self.project.root().symlink_metadata();
        // A link may have been left in its place.
        found.map_or_else(
            |error| error.kind() == io::ErrorKind::NotFound,
            |found| !found.is_dir(),
        )
    }
}

/// Takes over all that is stored for this very folder under an earlier path. With the id of a session
/// whose project is gone, it takes over that session in any case. This blocks.
pub fn follow_moved_project(project: &Project, session: Option<&str>) {
    let is_settled = project.sessions_folder().exists() && !unfinished_mark(project).exists();
    if is_settled && session.is_none_or(|id| SessionStore::of(project).find(Some(id)).is_ok()) {
        return;
    }
    let folder_id = FolderId::of(project.root());
    for old in KnownProject::all(project)
        .iter()
        .filter(|old| old.is_gone())
    {
        let named = session.and_then(|id| SessionStore::of(&old.project).find(Some(id)).ok());
        let moved = match named {
            _ if folder_id.is_some() && old.folder_id == folder_id => {
                take_all(&old.project, project)
            }
            Some(id) => take_session(&id, &old.project, project)
                .and_then(|()| share_copies(&old.project, project)),
            None => Ok(()),
        };
        if let Err(error) = moved {
            tracing::warn!(%error, "the sessions of a moved project were not taken over");
        }
    }
}

/// While this file is there, each start tries again to take over what is left.
fn unfinished_mark(project: &Project) -> PathBuf {
    project.data_folder().join("moving")
}

fn take_all(old: &Project, new: &Project) -> io::Result<()> {
    disk::store_with_folder(&unfinished_mark(new), b"")?;
    move_missing(&old.data_folder(), &new.data_folder())?;
    // A session that is still open elsewhere must not hold the others back.
    let mut outcome = Ok(());
    for listing in SessionStore::of(old).list().map_err(io::Error::other)? {
        let taken = take_session(&listing.id, old, new);
        outcome = outcome.and(taken);
    }
    outcome?;
    [
        old.data_folder(),
        old.stages_folder(),
        old.sessions_folder(),
    ]
    .iter()
    .try_for_each(|folder| disk::remove_tree(folder))?;
    disk::remove_unsynced(&unfinished_mark(new))
}

/// Moves all that the folder `to` lacks, at any depth.
fn move_missing(from: &Path, to: &Path) -> io::Result<()> {
    for entry in entries_in(from) {
        let target = to.join(entry.file_name());
        if !target.exists() {
            disk::move_unsynced(&entry.path(), &target)?;
        } else if entry.file_type()?.is_dir() {
            move_missing(&entry.path(), &target)?;
        }
    }
    Ok(())
}

fn take_session(id: &str, old: &Project, new: &Project) -> io::Result<()> {
    let lock = SessionStore::of(old).lock(id).map_err(io::Error::other)?;
    for stage in entries(&old.stages_folder()) {
        let name = stage.file_name().unwrap_or_default();
        if name.to_string_lossy().split('+').next() == Some(id) {
            disk::move_unsynced(&stage, &new.stages_folder().join(name))?;
        }
    }
    // Windows moves no folder in which a file is open.
    drop(lock);
    let folder = new.session_folder(id);
    disk::move_unsynced(&old.session_folder(id), &folder)?;
    match About::load(&folder, new.root()) {
        Some(about) => about.moved_to(new.root()).store(&folder),
        None => Ok(()),
    }
}

/// Undo needs the earlier contents, and so do the sessions that stay behind.
fn share_copies(old: &Project, new: &Project) -> io::Result<()> {
    for shelf in crate::store::SHELVES {
        for copy in entries(&old.data_folder().join(shelf)) {
            let shared = new
                .data_folder()
                .join(shelf)
                .join(copy.file_name().unwrap_or_default());
            if !shared.exists() {
                disk::make_private_folder(&new.data_folder().join(shelf))?;
                disk::link_tree(&copy, &shared)?;
            }
        }
    }
    Ok(())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries_in(folder).map(|entry| entry.path())
}
