//! Keeps a stage's record in step with the commands that run in it.

use super::exit_report::NO_OUTPUT;
use super::rerun::Finished;
use super::start::StartError;
use crate::conversation::{Uncovered, UndoRecord};
use crate::effect::Run;
use crate::stage::{RanCommand, Stage};
use crate::text::output::last_lines;
use crate::text::{excerpt, tail};
use crate::workspace::View;
use crate::worktree::Worktree;
use crate::worktree::context::{RunContext, RunEvent};

const EVIDENCE_LINES: usize = 8;
const EVIDENCE_BYTES: usize = 2000;

/// Each row has the signs of an error that only an overlay causes, and what the model is told of
/// it.
const OVERLAY_ERRORS: [(&[&str], &str); 2] = [
    (
        &["Invalid cross-device link", "EXDEV"],
        "In the stage, a folder of the project cannot be renamed in one call. Use `mv`, which \
         copies it.",
    ),
    (
        &["Value too large for defined data type", "EOVERFLOW"],
        "In the stage, a file of another user or group cannot be written. Tell the user which.",
    ),
];

/// Runs the command, and adds to its report what it has changed in the stage. With `evidence`, a
/// review shows how that run ended.
pub async fn around(
    worktree: &Worktree,
    command: impl Future<Output = Result<Finished, StartError>>,
    evidence: Option<&Run>,
    context: &RunContext<'_>,
) -> Result<Finished, StartError> {
    let running = worktree.in_stage(Stage::begin_command).await?;
    let mut finished = command.await?;
    let ran = evidence.map(|run| as_evidence(run, &finished));
    let record = match worktree
        .in_stage(|stage, sync| stage.end_command(running, ran, sync))
        .await
    {
        Ok(recording) => context.finish_recording(recording, worktree),
        Err(error) => {
            context.emit(RunEvent::Warning(error.to_string()));
            UndoRecord::uncovered(Uncovered::CommandInStage)
        }
    };
    finished.report.for_undo = record;
    if worktree
        .stage()
        .is_some_and(|stage| matches!(stage.view(), View::Overlay { .. }))
    {
        explain_overlay_errors(&mut finished.report.for_model.output);
    }
    Ok(finished)
}

fn as_evidence(run: &Run, finished: &Finished) -> RanCommand {
    let ending = finished.exit.to_string();
    let output = finished
        .report
        .for_model
        .output
        .trim_end_matches(&format!("[{ending}]"))
        .trim_start_matches(NO_OUTPUT);
    RanCommand {
        command: excerpt(&run.program.to_string(), 300),
        is_success: finished.exit.is_success(),
        last_lines: tail(
            last_lines(output.trim_end(), EVIDENCE_LINES),
            EVIDENCE_BYTES,
        )
        .into(),
        ending,
    }
}

fn explain_overlay_errors(output: &mut String) {
    for (signs, advice) in OVERLAY_ERRORS {
        if signs.iter().any(|sign| output.contains(sign)) {
            *output += &format!("\n[{advice}]");
        }
    }
}
