//! Makes a new stage, or brings back the view of a stored one.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use tokio_util::sync::CancellationToken;

use super::backing::{Backing, Comparison};
use super::copy;
use super::error::StageError;
use super::folder::StageFolder;
use super::record::Record;
use super::scan::size_of;
use crate::config::{StageKind, StageSettings};
use crate::disk;
use crate::process::Container;
use crate::text::cause;
use crate::workspace::{View, Workspace};

/// How a stage is made, if there is none yet.
pub struct MakeOptions<'a> {
    pub settings: StageSettings,
    pub stop: &'a CancellationToken,
    /// This is told the bytes that have been copied so far.
    pub progress: &'a dyn Fn(u64),
}

/// What an open stage is made of.
pub struct Opened {
    pub record: Record,
    pub view: View,
    /// An overlay is mounted in this container, and nowhere else.
    pub container: Option<Container>,
    /// Why a new stage is a copy, if that was not asked for.
    pub why_no_overlay: Option<String>,
}

pub fn reopen(record: Record, folder: &StageFolder, project: &Path) -> Result<Opened, StageError> {
    let (view, container) = match record.backing {
        Backing::Overlay { .. } => {
            let (view, container) = mount(folder, project).map_err(StageError::OverlayLost)?;
            (view, Some(container))
        }
        Backing::Copy { .. } => (
            View::Copy {
                project: project.into(),
                root: folder.files(),
            },
            None,
        ),
    };
    Ok(Opened {
        record,
        view,
        container,
        why_no_overlay: None,
    })
}

/// `folder` has to be empty. The caller removes it if this fails.
pub fn make(
    folder: &StageFolder,
    project: &Workspace,
    options: &MakeOptions<'_>,
) -> Result<Opened, StageError> {
    let now = SystemTime::now();
    let mut why_no_overlay = None;
    if options.settings.kind != StageKind::Copy {
        match mount(folder, project.root()) {
            Ok((view, container)) => {
                let record = Record::new(
                    Backing::Overlay {
                        hidden_folders: BTreeSet::new(),
                    },
                    now,
                );
                return Ok(Opened {
                    record,
                    view,
                    container: Some(container),
                    why_no_overlay,
                });
            }
            Err(error) if options.settings.kind == StageKind::Overlay => {
                return Err(StageError::NoOverlay(error));
            }
            Err(error) => why_no_overlay = Some(cause(&error)),
        }
    }

    let limit = options.settings.copy_bytes;
    if size_of(project.root(), limit) > limit {
        return Err(StageError::TooLargeToCopy(limit));
    }
    let view = View::Copy {
        project: project.root().into(),
        root: folder.files(),
    };
    let comparison = Comparison {
        project,
        view: &view,
        files: view.root(),
        is_recorded: &|_| false,
        synced_at: now,
        fully_synced_at: None,
    };
    let record = Record::new(
        copy::make(&comparison, options.stop, options.progress)?,
        now,
    );
    Ok(Opened {
        record,
        view,
        container: None,
        why_no_overlay,
    })
}

fn mount(folder: &StageFolder, project: &Path) -> io::Result<(View, Container)> {
    if !cfg!(target_os = "linux") {
        return Err(io::Error::other("only Linux has one"));
    }
    if folder.files().starts_with(project) {
        return Err(io::Error::other(
            "redraft's data folder lies inside the project",
        ));
    }
    let container = Container::start(project).map_err(|error| {
        io::Error::other(format!(
            "this machine gives no namespaces ({})",
            cause(&error)
        ))
    })?;
    // The overlay's top folder has the mode of the upper layer's.
    disk::make_folder_like(project, &folder.files())?;
    disk::make_private_folder(&folder.work())?;
    let root = container.mount_overlay(project, &folder.files(), &folder.work())?;
    Ok((
        View::Overlay {
            project: project.into(),
            root,
        },
        container,
    ))
}
