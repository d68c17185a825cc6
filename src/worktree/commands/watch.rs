//! Notices when a command changes a file that acts beyond the turn.

use std::sync::{Arc, Mutex};

use crate::files::FileDigests;
use crate::process::GIT_PROGRAMS;
use crate::workspace::Workspace;

/// A command could change these to act later, outside any sandbox, or to widen what the model sees.
const WATCHED: [&str; 3] = [".git/hooks", ".git/config", ".redraftignore"];

/// The watched files, as they were before the commands that are running now.
#[derive(Default)]
pub struct WatchedFiles(Mutex<Option<FileDigests>>);

impl WatchedFiles {
    /// Starts to watch, unless a running job has kept the watch going.
    pub async fn begin(&self, workspace: &Arc<Workspace>) {
        if crate::lock(&self.0).is_none() {
            let now = digests(workspace).await;
            *crate::lock(&self.0) = Some(now);
        }
    }

    /// Ends the watch, and returns a warning if any of the files has changed.
    pub async fn end(&self, workspace: &Arc<Workspace>) -> Option<String> {
        let before = crate::lock(&self.0).take()?;
        let now = digests(workspace).await;
        let changed = before.differences(&now);
        if changed.is_empty() {
            return None;
        }
        Some(format!(
            "a command changed {}; check that you want that, since it acts beyond this turn",
            changed.join(", ")
        ))
    }
}

async fn digests(workspace: &Arc<Workspace>) -> FileDigests {
    let workspace = Arc::clone(workspace);
    crate::blocking(move || {
        let mut watched = Vec::from(WATCHED.map(String::from));
        if let Some(git_folder) = workspace.outside_git_folder() {
            watched.extend(GIT_PROGRAMS.map(|name| git_folder.join(name).display().to_string()));
        }
        let names = Vec::from_iter(watched.iter().map(String::as_str));
        // Git never runs its sample hooks.
        FileDigests::of_wanted(workspace.root(), &names, |name| !name.ends_with(".sample"))
    })
    .await
}
