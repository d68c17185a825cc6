//! Lets the user's own shell or tool into a stage that some redraft has open.
//!
//! A view can be mounted only once. So whoever has it open says in a file where it is, and the
//! visitor goes there. The visitor leaves a mark, which makes the stage look for changes, and which
//! goes with the first look after the last visitor has left.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::folder::StageFolder;
use super::view::Place;
use crate::disk::{self, FileLock};
use crate::files::Respelling;
use crate::process::{self, Visitor};
use crate::tree::stored_name;

/// Where an open view is, for another process.
#[derive(Serialize, Deserialize)]
pub struct Entrance {
    /// The process whose namespaces have the view. With none, the view is a copy at its own path.
    container: Option<u32>,
    #[serde(with = "stored_name")]
    top: PathBuf,
    #[serde(with = "stored_name")]
    project: PathBuf,
    variables: Vec<(String, OsString)>,
}

/// One stay in a stage.
pub struct Visit {
    folder: StageFolder,
    _share: Option<FileLock>,
}

impl Visit {
    /// The mark also asks the stage's session to open the view. This blocks.
    pub fn begin(folder: &StageFolder) -> io::Result<Self> {
        let share = FileLock::wait_for_share(&folder.visitors_lock(), &CancellationToken::new())?;
        disk::store(&folder.visit_mark(), b"")?;
        Ok(Self {
            folder: folder.clone(),
            _share: share,
        })
    }

    /// Returns `None` until the view is open.
    pub fn entrance(&self) -> Option<Entrance> {
        let entrance: Entrance =
            serde_json::from_slice(&disk::load(&self.folder.entrance_file()).ok()?).ok()?;
        // After a kill the id may be another process's, which would lead into the real project.
        let is_this_stage = |container| {
            let inside = process::path_in(container, &self.folder.real_project());
            same_file::is_same_file(inside, &entrance.top).unwrap_or(false)
        };
        entrance
            .container
            .is_none_or(is_this_stage)
            .then_some(entrance)
    }

    /// Runs the command in the view, with this process's terminal.
    pub fn run(&self, entrance: Entrance, command: &[OsString]) -> io::Result<ExitStatus> {
        let Entrance {
            container,
            top,
            project,
            variables,
        } = entrance;
        let (folder, respelling) = match container {
            Some(_) => (project, Respelling::default()),
            None => {
                let copy = dunce::canonicalize(self.folder.files())?;
                (
                    copy.join(project.strip_prefix(&top).unwrap_or(Path::new(""))),
                    Respelling::new(&top, &copy),
                )
            }
        };
        Visitor {
            container,
            folder,
            variables,
            respelling,
        }
        .run(command)
    }
}

/// A stage works without an entrance, so a failure stops nothing.
pub fn open_entrance(folder: &StageFolder, place: &Place, project: &Path) {
    let variables = place.scratch.variables.iter();
    let entrance = Entrance {
        container: place
            .container
            .as_ref()
            .map(|container| container.process()),
        top: place.view.original.clone(),
        project: project.into(),
        variables: variables
            .map(|(name, value)| ((*name).into(), value.clone()))
            .collect(),
    };
    let bytes = serde_json::to_vec(&entrance).map_err(io::Error::from);
    if let Err(error) =
        bytes.and_then(|bytes| disk::store_unsynced(&folder.entrance_file(), &bytes))
    {
        tracing::warn!(%error, "the stage has no entrance");
    }
}

pub fn close_entrance(folder: &StageFolder) {
    remove_if_there(&folder.entrance_file());
}

/// Removes the mark of a visit, once its changes are recorded.
pub fn forget(folder: &StageFolder) {
    remove_if_there(&folder.visit_mark());
}

/// A file that stays costs only another look, or another try.
fn remove_if_there(file: &Path) {
    if file.exists() {
        let _ = disk::remove_unsynced(file);
    }
}
