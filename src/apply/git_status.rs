//! Asks git whether the working tree is clean. Git can be made to run any program, so it is
//! confined as a read-only command is.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::config::Folders;
use crate::process::{self, Access, Bounds, Input, Spec};
use crate::workspace::Workspace;

/// The first request waits for this, and can do without it.
const PATIENCE: Duration = Duration::from_secs(1);
const OUTPUT_BYTES: usize = 1 << 20;

/// The number of paths in the workspace that `git status` lists. Returns `None` if that cannot be
/// told.
pub async fn count_uncommitted(workspace: &Arc<Workspace>, folders: &Folders) -> Option<usize> {
    workspace.repository()?;
    let workspace = Arc::clone(workspace);
    let folders = folders.clone();
    let child = crate::blocking(move || {
        let git = process::installed("git".as_ref())?;
        let mut places = workspace.git_places();
        places.extend([workspace.top().into(), git.clone()]);
        let mut command = vec![git.into()];
        command.extend(
            ["-c", "core.fsmonitor=false", "status", "--porcelain", "."].map(OsString::from),
        );
        process::spawn(Spec {
            command,
            folder: workspace.root().into(),
            input: Input::Text(String::new()),
            hidden_variables: Vec::new(),
            temporary: None,
            bounds: Bounds::Alone(Access::for_looking(&places, &folders)),
            output_bytes: OUTPUT_BYTES,
        })
        .ok()
    })
    .await?;
    let output = child.output.clone();
    let exit = child
        .finish(Some(PATIENCE), &CancellationToken::new())
        .await;
    exit.is_success()
        .then(|| output.lock().text().lines().count())
}
