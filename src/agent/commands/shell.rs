//! Implements the user's own `!` command.

use super::leave_stage;
use crate::agent::input;
use crate::agent::protocol::{Ending, Event};
use crate::agent::state::{Scope, Transcript};
use crate::config::Mode;
use crate::conversation::{Attachment, Message, Prompt};
use crate::effect::{Program, Run};
use crate::policy::Approved;

/// Runs the line with no sandbox and no time limit, and shows its output to the model as part of a
/// prompt.
pub async fn run(
    line: String,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    let typed = format!("!{line}");
    input::add_to_history(typed.clone(), scope).await;
    leave_stage::confirm_other_mode(scope).await?;
    let open = if scope.env.controls.mode() == Mode::Stage {
        Some(scope.open_stage().await?)
    } else {
        None
    };
    let scope = &scope.with_stage(open.as_ref());

    let row = scope.frontend.show_as_call("execute_command", line.clone());
    let setup = scope.env.setup();
    let on_event = |event| scope.show_on_row(&row, event);
    let context = scope.apply_context(&setup, &setup.settings().limits, &on_event);
    let run = Run::new(Program::Shell(line), None);
    let report = scope
        .runner
        .run_for_user(Approved::commanded_by_user(run), &context)
        .await;
    scope.frontend.emit(Event::Discard);
    let output = Attachment {
        label: "output of the user's own command".into(),
        text: report.for_model.output,
        seen: None,
    };
    let prompt = Prompt {
        attachments: vec![output],
        ..Prompt::new(typed)
    };
    transcript.record(Message::User(prompt), scope).await;
    Ok(())
}
