//! Implements the one applier of change sets.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::context::{Applied, ApplyContext, ApplyEvent};
use crate::conversation::{Place, Report};
use crate::disk::{self, CommitError, PathChange, ReplaceError};
use crate::effect::{ChangeKind, ChangeSet, EntryChange, FileChange};
use crate::files;
use crate::policy::Approved;
use crate::project::Project;
use crate::stage::{Stage, SyncContext};
use crate::text::{count, shorten};
use crate::tools::{Editor, as_if_saved};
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

/// Where changes land: in the project, or in a stage of it.
#[derive(Clone)]
pub struct Destination {
    pub project: Project,
    /// This is the stage's view, where there is a stage.
    pub workspace: Arc<Workspace>,
    pub stage: Option<(Arc<Stage>, SyncContext)>,
    /// This is `None` for a stage, whose files no editor shows.
    pub editor: Option<Arc<dyn Editor>>,
}

/// Lands changes whose record the caller keeps itself, as undo does. This blocks.
pub fn commit(
    approved: Approved<ChangeSet>,
    destination: &Destination,
    stop: &CancellationToken,
) -> Result<(), ChangeError> {
    land(approved.effect(), destination, stop)
        .map_err(|error| ChangeError::new(error, &destination.workspace))
}

/// Lands a tool's changes, and records them for undo.
pub(super) async fn apply(changes: Arc<ChangeSet>, context: &ApplyContext<'_>) -> Applied {
    let landing = Arc::clone(&changes);
    let destination = Destination {
        project: context.project.clone(),
        workspace: Arc::clone(&context.workspace),
        stage: context
            .stage
            .map(|stage| (Arc::clone(stage), context.sync_context())),
        editor: context.editor.clone(),
    };
    let blobs = Arc::clone(context.blobs);

    let stop = context.stop.clone();

    // This is awaited even after a stop, since only its result says whether the changes have
    // landed.
    let landed = crate::blocking(move || -> Result<(Report, Recording), CommitError> {
        if let Some(editor) = &destination.editor {
            save_buffers(&landing, &**editor, &destination, &stop);
        }
        let snapshot = Snapshot::take(&landing, &destination.workspace, &blobs);
        land(&landing, &destination, &stop)?;
        Ok((describe(&landing), snapshot.finish(&blobs)))
    });
    match landed.await {
        Ok((report, Recording { record, alarms })) => {
            (context.on_event)(ApplyEvent::Written(changes));
            (context.on_event)(ApplyEvent::Recorded { alarms });
            let place = if context.stage.is_some() {
                Place::Stage
            } else {
                Place::Project
            };
            Applied::Done(report.with_undo(record.made_in(place)))
        }
        Err(CommitError {
            cause: ReplaceError::Changed,
            path,
            left_changed,
        }) if left_changed.is_empty() => Applied::Outdated { changes, path },
        Err(error) => Applied::Done(ChangeError::new(error, &context.workspace).into_report()),
    }
}

/// Saves the user's own edits of the files that are about to change, so that they are no part of
/// the change and undo keeps them. If that fails, the change finds its file outdated.
fn save_buffers(
    changes: &ChangeSet,
    editor: &dyn Editor,
    destination: &Destination,
    stop: &CancellationToken,
) {
    for change in changes.files() {
        let path = change
            .renamed_from
            .as_ref()
            .unwrap_or(&change.location)
            .real();
        if let Ok(Some(file)) = files::read_text(path, "it", u64::MAX)
            && let Some(edited) = as_if_saved(&file, path, editor)
        {
            let journal = destination.project.folders().journal();
            match disk::write_file(
                &journal,
                path,
                Some(file.bytes()),
                edited.bytes().into(),
                stop,
            ) {
                Ok(_) => editor.note_saved(path),
                Err(error) => tracing::warn!(%error, "an editor's buffer was not saved"),
            }
        }
    }
}

fn land(
    changes: &ChangeSet,
    Destination {
        project,
        workspace,
        stage,
        editor,
    }: &Destination,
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
    let is_inside = changes.files().iter().all(|file| file.location.is_inside());
    if is_inside && let Some((stage, context)) = stage {
        disk::commit(&stage.folder().journal(), &paths, changes.moves(), stop)?;
        if let Err(error) = stage.note_written(changes, context) {
            // The change is in the view, so calling it failed would be untrue. The next sync finds
            // it.
            tracing::warn!(%error, "the stage's record was not stored");
        }
        return Ok(());
    }
    let journal = project.folders().journal();
    WriteLog::of(project).around(changes, workspace, || {
        disk::commit(&journal, &paths, changes.moves(), stop)
    })?;
    if let Some(editor) = editor {
        for file in changes
            .files()
            .iter()
            .filter(|file| file.after.bytes().is_some())
        {
            if let Some(diff) = file.diff() {
                editor.show_change(file.location.real(), &diff.new);
            }
        }
    }
    Ok(())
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
