//! Records the changes that no call has reported: those of jobs, and those that a kill came after.

use crate::agent::env::Setup;
use crate::agent::exec::run_context;
use crate::agent::protocol::Frontend;
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::{CallId, Message, UndoRecord};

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
    let stored = records.flat_map(UndoRecord::logs).cloned().collect();
    let context = run_context(setup, &setup.settings().limits, None, frontend);
    let mut record = UndoRecord::default();
    // What has changed in the project belongs to the attempt that is chosen.
    if frontend.attempt().is_none() {
        record = worktrees
            .project()
            .take_late_changes(stored, &context)
            .await;
    }
    if let Some(stage) = worktrees.stage_if_open() {
        stage.collect_changes_of_jobs(&context).await;
        record.append(stage.take_collected(&context).await);
    }
    if !record.is_empty() {
        let id = CallId::random();
        let message = Message::LateChanges { id, record };
        worktrees.project().tell_language_servers(&message).await;
        transcript.record(message, frontend).await;
    }
}
