//! Holds what the sandboxed commands of one worktree share, and sets each of them up.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::privacy::{self, Variables};
use crate::config::Settings;
use crate::disk;
use crate::effect::Opening;
use crate::policy::{Confinement, Grant, Grants};
use crate::process::{
    self, Access, Bounds, Cache, Container, HostRules, Network, Proxy, UsersPorts,
};
use crate::text::cause;
use crate::workspace::Workspace;
use crate::worktree::Worktree;
use crate::worktree::context::{RunContext, RunEvent};

/// The sandbox of the modes `auto` and `stage`. Nothing is started before the first turn in one of
/// them.
#[derive(Default)]
pub struct Sandbox {
    container: tokio::sync::Mutex<ContainerState>,
    /// The user is told of a refused container only once a command runs without it.
    untold_warning: Mutex<Option<String>>,
    users_ports: UsersPorts,
    /// Commands get this as their temporary folder where the usual one will not do.
    temporary: Mutex<Option<tempfile::TempDir>>,
    saved_output: Mutex<Option<PathBuf>>,
}

/// What one command needs of the sandbox.
pub struct Needs {
    pub openings: Vec<Opening>,
    pub rights: Rights,
    /// The words of a program that the user has configured. The model's own command has none.
    pub program: Vec<OsString>,
    pub hosts: HostRules,
}

/// All that holds one command back.
pub struct Prepared {
    pub bounds: Bounds,
    pub variables: Variables,
    pub proxy: Option<Proxy>,
}

