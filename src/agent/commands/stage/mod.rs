//! Implements what the user does with the stage: review it, apply it, edit it or discard it.

mod apply;

mod discard;
mod steps;

use std::sync::Arc;

use super::{leave_stage, prompt};
use crate::agent::exec::checks;
use crate::agent::input::Mentions;
use crate::agent::protocol::{Ending, Event, StageCommand};
use crate::agent::state::{Scope, Transcript};
use crate::config::Mode;
use crate::conversation::Prompt;
use crate::stage::StagedChanges;
use crate::text::diff::Diff;

const NOTHING_STAGED: &str = "Nothing is staged in this session.";

pub async fn run(
    command: StageCommand,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    let follow_up = match command {
        StageCommand::Review => return review(scope).await,
        StageCommand::SwitchTo(mode) => {
            if leave_stage::switch_mode(mode, scope).await? == leave_stage::Then::Review {
                review(scope).await?;
            }
            return Ok(());
        }
        StageCommand::Discard => return discard::run(transcript, scope).await,
        StageCommand::Edit {
            staged,
            file,
            earlier,
            text,
        } => {
            let Some(file) = staged.files.get(file) else {
                return Ok(());
            };
            return steps::edit(file, &Diff::new(earlier, text), transcript, scope).await;
        }
        StageCommand::ApplyPaths(paths) => {
            return apply::named_paths(&paths, transcript, scope).await;
        }
        StageCommand::Apply { staged, taken } => {
            apply::taken(staged, taken, transcript, scope).await?
        }
        StageCommand::Revise(text) => Some(Prompt::new(text)),
    };
    let Some(follow_up) = follow_up else {
        return Ok(());
    };
    // The review may have been opened from another mode.
    scope.env.controls.start_in(Mode::Stage);
    prompt::run(follow_up, Mentions::Ignore, transcript, scope).await
}

async fn review(scope: &Scope<'_>) -> Result<(), Ending> {
    let mut changes = present_changes(scope).await?;
    if changes.files.is_empty() {
        scope.frontend.notify(NOTHING_STAGED);
        return Ok(());
    }

    let open = scope.open_stage().await?;
    checks::add_to_review(&mut changes, &scope.with_stage(Some(&open))).await;
    scope.frontend.emit(Event::Review(Arc::new(changes)));
    Ok(())
}

/// This makes no stage where there is none.
async fn present_changes(scope: &Scope<'_>) -> Result<StagedChanges, Ending> {
    if !scope.session.stage.folder(scope.env).exists() {
        return Ok(StagedChanges::default());
    }
    let open = scope.open_stage().await?;
    Ok(open.changes(&scope.sync_context()).await?)
}
