//! Drops a stage, as one step that undo reverts.

use std::sync::Arc;

use super::NOTHING_STAGED;
use crate::agent::commands::attempt_list;
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::{Action, ActionKind, CallId, FinishedAction, Message, Uncovered};
use crate::disk;
use crate::history::record_discard;
use crate::stage::{Stage, StageError, Summary};

const DISCARD_ANYWAY: &str = "Discard it all the same";
const FOR_MODEL: &str = "[The user has discarded the stage. None of its changes exist any more, so \
                         read a file again before you change it.]";
/// A disk with less room than this is taken to be full.
const NEEDED_BYTES: u64 = 1_000_000;

pub async fn run(
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let (folder, project) = (worktrees.stage_folder(), worktrees.project().workspace());
    if !folder.exists() {
        frontend.notify(NOTHING_STAGED);
        return Ok(());
    }
    if folder.has_visitor() {
        let question = "`redraft stage run` is in the stage, and what it runs would be killed.";
        frontend.confirm(question.into(), DISCARD_ANYWAY).await?;
    }
    let summary = || {
        let (folder, project) = (folder.clone(), Arc::clone(&project));
        crate::blocking(move || Summary::stored(&folder, project))
    };
    if let Err(StageError::Damaged(..) | StageError::OutOfRepository(_)) = summary().await {
        worktrees.remove_stage().await?;
        frontend.notify("Discarded the damaged stage.");
        return Ok(());
    }
    let stage = worktrees.stage(frontend).await?;
    let summary = summary().await?;
    let mut sentences = Vec::new();
    let is_disk_full = disk::free_bytes(folder.path()).is_some_and(|free| free < NEEDED_BYTES);
    if is_disk_full {
        worktrees.stop_stage().await;
        let stage = Arc::clone(&stage);
        crate::blocking(move || stage.free_room()).await?;
    }
    if summary.files > 0 {
        let (action, sentence) = store_way_back(
            &stage,
            &summary,
            is_disk_full,
            transcript,
            worktrees,
            frontend,
        )
        .await?;
        sentences.push(sentence);
        sentences.extend(attempt_list::drop_others(&action, worktrees, frontend).await);
    }
    match worktrees.keep_commits().await {
        Err(error) if is_disk_full => {
            frontend.warn(format!("the stage's commits are gone: {error}"))
        }
        kept => sentences.extend(kept?),
    }
    worktrees.remove_stage().await?;
    frontend.notify(if sentences.is_empty() {
        NOTHING_STAGED.into()
    } else {
        sentences.join(" ")
    });
    Ok(())
}

/// This comes before the stage is removed, so that a kill loses nothing. Returns the id of the action,
/// and what to tell the user.
async fn store_way_back(
    stage: &Arc<Stage>,
    summary: &Summary,
    is_disk_full: bool,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(CallId, String), Ending> {
    let (stage, project) = (Arc::clone(stage), worktrees.project().clone());
    let (record, lost) = crate::blocking(move || record_discard(&stage, &project)).await;

    let discarded = format!("Discarded the stage: {summary}.");
    let lost: Vec<String> = lost.iter().map(Uncovered::to_string).collect();
    let mut for_user = format!("{discarded} Undo brings it back.");
    if let Some(first) = lost.first() {
        // In a script there is nobody to ask. It has named the command itself, so it goes ahead.
        let question = format!("Undo could not bring back {first}.");
        frontend.confirm(question, DISCARD_ANYWAY).await?;
        for_user = format!("{discarded} Undo cannot bring back {}.", lost.join(", "));
    }
    let action = Action::new(ActionKind::Discard, record);
    let id = action.id.clone();
    let message = Message::ActionFinished(FinishedAction {
        action,
        for_model: FOR_MODEL.into(),
        for_user: for_user.clone(),
    });
    match transcript.record_only_if_saved(message).await {
        Ok(()) => Ok((id, for_user)),
        // To discard is how the room comes back, so that must not stand in its way.
        Err(error) if is_disk_full => {
            let question = format!("Undo could not bring the stage back: {error}.");
            frontend.confirm(question, DISCARD_ANYWAY).await?;
            Ok((
                id,
                format!("{discarded} Undo cannot bring it back, since the disk was full."),
            ))
        }
        Err(error) => Err(Ending::Failed(format!(
            "the stage was not discarded, since undo could not bring it back: {error}"
        ))),
    }
}
