//! Says where a stage is stored.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::error::StageError;
use super::record::Record;
use super::trash;
use crate::conversation::StageId;
use crate::disk::{self, FileLock};
use crate::files::{entries_in, size_of};
use crate::format1;
use crate::project::Project;
use crate::session::SessionStore;
use crate::store::Pins;

/// This much is kept free, so that a stage can still be opened and stored once the disk is full.
const RESERVE_BYTES: usize = 256 * 1024;

/// The folder of one stage, which need not exist.
///
/// Anyone may read it. Only whoever has claimed it may change it.
#[derive(Clone, Debug)]
pub struct StageFolder {
    id: StageId,
    session: String,
    path: PathBuf,
    snapshots: PathBuf,
    choices: PathBuf,
    /// This holds the stages of all projects.
    all_stages: PathBuf,
    /// There is one if this stage only runs the checks of another.
    owner: Option<Box<Self>>,
}

impl StageFolder {
    pub fn of(project: &Project, session: &str, id: StageId) -> Self {
        Self {
            id,
            session: session.into(),
            path: project
                .stages_folder()
                .join(format!("{session}{}", id.suffix())),
            snapshots: project.snapshots_folder(),
            choices: project
                .sessions_folder()
                .join(session)
                .join(format!("choices-{}", id.0)),
            all_stages: project.folders().stages(),
            owner: None,
        }
    }

    /// The stage that the session would be opened with. This blocks.
    pub fn of_session(project: &Project, session: &str) -> Self {
        Self::of(
            project,
            session,
            SessionStore::of(project).stage_of(session),
        )
    }

    /// The stage in which this one's checks run. It lies inside, so that it goes with this one.
    pub fn for_checks(&self) -> Self {
        Self {
            path: self.path.join("checks"),
            owner: Some(Box::new(self.clone())),
            ..self.clone()
        }
    }

    pub(super) fn is_for_checks(&self) -> bool {
        self.owner.is_some()
    }

    pub(super) fn owner(&self) -> Option<&Self> {
        self.owner.as_deref()
    }

    /// Lists the folders that the project's stages have on disk.
    pub fn all_in(project: &Project) -> Vec<Self> {
        let mut folders = Vec::new();
        for entry in entries_in(&project.stages_folder()) {
            if let Some((session, id)) = StageId::split_off(&entry.file_name().to_string_lossy()) {
                folders.push(Self::of(project, session, id));
            }
        }
        folders
    }

    pub fn all_of(project: &Project, session: &str) -> Vec<Self> {
        let mut folders = Self::all_in(project);
        folders.retain(|folder| folder.session == session);
        folders
    }

    pub fn id(&self) -> StageId {
        self.id
    }

