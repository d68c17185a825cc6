//! Notices when a command changes a file that acts beyond the turn.

use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::files::FileDigests;
use crate::policy::earlier_hiding;
use crate::process::GIT_PROGRAMS;
use crate::project::Project;
use crate::workspace::{Workspace, added_program};

/// A command could change these to act later, outside any sandbox, or to widen what the model sees.
const WATCHED: [&str; 3] = [".git/hooks", ".git/config", ".redraftignore"];

/// The watched files, as they were before the commands that are running now.
#[derive(Default)]
pub struct WatchedFiles(Mutex<Option<Watched>>);

/// The watched files at one moment.
struct Watched {
    digests: FileDigests,
    /// Everyday git changes this all the time, so its settings are compared.
    git_config: Vec<u8>,
    hiding_list: Option<String>,
}

impl WatchedFiles {
    /// Starts to watch, unless a running job has kept the watch going.
    pub async fn begin(&self, workspace: &Arc<Workspace>, project: &Project) {
        if crate::lock(&self.0).is_none() {
            let now = look(workspace, project).await;
            *crate::lock(&self.0) = Some(now);
        }
    }

    /// Ends the watch, and returns a warning if any of the files has changed.
    pub async fn end(&self, workspace: &Arc<Workspace>, project: &Project) -> Option<String> {
        let before = crate::lock(&self.0).take()?;
        let now = look(workspace, project).await;
        let mut changed = before.digests.differences(&now.digests);
        if added_program(&before.git_config, &now.git_config).is_none() {
            changed.retain(|name| !Path::new(name).ends_with("config"));
        }
        if changed.is_empty() {
            return None;
        }
        let mut warning = format!(
            "a command changed {}; check that you want that, since it acts beyond this turn",
            changed.join(", ")
        );
        if before.hiding_list != now.hiding_list {
            let project = project.clone();
            let keep = move || earlier_hiding::keep(&project, before.hiding_list, now.hiding_list);
            if crate::blocking(keep).await.is_ok() {
                warning += ". What was hidden stays so until you edit .redraftignore yourself";
            }
        }
        Some(warning)
    }
}

async fn look(workspace: &Arc<Workspace>, project: &Project) -> Watched {
    let (workspace, project) = (Arc::clone(workspace), project.clone());
    crate::blocking(move || {
        let mut watched = Vec::from(WATCHED.map(String::from));
        if let Some(git_folder) = workspace.outside_git_folder() {
            watched.extend(GIT_PROGRAMS.map(|name| git_folder.join(name).display().to_string()));
        }
        let names = Vec::from_iter(watched.iter().map(String::as_str));
        // Git never runs its sample hooks.
        let digests =
            FileDigests::of_wanted(workspace.root(), &names, |name| !name.ends_with(".sample"));
        let git_folder = workspace
            .outside_git_folder()
            .unwrap_or_else(|| workspace.root().join(".git"));
        Watched {
            digests,
            hiding_list: earlier_hiding::present_list(&project),
            git_config: std::fs::read(git_folder.join("config")).unwrap_or_default(),
        }
    })
    .await
}
