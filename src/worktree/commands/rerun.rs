//! Offers a second run to a command that the sandbox has blocked.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::blame::Failure;
use crate::conversation::{Report, Status};
use crate::effect::{Block, Effect, Opening, Rerun, Run};
use crate::policy::{Confinement, Outline};
use crate::process::{Confined, Exit, FailedConnections};
use crate::text::output::last_lines;
use crate::text::{excerpt, shorten};
use crate::workspace::Workspace;
use crate::worktree::context::Executed;

/// The signs of a block are looked for in this much of the output's start and end.
const MAX_SEARCHED_BYTES: usize = 50_000;
/// A shell gives this exit code for a file that is there and cannot be run.
const NOT_EXECUTABLE: i32 = 126;

/// A command that has run to its end.
pub struct Finished {
    pub report: Report,
    pub exit: Exit,
    pub confined: Option<Confined>,
}

pub async fn offer_if_blocked(
    run: Arc<Run>,
    confinement: Confinement,
    finished: Finished,
    workspace: &Workspace,
    stop: &CancellationToken,
) -> Executed {
    let Some(block) = find_block(&run, &finished, workspace, stop).await else {
        return Executed::Done(with_note_on_direct_connection(finished).await);
    };
    let mut report = finished.report;
    let output = report.for_model.output.clone();
    let what = excerpt(&block.what, 300);
    let effect = if let Confinement::Sandbox(opened) = confinement {
        let could_do_without = match block.opening {
            None => finished.exit.is_success(),
            // A login shell complains of its start-up files, and goes on.
            Some(Opening::Readable(_)) => report.status == Status::Ok,
            Some(_) => false,
        };
        if could_do_without {
            // The command has succeeded, so only the model is told. It can still ask to run
            // outside.
            report.tell_model(format!("[The sandbox kept it from {what}.]"));
            return Executed::Done(report);
        }
        report.tell_model(format!(
            "[The sandbox kept it from {what}, and more was not approved.]"
        ));
        Effect::Rerun(rerun_past(block, run, opened, &output))
    } else {
        report.tell_model(format!(
            "[It ran read-only, which kept it from {what}, and more was not approved.]"
        ));
        // It was not read-only after all, so it is judged as any other command.
        Effect::Run(Arc::new(Run {
            unconfined: true,
            ..Run::clone(&run)
        }))
    };
    Executed::FollowUp {
        effect,
        so_far: Some(report),
    }
}

/// Many programs try a name in passing, so this is no ground for a question. The model can tell whether
/// it is why the command has failed.
async fn with_note_on_direct_connection(finished: Finished) -> Report {
    let mut report = finished.report;
    if report.status == Status::Failed
        && let Some(failures) = finished
            .confined
            .and_then(|confined| confined.failed_connections)
        && crate::blocking(move || failures.any_outward()).await
    {
        report.tell_model(
            "[It tried the network without the proxy in HTTPS_PROXY, which the \
            sandbox does not allow. If that is why it failed, ask for `outside_sandbox`.]",
        );
    }
    report
}

/// `opened` and `output` are those of the run that was blocked.
pub fn rerun_past(mut block: Block, run: Arc<Run>, opened: Vec<Opening>, output: &str) -> Rerun {
    // What has not helped is not offered twice.
    block.opening.take_if(|opening| opened.contains(opening));
    Rerun {
        run,
        block,
        opened,
        last_output: shorten(last_lines(output, 12), MAX_SEARCHED_BYTES).into_owned(),
    }
}

/// The first run may have got half-way, so the model has to know that there were two.
pub fn tell_of_first_run(executed: &mut Executed, block: &Block) {
    if let Executed::Done(report)
    | Executed::FollowUp {
        so_far: Some(report),
        ..
    } = executed
    {
        report.tell_model(format!(
            "[The user let it run again, after the sandbox had kept it from {}. What the earlier \
             run did until then has been done twice.]",
            excerpt(&block.what, 300)
        ));
    }
}

pub async fn find_block(
    run: &Run,
    finished: &Finished,
    workspace: &Workspace,
    stop: &CancellationToken,
) -> Option<Block> {
    let confined = finished.confined.clone()?;
    let Exit::Ended { status, .. } = finished.exit else {
        return None;
    };
    // Programs copy a file's times where they can, and go on in silence where they cannot.
    let has_complained = !status.success()
        || finished
            .report
            .for_model
            .output
            .contains("ermission denied");
    let refused = confined.held.refusal().filter(|_| has_complained);
    let refused = refused.map(|what| Block {
        what,
        opening: None,
    });
    let command = run.program.to_string();
    let output = &finished.report.for_model.output;
    let output = match status.code() {
        // A pipe into `tail` hides a failure, so the very end counts even after a success.
        Some(0) if command.contains(['|', ';', '\n']) => last_lines(output, 5).to_owned(),
        Some(0) => return refused,
        _ => shorten(output, MAX_SEARCHED_BYTES).into(),
    };
    let folder = workspace.working_folder(run.folder.as_ref());
    let found = crate::blocking(move || {
        let outline = Outline::of(&command);
        let failures = confined.failed_connections.as_ref();
        Failure {
            command: &command,
            output: &output,
            folder: &outline.last_folder(folder),
            access: &confined.access,
            was_contained: confined.is_contained,
            failed_to_connect: failures.map(FailedConnections::any_refused),
            only_looks: outline.only_looks,
        }
        .block()
    });
    let mut found = stop.run_until_cancelled(found).await?;
    if status.code() == Some(NOT_EXECUTABLE) {
        // A file that lacks the right to be run gives the same words as one that may not be written.
        found.take_if(|block| !matches!(block.opening, Some(Opening::Readable(_))));
    }
    found.or(refused)
}
