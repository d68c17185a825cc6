//! Keeps a stage's record in step with the commands that run in it.

use crate::conversation::Report;
use crate::effect::Run;
use crate::stage::RunningInView;
use crate::worktree::Worktree;
use crate::worktree::context::{RunContext, RunEvent};

const REVERTING_COMMANDS: [&str; 5] = ["checkout", "restore", "reset", "stash", "switch"];
/// An overlay says this of a file that it cannot take over.
const FOREIGN_FILE_ERRORS: [&str; 2] = ["Value too large for defined data type", "EOVERFLOW"];
const FOREIGN_FILE_ADVICE: &str = "[In the stage, an ignored file of another user or group cannot be written. Tell the user which.]";

/// Adds to a command's report what it has changed in the stage.
pub async fn add_changes(
    worktree: &Worktree,
    running: RunningInView,
    report: &mut Report,
    context: &RunContext<'_>,
) {
    let _in_use = worktree.blobs().begin_command(context.limits.undo_bytes);
    let ended = worktree.in_stage(move |stage| stage.end_command(running));
    if let Err(error) = ended.await {
        context.emit(RunEvent::Warning(error.to_string()));
    }
    report.for_undo = worktree.take_collected(context).await;
    let output = &report.for_model.output;
    if FOREIGN_FILE_ERRORS
        .iter()
        .any(|error| output.contains(error))
    {
        report.tell_model(FOREIGN_FILE_ADVICE);
    }
}

/// Has the stage look whether this command's git has taken out the user's uncommitted work. Any other
/// program that deletes their lines has been told to.
pub async fn note_reverted_work(
    worktree: &Worktree,
    run: &Run,
    report: &Report,
    context: &RunContext<'_>,
) {
    let command = run.program.to_string();
    let has_word = |wanted: &str| {
        command
            .split(|letter: char| !letter.is_alphanumeric())
            .any(|word| word == wanted)
    };
    if worktree.stage().is_none()
        || !has_word("git")
        || !REVERTING_COMMANDS.into_iter().any(has_word)
    {
        return;
    }
    let changes = Vec::from_iter(report.for_undo.changes().map(|(_, change)| change.clone()));
    let noted = worktree.in_stage(move |stage| stage.note_reverted_work(&changes));
    if let Err(error) = noted.await {
        context.emit(RunEvent::Warning(error.to_string()));
    }
}
