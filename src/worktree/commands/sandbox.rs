//! Holds what the sandboxed commands of one worktree share, and sets each of them up.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::config::SandboxSettings;
use crate::disk;
use crate::effect::Opening;
use crate::policy::{Confinement, Grant, Grants};
use crate::process::{self, Access, Bounds, Cache, Container, Network, UsersPorts};
use crate::project::Project;
use crate::text::cause;
use crate::workspace::Workspace;
use crate::worktree::Worktree;
use crate::worktree::context::{RunContext, RunEvent};

/// The sandbox of the modes `auto` and `stage`. Nothing is started before the first command needs
/// it.
#[derive(Default)]
pub struct Sandbox {
    container: tokio::sync::Mutex<ContainerState>,
    users_ports: UsersPorts,
    /// Commands get this as their temporary folder where the usual one will not do.
    temporary: Mutex<Option<tempfile::TempDir>>,
}

/// What a sandboxed program may do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rights {
    /// It may write to the project, and has all that the user has granted.
    Usual,
    ReadOnlyProject,
    /// Of what the user has granted, it has only the folders.
    NoGrantedNetwork,
}

/// Whether there is a container.
#[derive(Default)]
enum ContainerState {
    #[default]
    NotTried,
    Started(Arc<Container>),
    Refused,
}

impl Sandbox {
    /// Returns the bounds of one command, and its temporary folder if that is not the usual one.
    pub async fn prepare(
        self: &Arc<Self>,
        openings: &[Opening],
        rights: Rights,
        worktree: &Worktree,
        context: &RunContext<'_>,
    ) -> io::Result<(Bounds, Option<PathBuf>)> {
        let sandbox = Arc::clone(self);
        let openings = openings.to_vec();
        let project = worktree.project().clone();
        let workspace = worktree.project_files.workspace();
        let stage = worktree.stage().cloned();
        let settings = context.settings.sandbox.clone();
        let working_out = crate::blocking(move || {
            let scratch = match &stage {
                Some(stage) => stage.scratch_places(),
                None => {
                    make_missing_caches(workspace.root());
                    process::scratch_places(workspace.root())
                }
            };
            let mut access = access(openings, rights, scratch, &project, &workspace, settings);
            if let Some(stage) = &stage {
                stage.confine(&mut access);
            }
            if rights == Rights::ReadOnlyProject {
                let folder = stage
                    .as_ref()
                    .map_or(workspace.root(), |stage| &stage.view().original);
                access.closed.push(folder.into());
            }
            let temporary = match stage {
                Some(_) => None,
                None => sandbox.own_temporary_folder(&access)?,
            };
            access.writable.extend(temporary.clone());
            io::Result::Ok((access, temporary))
        });
        let (worked_out, container) = tokio::join!(working_out, self.container(worktree, context));
        let (access, temporary) = worked_out?;

        let Some(container) = container else {
            return Ok((Bounds::Alone(access), temporary));
        };
        let mut forwards = Vec::new();
        if access.network == Network::Private {
            forwards = self.users_ports.open(&container, &access.ports).await;
        }
        Ok((
            Bounds::Contained {
                access,
                container,
                forwards,
            },
            temporary,
        ))
    }

    /// Whether this machine has turned out to refuse a container.
    pub fn lacks_container(&self) -> bool {
        self.container
            .try_lock()
            .is_ok_and(|state| matches!(*state, ContainerState::Refused))
    }

    async fn container(
        &self,
        worktree: &Worktree,
        context: &RunContext<'_>,
    ) -> Option<Arc<Container>> {
        if let Some(container) = worktree.stage().and_then(|stage| stage.container()) {
            return Some(Arc::clone(container));
        }
        let mut state = self.container.lock().await;
        match &*state {
            _ if !cfg!(target_os = "linux") => return None,
            ContainerState::Refused => return None,
            ContainerState::Started(container) if container.is_alive() => {
                return Some(Arc::clone(container));
            }
            ContainerState::Started(_) | ContainerState::NotTried => {}
        }
        let root = worktree.workspace().root().to_owned();
        match crate::blocking(move || Container::start(&root)).await {
            Ok(container) => {
                let container = Arc::new(container);
                *state = ContainerState::Started(Arc::clone(&container));
                Some(container)
            }
            Err(error) => {
                *state = ContainerState::Refused;
                let warning = format!(
                    "{}; `redraft doctor` has the remedy",
                    without_container(&error)
                );
                context.emit(RunEvent::Warning(warning));
                None
            }
        }
    }

    /// On macOS, commands may make sockets only in a folder that the user's own are not in.
    fn own_temporary_folder(&self, access: &Access) -> io::Result<Option<PathBuf>> {
        let usual = dunce::canonicalize(std::env::temp_dir()).unwrap_or_default();
        if !access.contains_closed(&usual) && !cfg!(target_os = "macos") {
            return Ok(None);
        }
        let mut temporary = crate::lock(&self.temporary);
        let folder = match &mut *temporary {
            Some(folder) => folder,
            none => none.insert(disk::scratch_folder()?),
        };
        // The folder itself is not followed, since a command may have put a link in its place.
        Ok(Some(
            usual.join(folder.path().file_name().unwrap_or_default()),
        ))
    }
}

/// Says what does not work on a machine that has refused a container.
pub fn without_container(refusal: &io::Error) -> String {
    format!(
        "the sandbox gets no namespaces here ({}). It still guards your files, but its commands \
         cannot use sockets, servers, terminals or sandbox.ports",
        cause(refusal)
    )
}

/// A sandboxed command could not make these. Any that we cannot make either simply stays closed.
pub fn make_missing_caches(project: &Path) {
    for cache in process::missing_caches(project) {
        let _ = match &cache {
            Cache::Folder(folder) => disk::make_private_folder(folder),
            Cache::LockFile(file) => disk::make_empty_file(file),
        };
    }
}

fn access(
    mut openings: Vec<Opening>,
    rights: Rights,
    scratch: Vec<PathBuf>,
    project: &Project,
    workspace: &Workspace,
    mut settings: SandboxSettings,
) -> Access {
    let mut granted = Vec::from_iter(Grants::of(project).list().iter().filter_map(Grant::opening));
    if rights == Rights::NoGrantedNetwork {
        granted.retain(|opening| matches!(opening, Opening::Folder(_)));
        settings.ports.clear();
        settings.network = false;
    }
    openings.extend(granted);
    // A command could not make these places. Any that we cannot make either simply stays closed.
    for opening in &openings {
        if let Opening::Folder(folder) = opening
            && !folder.exists()
        {
            let _ = disk::make_private_folder(folder);
        }
    }
    if let Some(git_folder) = workspace.outside_git_folder() {
        // What is not there cannot be made read-only.
        let _ = disk::make_private_folder(&git_folder.join("hooks"));
    }
    Access::for_work(workspace, project.folders(), &settings, &openings, scratch)
}

/// Whether the journal hears of what a command does that is confined so.
pub fn is_journaled(confinement: &Confinement) -> bool {
    matches!(confinement, Confinement::Sandbox(_)) && process::can_hold_calls()
}
