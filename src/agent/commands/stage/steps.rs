//! Implements the user's own changes to the stage. Each is one step for undo, and the model is
//! told.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::present_changes;
use crate::agent::commands::restage::destination;
use crate::agent::protocol::Ending;
use crate::agent::protocol::Frontend;
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::StageId;
use crate::conversation::{Message, Place, Report, STAGE_STEP, UndoRecord};
use crate::files::Node;
use crate::policy::Approved;
use crate::stage::{Landing, StagedFile, with_text};
use crate::text::diff::Diff;
use crate::text::{count, shorten};
use crate::undo::Snapshot;

/// Each path goes from the first of its nodes to the second.
type Wanted = BTreeMap<PathBuf, (Node, Node)>;

/// Stores a step. The report's output is for the model, and its summary for the user.
pub async fn record(title: &str, report: Report, transcript: &mut Transcript, frontend: &Frontend) {
    let for_user = report.for_screen.summary.clone();
    transcript
        .record(Message::aside_about(STAGE_STEP, title, report), frontend)
        .await;
    frontend.notify(for_user);
}

/// Makes in the stage the edit that the user has made in their editor.
pub async fn edit(
    file: &StagedFile,
    edit: &Diff,
    room: usize,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let workspace = worktrees.project().workspace();
    let Some(path) = file.paths(&workspace).pop() else {
        return Ok(());
    };
    let name = &file.shown.path;
    let node = |text| {
        with_text(&file.change, text)
            .map_err(|error| Ending::Failed(format!("{name} was not changed: {error}")))
    };
    let changed = change_view(
        Wanted::from([(path, (node(&edit.old)?, node(&edit.new)?))]),
        worktrees,
        frontend,
    )
    .await?;

    let patch = edit.patch(1, room);
    let for_model = format!(
        "[The user has edited {name} in the stage:\n{}]",
        shorten(&patch, room)
    );
    let report =
        Report::ok(for_model, format!("Your edit of {name} is in the stage.")).with_undo(changed);
    record(
        &format!("your edit of {name}"),
        report,
        transcript,
        frontend,
    )
    .await;
    Ok(())
}

/// The stage takes the user's version of each file, and the returned prompt has the model make its
/// own change again.
pub async fn hand_conflicts_to_model(
    conflicts: &[PathBuf],
    room: usize,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<String, Ending> {
    let workspace = worktrees.project().workspace();
    let project = &workspace;
    let staged = present_changes(worktrees, frontend).await?;
    let room = room / conflicts.len().max(1);
    let mut wanted = Wanted::new();
    let mut bases = Vec::new();
    let mut patches = String::new();
    for file in staged.files.iter().filter(|file| file.is_conflict) {
        let Some(path) = file
            .paths(project)
            .pop()
            .filter(|path| conflicts.contains(path))
        else {
            continue;
        };
        let users = Node::read_below(project.root(), &path, &file.shown.path, u64::MAX)
            .map_err(Ending::failed)?;
        wanted.insert(path.clone(), (file.change.after.clone(), users.clone()));
        bases.push((path, users));
        let patch = file
            .shown
            .diff
            .as_ref()
            .map(|diff| diff.patch(3, room))
            .unwrap_or_default();
        patches += &format!(
            "\n\n{} {}\n{}",
            file.shown.path,
            file.shown.label,
            shorten(&patch, room)
        );
    }
    if wanted.is_empty() {
        return Err(Ending::failed(
            "this is no conflict of edits: a folder has your files in it, or a file cannot be \
             read; see to that yourself",
        ));
    }

    let files = count(wanted.len(), "file");
    let changed = change_view(wanted, worktrees, frontend)
        .await?
        .made_in(Place::Conflict);
    let open = worktrees.open_stage(StageId::MAIN, frontend).await?;
    open.in_stage(move |stage, context| stage.set_bases(&bases, context))
        .await?;
    let for_model = format!(
        "[The stage now has the user's version of these files. Keep all of the user's lines, even \
         where this diff of your own version drops them:{patches}]"
    );
    let report = Report::ok(
        for_model,
        format!("The stage has taken your version of {files}."),
    )
    .with_undo(changed);
    record(
        "taking your version of the conflicts",
        report,
        transcript,
        frontend,
    )
    .await;
    Ok(String::from(
        "My own edits conflict with yours. Read those files again, and make your change on top of \
         mine.",
    ))
}

async fn change_view(
    wanted: Wanted,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<UndoRecord, Ending> {
    let destination = destination(Place::Stage, worktrees, frontend).await?;
    let blobs = Arc::clone(worktrees.project().blobs());
    let stop = frontend.stop.clone();
    crate::blocking(move || {
        let landing = Landing::merged_into(&destination.workspace(), wanted);
        if !landing.conflicts.is_empty() {
            return Err(Ending::Failed(format!(
                "{} has changed in the stage meanwhile; open /stage again",
                landing.shown_conflicts().join(", ")
            )));
        }
        let recording =
            Snapshot::take(&landing.changes, &destination.workspace(), &blobs).finish(&blobs);
        destination
            .commit(Approved::commanded_by_user(landing.changes.into()), &stop)
            .map_err(|error| {
                Ending::Failed(format!(
                    "{} was not changed in the stage: {}",
                    error.path, error.cause
                ))
            })?;
        Ok(recording.record.made_in(Place::Stage))
    })
    .await
}
