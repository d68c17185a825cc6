//! Drops the stage, as one step that undo reverts.

use std::sync::Arc;

use super::{NOTHING_STAGED, present_changes};
use crate::agent::protocol::Ending;
use crate::agent::protocol::Frontend;
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::StageId;
use crate::conversation::{DISCARDING, Message, Place, RecordedChange, Report, STAGE_STEP};
use crate::effect::EntryChange;
use crate::files::Node;
use crate::stage::{StageError, StagedChanges};
use crate::undo::{BlobStore, Recording};
use crate::workspace::Workspace;

const FOR_MODEL: &str = "[The user has discarded the stage. None of its changes exist any more, so \
                         read a file again before you change it.]";

pub async fn run(
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let project = worktrees.project().workspace();
    let staged = changes_or_stored(&project, worktrees, frontend).await;
    if frontend.stop.is_cancelled() {
        return Err(Ending::Interrupted);
    }
    let staged = match staged {
        Ok(staged) if staged.files.is_empty() => {
            return remove(NOTHING_STAGED, worktrees, frontend).await;
        }
        Ok(staged) => staged,
        Err(StageError::Damaged(..)) => {
            return remove("Discarded the damaged stage.", worktrees, frontend).await;
        }
        Err(error) => return Err(error.into()),
    };

    let mut for_user = format!("Discarded the stage: {}.", staged.summary());
    let blobs = Arc::clone(worktrees.project().blobs());
    let Recording { record, alarms } =
        crate::blocking(move || way_back(&staged, &project, &blobs)).await;
    match alarms.first() {
        Some(lost) => {
            confirm_loss(lost, frontend).await?;
            for_user += &format!(" Undo cannot bring back {}.", alarms.join(", "));
        }
        None => for_user += " Undo brings it back.",
    }
    // The way back is stored first, so that a kill loses nothing.
    let report = Report::ok(FOR_MODEL, for_user.clone()).with_undo(record);
    let step = Message::aside_about(STAGE_STEP, DISCARDING, report);
    if let Err(error) = transcript.record_only_if_saved(step).await {
        return Err(Ending::Failed(format!(
            "the stage was not discarded, since undo could not bring it back: {error}"
        )));
    }
    remove(&for_user, worktrees, frontend).await
}

/// A stage that can no longer be opened must still be possible to drop.
async fn changes_or_stored(
    project: &Arc<Workspace>,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<StagedChanges, StageError> {
    if let Ok(staged) = present_changes(worktrees, frontend).await {
        return Ok(staged);
    }
    let folder = worktrees.stage_folder(StageId::MAIN);
    let project = Arc::clone(project);
    crate::blocking(move || StagedChanges::stored(&folder, &project)).await
}

async fn remove(notice: &str, worktrees: &Worktrees, frontend: &Frontend) -> Result<(), Ending> {
    worktrees.remove_stage(StageId::MAIN).await?;
    frontend.notify(notice);
    Ok(())
}

/// Records each path as going from its staged version to the project's.
fn way_back(staged: &StagedChanges, project: &Workspace, blobs: &BlobStore) -> Recording {
    let mut recording = Recording::default();
    let mut add = |side: EntryChange<'_>, users: &Node, place| {
        if let Some(path) = project.relative(side.location.real()) {
            let change = RecordedChange {
                place,
                ..RecordedChange::new(path, side.after.state(), users.state())
            };
            recording.add(change, side.after, users, blobs);
        }
    };
    // Undo keeps no cautions, so a file that may lack a save comes back as a conflict.
    let (conflicts, clean): (Vec<_>, Vec<_>) = staged
        .files
        .iter()
        .partition(|file| file.is_conflict || file.may_lack_save);
    for side in conflicts.iter().flat_map(|file| file.change.by_path()) {
        let users = Node::read(side.location.real(), "", u64::MAX).unwrap_or(Node::Absent);
        add(side, &users, Place::Conflict);
    }
    let clean = staged
        .folders
        .iter()
        .chain(clean.iter().map(|file| &file.change));
    for side in clean.flat_map(|change| change.by_path()) {
        add(side, side.before, Place::Stage);
    }
    recording.sync(blobs);
    recording
}

/// A script has asked for it in so many words, and is not held up.
async fn confirm_loss(lost: &str, frontend: &Frontend) -> Result<(), Ending> {
    let question = format!("Undo could not bring back {lost}.");
    frontend
        .choose(question, &["Discard it all the same"])
        .await?;
    Ok(())
}
