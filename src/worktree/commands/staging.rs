//! Keeps a stage's record in step with the commands that run in it.

use std::sync::Arc;

use crate::config::Limits;
use crate::conversation::{CallId, Report, StageId, Uncovered, UndoRecord, WorktreeId};
use crate::effect::Run;
use crate::recording::{Recording, replay};
use crate::secrets::Secrets;
use crate::stage::{ForUndo, OpenStage, StageError, Writer};
use crate::worktree::Worktree;
use crate::worktree::context::{RunContext, RunEvent};

const REVERTING_COMMANDS: [&str; 5] = ["checkout", "restore", "reset", "stash", "switch"];
/// An overlay says this of a file that it cannot take over.
const FOREIGN_FILE_ERRORS: [&str; 2] = ["Value too large for defined data type", "EOVERFLOW"];
const FOREIGN_FILE_ADVICE: &str = "[In the stage, an ignored file of another user or group cannot be written. Tell the user which.]";

/// Adds to a command's report what it has changed in the stage.
pub async fn add_changes(
    worktree: &Worktree,
    writer: Writer,
    report: &mut Report,
    context: &RunContext<'_>,
) {
    let end = match writer {
        Writer::Agent => OpenStage::end_command,
        Writer::User => OpenStage::end_users_command,
    };
    report.for_undo = record_in_stage(worktree, end, context).await;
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

/// Has the stage record what a program has just changed, and returns that for undo.
pub async fn record_in_stage(
    worktree: &Worktree,
    step: fn(&OpenStage, &ForUndo) -> Result<Recording, StageError>,
    context: &RunContext<'_>,
) -> UndoRecord {
    let _in_use = worktree.blobs().begin_command(context.limits.undo_bytes);
    let mut record = worktree.take_collected(context).await;
    let for_undo = worktree.for_undo(context.secrets);
    let ended = worktree.in_stage(move |stage| step(stage, &for_undo)).await;
    record.append(match ended {
        Ok(recording) => context.finish_recording(recording, worktree).await,
        Err(error) => {
            context.emit(RunEvent::Warning(error.to_string()));
            UndoRecord::uncovered(Uncovered::CommandInStage)
        }
    });
    record
}

impl Worktree {
    /// Leaves in a log what the agent has changed in this stage since its last report: the work of a
    /// call that redraft was killed in, or the last of a job's.
    pub async fn log_unreported_changes(
        &self,
        limits: &Limits,
        secrets: &Secrets,
    ) -> Result<(), StageError> {
        let _in_use = self.blobs().begin_command(limits.undo_bytes);
        let for_undo = self.for_undo(secrets);
        self.in_stage(move |stage| stage.collect_changes(&for_undo).map(drop))
            .await
    }

    fn for_undo(&self, secrets: &Secrets) -> ForUndo {
        ForUndo {
            blobs: Arc::clone(self.blobs()),
            logs: self.logs(),
            secrets: secrets.clone(),
        }
    }

    /// Returns what the logs of one of this project's stages hold, but for the `stored` ones. The stage
    /// need not be open.
    pub async fn read_logs_of_stage(
        &self,
        stage: StageId,
        stored: &[CallId],
        limits: &Limits,
    ) -> UndoRecord {
        let mut context = self.record_context(limits);
        context.logs = context.logs.of_stage(stage);
        let stored = stored.to_vec();
        crate::blocking(move || {
            let mut record = UndoRecord::default();
            for id in context.logs.list() {
                if !stored.contains(&id) {
                    let package = context.workspace.extent().package();
                    record.append(replay(id, &context).into_record(
                        WorktreeId::Stage,
                        package,
                        &context.blobs,
                    ));
                }
            }
            record
        })
        .await
    }
}
