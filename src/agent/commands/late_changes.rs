//! Records the changes that no call has reported: those of jobs, and those that a kill came after.

use crate::agent::env::Setup;
use crate::agent::exec::run_context;
use crate::agent::protocol::Frontend;
use crate::agent::state::Transcript;
use crate::conversation::{CallId, Message, UndoRecord};
use crate::worktree::Worktree;

/// No call may be running.
pub async fn record(
    transcript: &mut Transcript,
    project: &Worktree,
    setup: &Setup,
    frontend: &Frontend,
) {
    // A log outlasts its message if redraft is killed in between, or while saving fails.
    let records = transcript
        .recent()
        .iter()
        .filter_map(|message| message.undo_record());
    let stored = records.flat_map(UndoRecord::logs).cloned().collect();
    let settings = setup.settings();
    let context = run_context(settings, &settings.limits, None, frontend);
    let record = project.take_late_changes(stored, &context).await;
    if !record.is_empty() {
        let id = CallId::random();
        let message = Message::LateChanges { id, record };
        project.tell_language_servers(&message).await;
        transcript.record(message, frontend).await;
    }
}
