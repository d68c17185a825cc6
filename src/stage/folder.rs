//! Says where a stage is stored.

use std::io;
use std::path::PathBuf;

use serde_json::Value;

use super::error::StageError;
use super::record::Record;
use super::scan::size_of;
use crate::conversation::StageId;
use crate::disk;
use crate::format1;
use crate::project::Project;
use crate::store::Pins;

/// The folder of one stage, which need not exist.
///
/// Anyone may read it. Only whoever has the session's lock may open the stage or remove it, which
/// also keeps a second overlay off its files.
#[derive(Clone, Debug)]
pub struct StageFolder {
    id: StageId,
    path: PathBuf,
}

impl StageFolder {
    pub fn of(project: &Project, session: &str, id: StageId) -> Self {
        let name = match id {
            StageId::MAIN => session.into(),
            StageId(number) => format!("{session}+{number}"),
        };
        Self {
            id,
            path: project.stages_folder().join(name),
        }
    }

    /// Lists the folders that the session's stages have on disk.
    pub fn all_of(project: &Project, session: &str) -> Vec<Self> {
        let mut folders = Vec::new();
        for entry in project
            .stages_folder()
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
        {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            let (owner, number) = name.split_once('+').unwrap_or((&name, "0"));
            if owner == session
                && let Ok(number) = number.parse()
            {
                folders.push(Self::of(project, session, StageId(number)));
            }
        }
        folders
    }

    pub fn id(&self) -> StageId {
        self.id
    }

    /// The record is stored last and removed first, so a folder without one holds no stage.
    pub fn exists(&self) -> bool {
        self.record_file().exists()
    }

    /// The number of staged files, without a look at what the user has saved since.
    pub fn count_files(&self) -> Result<usize, StageError> {
        let record = self.load()?;
        Ok(record.map_or(0, |record| record.count_files(&self.pins(), |_, _| true)))
    }

    pub fn size(&self) -> u64 {
        size_of(&self.path, u64::MAX)
    }

    pub fn remove(&self) -> Result<(), StageError> {
        if self.exists() {
            disk::remove(&self.record_file()).map_err(StageError::at(self.record_file()))?;
        }
        disk::remove_tree(&self.path).map_err(StageError::at(&self.path))
    }

    /// Writes to the view have a journal of their own, because they can be taken back only while the
    /// stage is open.
    pub fn journal(&self) -> PathBuf {
        self.path.join("journal")
    }

    /// This is an overlay's upper layer, or the whole copy.
    pub(super) fn files(&self) -> PathBuf {
        self.path.join("files")
    }

    /// An overlay needs this folder for itself.
    pub(super) fn work(&self) -> PathBuf {
        self.path.join("work")
    }

    pub(super) fn pins(&self) -> Pins {
        Pins::new(self.path.join("contents"))
    }

    /// Makes the folder, and returns it by its real path.
    pub(super) fn make(&self) -> Result<Self, StageError> {
        let made =
            disk::make_private_folder(&self.path).and_then(|()| dunce::canonicalize(&self.path));
        Ok(Self {
            id: self.id,
            path: made.map_err(StageError::at(&self.path))?,
        })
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
        parse(&bytes)
            .map(Some)
            .map_err(|error| StageError::Damaged(path, error.to_string()))
    }

    pub(super) fn store(&self, record: &Record) -> Result<(), StageError> {
        let bytes = serde_json::to_vec(record).map_err(io::Error::from);
        bytes
            .and_then(|bytes| disk::store(&self.record_file(), &bytes))
            .map_err(StageError::at(self.record_file()))
    }

    fn record_file(&self) -> PathBuf {
        self.path.join("stage.json")
    }
}

fn parse(bytes: &[u8]) -> serde_json::Result<Record> {
    let mut record: Record = match serde_json::from_slice(bytes) {
        Ok(record) => record,
        Err(error) => {
            let mut old: Value = serde_json::from_slice(bytes)?;
            if old["version"] != 1 {
                return Err(error);
            }
            format1::upgrade_stage_record(&mut old);
            serde_json::from_value(old)?
        }
    };
    record.version = disk::FORMAT;
    Ok(record)
}
