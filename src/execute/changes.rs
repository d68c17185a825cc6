//! Lands a file tool's changes, records them for undo, and puts them into words.

use std::sync::Arc;

use crate::conversation::Report;
use crate::disk::{ReplaceError, TransactionError};
use crate::effect::{ChangeKind, ChangeSet, FileChange};
use crate::policy::Approved;
use crate::recording::{Recording, Snapshot};
use crate::text::{count, shorten};
use crate::workspace::Workspace;
use crate::worktree::{Executed, RunContext, RunEvent, Worktree};

/// This much of the diff is stored for the call's row to open to.
const MAX_PATCH_BYTES: usize = 20_000;

pub async fn land(
    approved: Approved<Arc<ChangeSet>>,
    worktree: &Worktree,
    context: &RunContext<'_>,
) -> Executed {
    let changes = Arc::clone(approved.effect());
    let recording_context = worktree.record_context(context.limits);
    worktree.track(&changes);
    worktree.collect_changes_before(&changes, context).await;
    let landing = {
        let changes = Arc::clone(&changes);
        let worktree = worktree.clone();
        let stop = context.stop.clone();
        crate::blocking(move || -> Result<(Report, Recording), TransactionError> {
            worktree.save_editor_buffers(&changes, &stop);
            let mut snapshot = Snapshot::take(
                &changes,
                &worktree.workspace(),
                worktree.id(),
                worktree.blobs(),
            );
            if worktree.stage().is_none() {
                snapshot.join_with_commands(&recording_context);
            }
            worktree.commit(approved, &stop)?;
            let mut recording = snapshot.finish(worktree.blobs());
            if let Some(stage) = worktree.stage() {
                stage.adapt_recording(&mut recording);
            }
            // Hooks may run for a long time before the result is stored.
            worktree.logs().keep(&mut recording);
            Ok((describe(&changes), recording))
        })
    };
    // This is awaited even after a stop, since only its result says whether the changes have
    // landed.
    match landing.await {
        Ok((report, recording)) => {
            context.emit(RunEvent::Written(changes));
            let mut record = worktree.take_collected(context).await;
            record.append(context.finish_recording(recording, worktree).await);
            Executed::Done(report.with_undo(record))
        }
        Err(TransactionError {
            cause: ReplaceError::Changed,
            path,
            left_changed,
        }) if left_changed.is_empty() => Executed::Outdated { changes, path },
        Err(failure) => Executed::Done(describe_failure(failure, &worktree.workspace())),
    }
}

fn describe_failure(failure: TransactionError, workspace: &Workspace) -> Report {
    let TransactionError {
        path,
        cause,
        left_changed,
    } = failure;
    let path = workspace.show(&path);
    match cause {
        _ if !left_changed.is_empty() => Report::failed(format!(
            "{path} was not written: {cause}. These are left changed until the next start: {}",
            workspace.show_all(&left_changed).join(", ")
        )),
        ReplaceError::Stopped => Report::not_run(),
        ReplaceError::Torn(..) => Report::failed(format!("{path} was not written: {cause}")),
        _ => Report::failed(format!(
            "{path} was not written: {cause}. Nothing on disk has changed"
        )),
    }
}

/// What the model and the screen are told of changes that have landed.
fn describe(changes: &ChangeSet) -> Report {
    let files = changes.files();
    let output: Vec<String> = files.iter().map(sentence).collect();
    let summary = match files {
        [only] => summary(only),
        _ => count(files.len(), "file"),
    };
    let mut report = Report::ok(output.join("\n"), summary);
    let mut seen = files.iter().filter_map(|file| file.seen.clone());
    report.for_model.seen = seen.next();
    report.for_model.also_seen = seen.collect();

    let mut patch = String::new();
    for file in files {
        if files.len() > 1 {
            patch += &format!("--- {}\n", file.location.shown());
        }
        patch.extend(file.diff().map(|diff| diff.patch(3, MAX_PATCH_BYTES)));
    }
    report.for_screen.patch = shorten(&patch, MAX_PATCH_BYTES).into();
    report
}

fn sentence(file: &FileChange) -> String {
    let path = file.location.shown();
    let done = match (file.kind(), file.diff()) {
        (ChangeKind::Created, Some(diff)) => {
            format!("Created {path} ({}).", count(diff.new.count(), "line"))
        }
        (ChangeKind::Created, None) => format!("Created {path}."),
        (ChangeKind::Modified, Some(diff)) => {
            format!(
                "Changed {path} ({}, now {}).",
                diff.counts(),
                count(diff.new.count(), "line")
            )
        }
        (ChangeKind::Modified, None) => format!("Changed {path}."),
        (ChangeKind::Deleted, _) => format!("Deleted {path}."),
        (ChangeKind::Renamed { from }, _) => format!("Renamed {from} to {path}."),
    };
    match &file.remark {
        Some(remark) => format!("{done} {}", remark.for_model),
        None => done,
    }
}

fn summary(file: &FileChange) -> String {
    let counts = file
        .diff()
        .map_or("binary".into(), |diff| diff.counts().to_string());
    match &file.remark {
        Some(remark) => format!("{counts}, {}", remark.label),
        None => counts,
    }
}