    pub fn session(&self) -> &str {
        &self.session
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The record is removed first, so a folder without one holds no stage.
    pub fn exists(&self) -> bool {
        self.record_file().exists()
    }

    /// Whether a command may have changed more than the stored record says.
    pub fn may_have_unseen_changes(&self) -> bool {
        matches!(self.load(), Ok(Some(record)) if record.may_have_unseen_changes)
    }

    pub fn size(&self) -> u64 {
        size_of(&self.path, u64::MAX)
    }

    /// Drops a stage that this process does not have in hand, even a damaged one.
    pub fn delete(&self) -> Result<(), StageError> {
        let (folder, lock) = self.claim()?;
        folder.remove(Some(lock))
    }

    /// Writes to the view have a journal of their own, because they can be taken back only while the
    /// stage is open.
    pub fn journal(&self) -> PathBuf {
        self.path.join("journal")
    }

    /// Makes the folder and locks it. Returns it by its real path.
    pub(super) fn claim(&self) -> Result<(Self, FileLock), StageError> {
        let made =
            disk::make_private_folder(&self.path).and_then(|()| dunce::canonicalize(&self.path));
        let path = made.map_err(StageError::at(&self.path))?;
        let lock = FileLock::claim(&path.join("lock")).map_err(StageError::at(&path))?;
        Ok((
            Self {
                path,
                ..self.clone()
            },
            lock.ok_or(StageError::InUse)?,
        ))
    }

    pub(super) fn remove(&self, lock: Option<FileLock>) -> Result<(), StageError> {
        if self.exists() {
            disk::remove(&self.record_file()).map_err(StageError::at(self.record_file()))?;
        }
        // Windows moves no folder in which a file is open.
        drop(lock);
        self.throw_away(&self.path)
    }

    pub(super) fn throw_away(&self, folder: &Path) -> Result<(), StageError> {
        trash::throw_away(folder, &self.all_stages).map_err(StageError::at(folder))
    }

    /// This is an overlay's upper layer, or the whole copy.
    pub(super) fn files(&self) -> PathBuf {
        self.path.join("files")
    }

    /// An overlay needs this folder for itself.
    pub(super) fn work(&self) -> PathBuf {
        self.path.join("work")
    }

    pub(super) fn choices_file(&self) -> &Path {
        &self.choices
    }

    /// Whether `redraft stage run` is in the view, or has been since the last look.
    pub fn is_visited(&self) -> bool {
        self.visit_mark().exists()
    }

    /// Whether one is there right now.
    pub fn has_visitor(&self) -> bool {
        self.is_visited() && self.lock_out_visitors().is_none()
    }

    /// Returns `None` while a visitor is in the stage.
    pub(super) fn lock_out_visitors(&self) -> Option<FileLock> {
        FileLock::claim(&self.visitors_lock()).ok()?
    }

    pub(super) fn visit_mark(&self) -> PathBuf {
        self.path.join("visited")
    }

    /// Each `redraft stage run` holds a share of this lock.
    pub(super) fn visitors_lock(&self) -> PathBuf {
        self.path.join("visitors")
    }

    pub(super) fn entrance_file(&self) -> PathBuf {
        self.path.join("entrance")
    }

    pub(super) fn index_file(&self) -> PathBuf {
        self.path.join("index.json")
    }

    pub(super) fn old_view(&self) -> PathBuf {
        self.path.join("old")
    }

    /// A container has the real project here. Anywhere else this folder is empty.
    pub(super) fn real_project(&self) -> PathBuf {
        self.path.join("project")
    }

    /// This holds the private layers over the user's caches and temporary folders.
    pub(super) fn layers(&self) -> PathBuf {
        self.path.join("layers")
    }

    /// This holds the caches that the stage has where it can have no layers.
    pub(super) fn own_caches_folder(&self) -> PathBuf {
        self.path.join("caches")
    }

    /// The folders with what the stage has written to caches.
    pub(super) fn own_caches(&self) -> Vec<PathBuf> {
        let layers = entries_in(&self.layers());
        let mut caches = Vec::from_iter(layers.map(|layer| layer.path().join("files")));
        caches.push(self.own_caches_folder().join("cache"));
        caches
    }

    pub(super) fn snapshots(&self) -> PathBuf {
        self.snapshots.clone()
    }

    /// The snapshot is named in a file of its own, which can be read whatever state the record is in.
    pub(super) fn note_snapshot_in_use(&self, name: &str) -> Result<(), StageError> {
        let file = self.path.join("snapshot");
        disk::store(&file, name.as_bytes()).map_err(StageError::at(file))
    }

    pub(super) fn snapshot_in_use(&self) -> Option<String> {
        String::from_utf8(disk::load(&self.path.join("snapshot")).ok()?).ok()
    }

    pub(super) fn remove_view(&self) -> Result<(), StageError> {
        for path in [self.files(), self.work(), self.index_file()] {
            disk::remove_tree(&path).map_err(StageError::at(&path))?;
        }
        Ok(())
    }

    /// The record must not name a view any more.
    pub(super) fn throw_away_view(&self) -> Result<(), StageError> {
        let checks = self.for_checks().path;
        for folder in [
            self.files(),
            self.layers(),
            self.own_caches_folder(),
            checks,
        ] {
            if folder.exists() {
                self.throw_away(&folder)?;
            }
        }
        let _ = disk::remove_unsynced(&self.path.join("snapshot"));
        self.remove_view()
    }

    pub(super) fn remove_caches(&self) -> Result<(), StageError> {
        let checks = self.for_checks().path;
        for path in [
            self.layers(),
            self.own_caches_folder(),
            self.reserve(),
            checks,
        ] {
            disk::remove_tree(&path).map_err(StageError::at(&path))?;
        }
        Ok(())
    }

    /// The room that the stage takes for its own upkeep, which does not count against its quota.
    pub(super) fn own_bytes(&self) -> u64 {
        let checks = self.for_checks().path;
        let files = [
            self.reserve(),
            self.index_file(),
            self.record_file(),
            checks,
        ];
        files.iter().map(|file| size_of(file, u64::MAX)).sum()
    }

    pub(super) fn fill_reserve(&self) {
        if !self.reserve().exists() {
            // A file system that compresses would keep no room for zeros.
            let bytes =
                Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(RESERVE_BYTES));
            let _ = disk::store_unsynced(&self.reserve(), &bytes);
        }
    }

    /// On a full disk, this gives up the reserve and tries again.
    pub(super) fn with_reserve<T>(
        &self,
        attempt: impl Fn() -> Result<T, StageError>,
    ) -> Result<T, StageError> {
        match attempt() {
            Err(error)
                if error.is_disk_full() && disk::remove_unsynced(&self.reserve()).is_ok() =>
            {
                attempt()
            }
            result => result,
        }
    }

    pub(super) fn pins(&self) -> Pins {
        Pins::new(self.path.join("contents"))
    }

    pub(super) fn load(&self) -> Result<Option<Record>, StageError> {
        let path = self.record_file();
        let bytes = match disk::load(&path) {
            Ok(bytes) => bytes,
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                return Ok(None);
            }
            Err(error) => return Err(StageError::Io(path, error)),
        };
        disk::refuse_newer(&path, &bytes).map_err(StageError::Newer)?;
        let record = match disk::version_of(&bytes) {
            Some(1) => serde_json::from_slice(&bytes).and_then(|old| {
                serde_json::from_value(format1::upgrade_stage_record(old, &self.files()))
            }),
            _ => serde_json::from_slice(&bytes),
        };
        let mut record: Record =
            record.map_err(|error| StageError::Damaged(path, error.to_string()))?;
        record.may_have_unseen_changes |= self.is_visited();
        Ok(Some(record))
    }

    pub(super) fn store(&self, record: &Record) -> Result<(), StageError> {
        let bytes = serde_json::to_vec(record).map_err(io::Error::from);
        bytes
            .and_then(|bytes| disk::store(&self.record_file(), &bytes))
            .map_err(StageError::at(self.record_file()))
    }

    pub(super) fn stored_at(&self) -> Option<SystemTime> {
        self.record_file().metadata().ok()?.modified().ok()
    }

    fn record_file(&self) -> PathBuf {
        self.path.join("stage.json")
    }

    fn reserve(&self) -> PathBuf {
        self.path.join("reserve")
    }
}
