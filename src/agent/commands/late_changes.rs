//! Records the changes that no call has reported: those of jobs, those in a stage's ignored folders, and
//! those that a kill came after.

use crate::agent::env::Setup;
use crate::agent::exec::run_context;
use crate::agent::protocol::Frontend;
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::{CallId, Message, UndoRecord};
use crate::stage::OpenStage;

/// No call may be running.
pub async fn record(
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    setup: &Setup,
    frontend: &Frontend,
) {
    // A log outlasts its message if redraft is killed in between, or while saving fails.
    let records = transcript
        .recent()
        .iter()
        .filter_map(|message| message.undo_record());
    let mut stored = Vec::from_iter(records.flat_map(UndoRecord::logs).cloned());
    let context = run_context(setup, &setup.settings().limits, None, frontend);
    let mut record = UndoRecord::default();
    // What has changed in the project belongs to the attempt that is chosen.
    if frontend.attempt().is_none() {
        record = worktrees
            .project()
            .take_late_changes(stored.clone(), &context)
            .await;
    }
    worktrees.recover_stage(frontend).await;
    let mut in_stage = UndoRecord::default();
    if let Some(stage) = worktrees.stage_if_open() {
        if let Err(error) = stage.in_stage(OpenStage::collect_changes).await {
            frontend.warn(error.to_string());
        }
        in_stage = stage.take_collected(&context).await;
        stored.extend(in_stage.logs().cloned());
    }
    // What was in the logs already is older than what has just been found in the stage.
    let (project, stage) = (worktrees.project(), worktrees.stage_folder().id());
    record.append(
        project
            .read_logs_of_stage(stage, stored, context.limits)
            .await,
    );
    record.append(in_stage);
    if !record.is_empty() {
        let id = CallId::random();
        let message = Message::LateChanges { id, record };
        worktrees.project().tell_language_servers(&message).await;
        transcript.record(message, frontend).await;
    }
}
