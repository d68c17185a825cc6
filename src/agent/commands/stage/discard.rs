//! Drops a stage, as one step that undo reverts.

use super::{NOTHING_STAGED, present_changes};
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::{Action, ActionKind, FinishedAction, Message, StageId, Uncovered};
use crate::history::record_discard;
use crate::stage::{StageError, StagedChanges};

const FOR_MODEL: &str = "[The user has discarded the stage. None of its changes exist any more, so \
                         read a file again before you change it.]";

pub async fn run(
    stage: StageId,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let staged = changes_or_stored(stage, worktrees, frontend).await;
    if frontend.stop.is_cancelled() {
        return Err(Ending::Interrupted);
    }
    let notice = match staged {
        Ok(staged) if staged.files.is_empty() => NOTHING_STAGED.into(),
        Ok(staged) => store_way_back(&staged, transcript, worktrees, frontend).await?,
        Err(StageError::Damaged(..)) => "Discarded the damaged stage.".into(),
        Err(error) => return Err(error.into()),
    };
    worktrees.remove_stage(stage).await?;
    frontend.notify(notice);
    Ok(())
}

/// The user must be able to drop a stage that can no longer be opened, so its record will do.
async fn changes_or_stored(
    stage: StageId,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<StagedChanges, StageError> {
    if let Ok(staged) = present_changes(stage, worktrees, frontend).await {
        return Ok(staged);
    }
    let folder = worktrees.stage_folder(stage);
    let project = worktrees.project().workspace();
    crate::blocking(move || StagedChanges::stored(&folder, &project)).await
}

/// This comes before the stage is removed, so that a kill loses nothing. Returns what to tell the
/// user.
async fn store_way_back(
    staged: &StagedChanges,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<String, Ending> {
    let folder = worktrees.stage_folder(staged.stage);
    let project = worktrees.project().clone();
    let (record, lost) = crate::blocking(move || {
        let paths = folder.staged_paths()?;
        Ok::<_, StageError>(record_discard(folder.id(), &paths, &project))
    })
    .await?;

    let mut for_user = format!("Discarded the stage: {}.", staged.summary());
    let lost: Vec<String> = lost.iter().map(Uncovered::to_string).collect();
    if let Some(first) = lost.first() {
        // In a script there is nobody to ask. It has named the command itself, so it goes ahead.
        let question = format!("Undo could not bring back {first}.");
        frontend
            .choose(question, &["Discard it all the same"])
            .await?;
        for_user += &format!(" Undo cannot bring back {}.", lost.join(", "));
    } else {
        for_user += " Undo brings it back.";
    }
    let message = Message::ActionFinished(FinishedAction {
        action: Action::new(ActionKind::Discard, record),
        for_model: FOR_MODEL.into(),
        for_user: for_user.clone(),
    });
    match transcript.record_only_if_saved(message).await {
        Ok(()) => Ok(for_user),
        Err(error) => Err(Ending::Failed(format!(
            "the stage was not discarded, since undo could not bring it back: {error}"
        ))),
    }
}