/// What a sandboxed program may do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rights {
    /// It may write to the project, and has all that the user has granted.
    Usual,
    ReadOnlyProject,
    /// Of what the user has granted, it has only the folders and files.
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
    /// Sets up the sandbox for one command.
    pub async fn prepare(
        self: &Arc<Self>,
        needs: Needs,
        worktree: &Worktree,
        context: &RunContext<'_>,
    ) -> io::Result<Prepared> {
        let Needs {
            openings,
            rights,
            program,
            hosts,
        } = needs;
        let (sandbox, its_worktree) = (Arc::clone(self), worktree.clone());
        let settings = context.settings.clone();
        let working_out = crate::blocking(move || {
            sandbox.work_out(openings, rights, &program, &its_worktree, settings)
        });
        let (worked_out, container) = tokio::join!(working_out, self.container(worktree));
        if let Some(warning) = crate::lock(&self.untold_warning).take() {
            context.emit(RunEvent::Warning(warning));
        }
        let (mut access, mut variables) = worked_out?;
        let container = container.filter(|container| container.can_offer(access.network));

        let mut proxy = None;
        if access.network == Network::Private
            && (container.is_some() || process::sandbox::can_open_one_port())
        {
            let started = Proxy::start(container.as_ref(), hosts).await?;
            access.proxy = Some(started.port);
            variables.extend(started.variables());
            // A proxy in git's own settings would win over the variables.
            variables.set_for_git("http.proxy", &started.address());
            proxy = Some(started);
        }
        let bounds = match container {
            None => Bounds::Alone(access),
            Some(container) => Bounds::Contained {
                forwards: match access.network {
                    Network::Private => self.users_ports.open(&container, &access.ports).await,
                    Network::Shared | Network::Open => Vec::new(),
                },
                access,
                container,
            },
        };
        Ok(Prepared {
            bounds,
            variables,
            proxy,
        })
    }

    /// This looks at the disk, so it blocks.
    fn work_out(
        &self,
        mut openings: Vec<Opening>,
        rights: Rights,
        program: &[OsString],
        worktree: &Worktree,
        mut settings: Settings,
    ) -> io::Result<(Access, Variables)> {
        let project = worktree.project_files.workspace();
        let folders = worktree.project().folders();
        let mut granted = Vec::from_iter(
            Grants::of(worktree.project())
                .list()
                .iter()
                .filter_map(Grant::opening),
        );
        if rights == Rights::NoGrantedNetwork {
            granted.retain(|opening| matches!(opening, Opening::Folder(_) | Opening::Readable(_)));
            settings.sandbox.ports.clear();
            settings.sandbox.network = false;
        }
        openings.extend(granted);
        make_missing_places(&openings, &project);

        let scratch = match worktree.stage() {
            Some(stage) => stage.scratch_places(),
            None => {
                make_missing_caches(project.root());
                process::scratch_places(project.root())
            }
        };
        let mut access = Access::for_work(&project, folders, &settings.sandbox, &openings, scratch);
        access.borrowed.extend(self.saved_output());
        let mut variables = Variables::without_secrets(&settings, access.network);
        let mut opened = process::opened_in_home(&settings.sandbox, &openings);
        opened.extend(privacy::files_named_by(program));
        variables.extend(privacy::close_home(&mut access, &project, folders, &opened));

        let mut folder = project.root();
        if let Some(stage) = worktree.stage() {
            stage.confine(&mut access);
            folder = &stage.view().original;
        }
        if rights == Rights::ReadOnlyProject {
            access.unwritable.push(folder.into());
        }
        privacy::close_hidden_files(&mut access, &worktree.workspace(), &project);
        privacy::have_git_ignore_hidden_files(&mut variables, &project, folders);
        if worktree.stage().is_none()
            && let Some(temporary) = self.own_temporary_folder(&access)?
        {
            access.writable.push(temporary.clone());
            variables.extend([("TMPDIR", temporary.into())]);
        }
        Ok((access, variables))
    }

    /// The real folder of the session's long outputs, which commands may search.
    pub fn saved_output(&self) -> Option<PathBuf> {
        crate::lock(&self.saved_output).clone()
    }

    pub fn set_saved_output(&self, folder: Option<PathBuf>) {
        *crate::lock(&self.saved_output) = folder;
    }

    /// Whether this machine has turned out to refuse a container.
    pub fn lacks_container(&self) -> bool {
        self.container
            .try_lock()
            .is_ok_and(|state| matches!(*state, ContainerState::Refused))
    }

    /// Starts the container unless it runs, or this machine has refused one.
    pub async fn container(&self, worktree: &Worktree) -> Option<Arc<Container>> {
        if let Some(container) = worktree.stage().and_then(|stage| stage.container()) {
            return Some(Arc::clone(container));
        }
        let mut state = self.container.lock().await;
        match &*state {
            ContainerState::NotTried if !cfg!(target_os = "linux") => {
                if let Some(lack) = crate::blocking(process::sandbox::lacks_loopback).await {
                    *state = ContainerState::Refused;
                    *crate::lock(&self.untold_warning) = Some(lack.into());
                }
                return None;
            }
            ContainerState::Refused => return None,
            ContainerState::Started(container) if container.is_alive() => {
                return Some(Arc::clone(container));
            }
            ContainerState::Started(_) | ContainerState::NotTried => {}
        }
        let root = worktree.workspace().root().to_owned();
        let start = move || {
            Container::start(&root)
                .or_else(|refusal| Container::start_under_bwrap(&root).or(Err(refusal)))
        };
        match crate::blocking(start).await {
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
                *crate::lock(&self.untold_warning) = Some(warning);
                None
            }
        }
    }

    /// On macOS, commands may make sockets only in a folder that the user's own are not in.
    fn own_temporary_folder(&self, access: &Access) -> io::Result<Option<PathBuf>> {
        let usual = dunce::canonicalize(std::env::temp_dir()).unwrap_or_default();
        if !access.contains_unwritable(&usual) && !cfg!(target_os = "macos") {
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
    let lacking = if process::sandbox::can_open_one_port() {
        "servers, Unix sockets, terminals or sandbox.ports"
    } else {
        "sockets, servers, terminals, sandbox.ports or sandbox.domains"
    };
    format!(
        "the sandbox gets no namespaces here ({}). It still guards your files, but its commands \
         cannot use {lacking}",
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

/// A command could not make these either.
fn make_missing_places(openings: &[Opening], project: &Workspace) {
    for opening in openings {
        if let Opening::Folder(folder) = opening
            && !folder.exists()
        {
            let _ = disk::make_private_folder(folder);
        }
    }
    if let Some(git_folder) = project.outside_git_folder() {
        // What is not there cannot be made read-only.
        let _ = disk::make_private_folder(&git_folder.join("hooks"));
    }
}

/// Whether the journal hears of what a command does that is confined so.
pub fn is_journaled(confinement: &Confinement) -> bool {
    matches!(confinement, Confinement::Sandbox(_)) && process::can_hold_calls()
}
