//! Implements the one applier of change sets.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::context::{Applied, ApplyContext, ApplyEvent};
use crate::conversation::Report;
use crate::disk::{self, CommitError, PathChange, ReplaceError};
use crate::effect::{ChangeKind, ChangeSet, EntryChange, FileChange};
use crate::policy::Approved;
use crate::project::Project;
use crate::text::{count, shorten};
use crate::undo::{Recording, Snapshot, WriteLog};
use crate::workspace::Workspace;

/// This much of the diff is stored for the call's row to open to.
const MAX_PATCH_BYTES: usize = 20_000;

/// Why a change set did not land, with its paths as they are shown.
#[derive(Debug)]
pub struct ChangeError {
    pub path: String,
    pub cause: ReplaceError,
    /// The paths that are left changed because taking them back failed too. The next start tries
    /// again.
    pub left_changed: Vec<String>,
}

impl ChangeError {
    fn new(error: CommitError, workspace: &Workspace) -> Self {
        let left_changed = error
            .left_changed
            .iter()
            .map(|path| workspace.show(path))
            .collect();
        Self {
            path: workspace.show(&error.path),
            cause: error.cause,
            left_changed,
        }
    }

    fn into_report(self) -> Report {
        let Self {
            path,
            cause,
            left_changed,
        } = self;
        match cause {
            _ if !left_changed.is_empty() => Report::failed(format!(
                "{path} was not written: {cause}. These are left changed until the next start: {}",
                left_changed.join(", ")
            )),
            ReplaceError::Stopped => Report::not_run(),
            ReplaceError::Torn(..) => Report::failed(format!("{path} was not written: {cause}")),
            _ => Report::failed(format!(
                "{path} was not written: {cause}. Nothing on disk has changed"
            )),
        }
    }
}

/// Lands changes whose record the caller keeps itself, as undo does. This blocks.
pub fn commit(
    approved: Approved<ChangeSet>,
    workspace: &Workspace,
    project: &Project,
    stop: &CancellationToken,
) -> Result<(), ChangeError> {
    land(approved.effect(), workspace, project, stop)
        .map_err(|error| ChangeError::new(error, workspace))
}

/// Lands a tool's changes, and records them for undo.
pub(super) async fn apply(changes: Arc<ChangeSet>, context: &ApplyContext<'_>) -> Applied {
    let landing = Arc::clone(&changes);
    let workspace = Arc::clone(context.workspace);
    let blobs = Arc::clone(context.blobs);
    let project = context.project.clone();
    let stop = context.stop.clone();
    // This is awaited even after a stop, since only its result says whether the changes have
    // landed.
    let landed = crate::blocking(move || -> Result<(Report, Recording), CommitError> {
        let snapshot = Snapshot::take(&landing, &workspace, &blobs);
        land(&landing, &workspace, &project, &stop)?;
        Ok((describe(&landing), snapshot.finish(&blobs)))
    });
    match landed.await {
        Ok((report, Recording { record, alarms })) => {
            (context.on_event)(ApplyEvent::Written(changes));
            (context.on_event)(ApplyEvent::Recorded { alarms });
            Applied::Done(report.with_undo(record))
        }
        Err(CommitError {
            cause: ReplaceError::Changed,
            path,
            left_changed,
        }) if left_changed.is_empty() => Applied::Outdated { changes, path },
        Err(error) => Applied::Done(ChangeError::new(error, context.workspace).into_report()),
    }
}

fn land(
    changes: &ChangeSet,
    workspace: &Workspace,
    project: &Project,
    stop: &CancellationToken,
) -> Result<(), CommitError> {
    let mut paths = Vec::new();
    for EntryChange {
        location,
        before,
        after,
        identity,
    } in changes.by_path()
    {
        paths.push(PathChange {
            path: location.real(),
            before,
            after,
            identity,
        });
    }
    let journal = project.folders().journal();
    WriteLog::of(project).around(changes, workspace, || {
        disk::commit(&journal, &paths, changes.moves(), stop)
    })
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
