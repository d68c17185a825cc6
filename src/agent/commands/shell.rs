//! Implements the user's own `!` command.

use super::leave_stage;
use crate::agent::env::Environment;
use crate::agent::exec::run_context;
use crate::agent::input;
use crate::agent::protocol::{Ending, Event, Frontend, ShellPlace};
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::{Attachment, Message, Prompt};
use crate::effect::{Program, Run};
use crate::policy::Approved;
use crate::tools::EXECUTE_COMMAND;

const IN_STAGE: &str = "That ran in the stage. Files that it changed wait there for the review, and \
                        what it did to git stays there. !! runs a command in your project.";

/// Runs the line with no sandbox and no time limit, and shows its output to the model as part of a
/// prompt.
pub async fn run(
    line: String,
    place: ShellPlace,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let typed = match place {
        ShellPlace::WithTheChanges => format!("!{line}"),
        ShellPlace::Project => format!("!!{line}"),
    };
    input::add_to_history(typed.clone(), transcript.session().id(), env.setup()).await;
    let has_staged_files = worktrees.count_staged_files().await > 0;
    let is_in_stage = place == ShellPlace::WithTheChanges
        && has_staged_files
        && env.controls.mode().works_in_stage();
    let worktree = if is_in_stage {
        leave_stage::current_stage(worktrees, frontend).await?
    } else {
        worktrees.project().clone()
    };

    let row = frontend.show_as_call(EXECUTE_COMMAND, line.clone());
    let setup = env.setup();

    let context = run_context(&setup, &setup.settings().limits, Some(&row), frontend);
    let run = Run::new(Program::Shell(line), None);
    let report = worktree
        .run_for_user(Approved::commanded_by_user(run), &context)
        .await;
    frontend.emit(Event::Discard);
    let mut label = String::from(match (is_in_stage, has_staged_files) {
        (true, _) => "ran in the stage",
        (false, true) => "ran in the project, without the staged changes",
        (false, false) => "ran in the project",
    });
    if !report.for_screen.summary.is_empty() {
        label += &format!(": {}", report.for_screen.summary);
    }
    let output = Attachment {
        label,
        text: report.shown_output().into(),
        seen: None,
    };
    let prompt = Prompt {
        is_shell: true,
        attachments: vec![output],
        ..Prompt::new(typed)
    };
    transcript.record(Message::User(prompt), frontend).await;
    if is_in_stage {
        frontend.notify(IN_STAGE);
    }
    // The command may have switched the branch.
    transcript.show_status(frontend);
    Ok(())
}
