//! Finds out for undo what a command changes, by a look at the workspace before it and after it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::rerun::Finished;
use super::start::StartError;
use crate::conversation::Uncovered;
use crate::effect::ChangeSet;
use crate::recording::{TrackContext, Tracker, WriteLog};
use crate::workspace::{Repository, Workspace};
use crate::worktree::Worktree;
use crate::worktree::context::RunContext;

/// The one tracker of a workspace. Sub-agents share it, so that no change is recorded twice.
#[derive(Clone, Default)]
pub struct Tracking {
    tracker: Arc<Mutex<Tracker>>,
    /// The paths that file tools have written, from the workspace's root.
    written: Arc<Mutex<BTreeSet<PathBuf>>>,
}

impl Tracking {
    pub fn follow(&self, changes: &ChangeSet, workspace: &Workspace) {
        let paths = changes
            .files()
            .iter()
            .filter_map(|file| workspace.relative(file.location.real()));
        crate::lock(&self.written).extend(paths.map(PathBuf::from));
    }
}

/// Runs the command, and adds to its report what it has changed.
pub async fn around(
    worktree: &Worktree,
    command: impl Future<Output = Result<Finished, StartError>>,
    context: &RunContext<'_>,
) -> Result<Finished, StartError> {
    let prepared = context
        .stop
        .run_until_cancelled(step(worktree, context, Tracker::before))
        .await;
    let running = prepared.flatten().ok_or(StartError::Stopped)?;
    let workspace = worktree.workspace();
    let branch = || workspace.repository().and_then(Repository::branch);
    let branch_before = branch();
    let finished = command.await?;

    let recording = step(worktree, context, |tracker, context| {
        tracker.after(running, context)
    })
    .await;
    let mut record = context.finish_recording(recording, worktree);
    if let Some(left) = branch_before
        && branch().as_ref() != Some(&left)
    {
        record
            .uncovered
            .push(Uncovered::BranchLeft { branch: left });
    }
    Ok(Finished {
        report: finished.report.with_undo(record),
        ..finished
    })
}

/// Runs a step of the tracker on another thread, since it may scan the whole workspace.
async fn step<T: Send + 'static>(
    worktree: &Worktree,
    context: &RunContext<'_>,
    step: impl FnOnce(&mut Tracker, &TrackContext) -> T + Send + 'static,
) -> T {
    let tracker = Arc::clone(&worktree.tracking.tracker);
    let context = TrackContext {
        workspace: worktree.workspace(),
        blobs: Arc::clone(worktree.blobs()),
        write_log: WriteLog::of(worktree.project()),
        written: crate::lock(&worktree.tracking.written).clone(),
        max_file_bytes: context.limits.file_bytes() as u64,
        stop: context.stop.clone(),
    };
    crate::blocking(move || step(&mut crate::lock(&tracker), &context)).await
}
