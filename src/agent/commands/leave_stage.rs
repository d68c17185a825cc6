//! Asks before the user goes on in another mode while changes are staged.

use crate::agent::protocol::{Ending, Item, Pick};
use crate::agent::state::Scope;
use crate::config::Mode;
use crate::text::count;

const STAY: &str = "Stay in stage mode";
const REVIEW: &str = "Review them now";
const SWITCH: &str = "Switch, and leave them staged";
const GO_TO_STAGE: &str = "Go on in the stage";
const GO_TO_PROJECT: &str = "Go on in the real project, and leave them staged";

/// What the user wants after they were asked about a switch.
#[derive(PartialEq, Eq)]
pub enum Then {
    Review,
    Nothing,
}

pub async fn switch_mode(mode: Mode, scope: &Scope<'_>) -> Result<Then, Ending> {
    let files = count(
        scope.session.stage.count_files(scope.env).await,
        "staged file",
    );
    let title = format!("Other modes work in the real project, without the {files}");
    let items = [STAY, REVIEW, SWITCH]
        .map(|label| Item::new(label, ""))
        .into();
    match scope
        .frontend
        .pick(Pick::closed(&title, items))
        .await?
        .as_str()
    {
        REVIEW => return Ok(Then::Review),
        SWITCH => {
            scope.session.set_may_leave_stage_aside(true);
            scope.env.controls.start_in(mode);
        }
        _ => {}
    }
    Ok(Then::Nothing)
}

/// Asks once before a turn or a `!` command in another mode, as after a resume. It may switch the
/// mode to `stage`.
pub async fn confirm_other_mode(scope: &Scope<'_>) -> Result<(), Ending> {
    let mode = scope.env.controls.mode();
    if mode == Mode::Stage {
        scope.session.set_may_leave_stage_aside(false);
    }
    if mode == Mode::Stage || scope.session.may_leave_stage_aside() {
        return Ok(());
    }
    let files = scope.session.stage.count_files(scope.env).await;
    if files == 0 {
        return Ok(());
    }
    let problem = format!(
        "{} mode works in the real project, without this session's {}",
        mode.name(),
        count(files, "staged file")
    );
    let question = format!("The {problem}.");
    match scope
        .frontend
        .choose(question, &[GO_TO_STAGE, GO_TO_PROJECT])
        .await?
        .as_deref()
    {
        Some(GO_TO_STAGE) => scope.env.controls.start_in(Mode::Stage),
        Some(_) => scope.session.set_may_leave_stage_aside(true),
        None => scope
            .frontend
            .warn(format!("{problem}; use --mode stage to go on with them")),
    }
    Ok(())
}
