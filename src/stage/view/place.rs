//! Puts a view where commands find it: at the project's own path, wherever namespaces allow that.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::scratch::Scratch;
use crate::disk;
use crate::files::Respelling;
use crate::process::{Container, Mount};
use crate::stage::error::StageError;
use crate::stage::folder::StageFolder;
use crate::stage::record::ViewKind;
use crate::stage::snapshot::Snapshot;
use crate::text::cause;
use crate::workspace::View;

/// Where an open view is.
pub struct Place {
    pub view: View,
    /// The view is mounted in this container, and nowhere else.
    pub container: Option<Arc<Container>>,
    pub scratch: Scratch,
    /// The way from the project's path to the one at which commands find the view.
    pub respelling: Respelling,
    pub is_new: bool,
    /// What the user is told of a new view that is not the usual one.
    pub notice: Option<String>,
    is_overlay: bool,
}

/// A place in the making, which has all but the view itself.
pub struct Site {
    top: PathBuf,
    folder: StageFolder,
    container: io::Result<Container>,
    scratch: Scratch,
}

impl Site {
    pub fn prepare(folder: &StageFolder, top: &Path) -> Result<Self, StageError> {
        let container = start_container(folder, top);
        let mut scratch = Scratch::set_up(container.as_ref().ok(), folder, top)
            .map_err(StageError::at(folder.path()))?;
        if container.is_ok() {
            // An overlay is a file system of its own, and a repository may lie above it.
            scratch
                .variables
                .push(("GIT_DISCOVERY_ACROSS_FILESYSTEM", "1".into()));
        } else if let Some(above) = folder.path().parent() {
            // A repository above a copy has nothing to do with it.
            scratch
                .variables
                .push(("GIT_CEILING_DIRECTORIES", above.into()));
        }
        Ok(Self {
            top: top.into(),
            folder: folder.clone(),
            container,
            scratch,
        })
    }

    /// The kind that a copy has here.
    pub fn kind_of_copy(&self) -> ViewKind {
        match self.container {
            Ok(_) => ViewKind::MountedCopy,
            Err(_) => ViewKind::CopyAt(self.folder.files()),
        }
    }

    /// An error says why this kind of view cannot be had.
    pub fn mount(&self, kind: &ViewKind, snapshot: &Snapshot) -> io::Result<()> {
        let container = || {
            self.container
                .as_ref()
                .map_err(|error| io::Error::other(cause(error)))
        };
        let files = self.folder.files();
        match kind {
            ViewKind::CopyAt(_) if *kind == self.kind_of_copy() => Ok(()),
            ViewKind::CopyAt(_) => Err(io::Error::other("the copy has moved")),
            ViewKind::MountedCopy => {
                disk::make_folder_like(&self.top, &files)?;
                container()?.mount(&self.top, Mount::Bind(files.into()))
            }
            ViewKind::Overlay => {
                let container = container()?;
                // A user namespace knows one user and one group, and can copy no file of another.
                if !disk::is_all_ours(&self.top) {
                    return Err(io::Error::other(
                        "the project belongs to another user or group",
                    ));
                }
                // The overlay's top folder has the mode of the upper layer's.
                disk::make_folder_like(&self.top, &files)?;
                disk::make_private_folder(&self.folder.work())?;
                let mount = Mount::Overlay {
                    lower: vec![snapshot.files().into(), self.folder.real_project().into()],
                    upper: files.into(),
                    work: self.folder.work().into(),
                };
                container.mount(&self.top, mount)
            }
        }
    }

    /// [`Self::mount`] must have succeeded for this kind.
    pub fn finish(self, kind: &ViewKind) -> Place {
        let container = self.container.ok().map(Arc::new);
        let reach = |path: &PathBuf| {
            container
                .as_ref()
                .map_or(path.clone(), |container| container.reach(path))
        };
        let is_overlay = *kind == ViewKind::Overlay;
        Place {
            view: View {
                root: if is_overlay {
                    reach(&self.top)
                } else {
                    self.folder.files()
                },
                is_at_original_path: container.is_some(),
                layers: self
                    .scratch
                    .layers
                    .iter()
                    .map(|layer| (layer.clone(), reach(layer)))
                    .collect(),
                own_temporary: self
                    .scratch
                    .own_temporary
                    .as_ref()
                    .map(|(path, _)| path.clone()),
                original: self.top.clone(),
            },
            respelling: match kind {
                ViewKind::CopyAt(copy) => Respelling::new(&self.top, copy),
                ViewKind::Overlay | ViewKind::MountedCopy => Respelling::default(),
            },
            container,
            scratch: self.scratch,
            is_new: false,
            notice: None,
            is_overlay,
        }
    }
}

impl Place {
    /// Has the overlays show what the user has saved in the folders below them.
    pub fn refresh(&self) -> Result<(), StageError> {
        let Some(container) = &self.container else {
            return Ok(());
        };
        for layer in &self.scratch.layers {
            // The project may cover this one.
            let _ = container.mount(layer, Mount::Refresh);
        }
        if self.is_overlay {
            container
                .mount(&self.view.original, Mount::Refresh)
                .map_err(|_| StageError::Ended)?;
        }
        Ok(())
    }
}

/// The container has the real project at another path, since the view is going to cover it.
fn start_container(folder: &StageFolder, top: &Path) -> io::Result<Container> {
    if !cfg!(target_os = "linux") {
        return Err(io::Error::other("only Linux has one"));
    }
    if folder.path().starts_with(top) {
        return Err(io::Error::other(
            "redraft's data folder lies inside the project",
        ));
    }
    let container = Container::start_for_overlay(top).map_err(|error| {
        io::Error::other(format!(
            "this machine gives no namespaces ({})",
            cause(&error)
        ))
    })?;
    disk::make_private_folder(&folder.real_project())?;
    container.mount(&folder.real_project(), Mount::ReadOnlyBind(top.into()))?;
    Ok(container)
}
