//! Asks before the user goes on in another mode while changes are staged.

use crate::agent::protocol::{Controls, Ending, Frontend, Item, Pick};
use crate::agent::state::Worktrees;
use crate::config::Mode;
use crate::stage::OpenStage;
use crate::text::count;
use crate::worktree::Worktree;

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

pub async fn switch_mode(
    mode: Mode,
    worktrees: &Worktrees,
    controls: &Controls,
    frontend: &Frontend,
) -> Result<Then, Ending> {
    let files = count(worktrees.count_staged_files().await, "staged file");
    let title = format!("Other modes work in the real project, without the {files}");
    let items = [STAY, REVIEW, SWITCH]
        .map(|label| Item::new(label, ""))
        .into();
    match frontend.pick(Pick::closed(&title, items)).await?.as_str() {
        REVIEW => return Ok(Then::Review),
        SWITCH => {
            worktrees.set_may_leave_stage_aside(true);
            controls.start_in(mode);
        }
        _ => {}
    }
    Ok(Then::Nothing)
}

/// Opens the worktree that the user's mode stands for.
pub async fn chosen_worktree(
    worktrees: &Worktrees,
    controls: &Controls,
    frontend: &Frontend,
) -> Result<Worktree, Ending> {
    confirm_other_mode(worktrees, controls, frontend).await?;
    if !controls.mode().works_in_stage() {
        return Ok(worktrees.project().clone());
    }
    current_stage(worktrees, frontend).await
}

/// Opens the stage, and gives it what the user has changed meanwhile.
pub async fn current_stage(worktrees: &Worktrees, frontend: &Frontend) -> Result<Worktree, Ending> {
    let stage = worktrees.open_stage(frontend).await?;
    match stage.in_stage(OpenStage::merge).await {
        // The user's message may be the one that frees room.
        Err(error) if error.is_disk_full() => {
            frontend.warn(format!("the stage lacks your newest changes: {error}"))
        }
        merged => merged?,
    }
    Ok(stage)
}

/// Asks once before a turn in another mode, as after a resume. It may switch the
/// mode to `stage`.
async fn confirm_other_mode(
    worktrees: &Worktrees,
    controls: &Controls,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let mode = controls.mode();
    if mode.works_in_stage() {
        worktrees.set_may_leave_stage_aside(false);
    }
    if mode.works_in_stage() || worktrees.may_leave_stage_aside() {
        return Ok(());
    }
    let files = worktrees.count_staged_files().await;
    if files == 0 {
        return Ok(());
    }
    let problem = format!(
        "{} mode works in the real project, without this session's {}",
        mode.name(),
        count(files, "staged file")
    );
    let question = format!("The {problem}.");
    let choices = [(true, GO_TO_STAGE), (false, GO_TO_PROJECT)];
    let goes_to_stage = frontend.choose(question, &choices).await?;
    match goes_to_stage {
        Some(true) => controls.start_in(Mode::Stage),
        Some(false) => worktrees.set_may_leave_stage_aside(true),
        None => frontend.warn(format!("{problem}; use --mode stage to go on with them")),
    }
    Ok(())
}
