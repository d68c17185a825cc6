//! Implements the user's own `!` command.

use super::leave_stage;
use crate::agent::env::Environment;
use crate::agent::exec::run_context;
use crate::agent::input;
use crate::agent::protocol::{Ending, Event, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::{Attachment, Message, Prompt};
use crate::effect::{Program, Run};
use crate::policy::Approved;

/// Runs the line with no sandbox and no time limit, and shows its output to the model as part of a
/// prompt.
pub async fn run(
    line: String,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let typed = format!("!{line}");
    input::add_to_history(typed.clone(), transcript.session().id(), env.setup()).await;
    let worktree = leave_stage::chosen_worktree(worktrees, &env.controls, frontend).await?;

    let row = frontend.show_as_call("execute_command", line.clone());
    let setup = env.setup();

    let context = run_context(&setup, &setup.settings().limits, Some(&row), frontend);
    let run = Run::new(Program::Shell(line), None);
    let report = worktree
        .run_for_user(Approved::commanded_by_user(run), &context)
        .await;
    frontend.emit(Event::Discard);
    let output = Attachment {
        label: "output of the user's own command".into(),
        text: report.for_model.output,
        seen: None,
    };
    let prompt = Prompt {
        attachments: vec![output],
        ..Prompt::new(typed)
    };
    transcript.record(Message::User(prompt), frontend).await;
    Ok(())
}
