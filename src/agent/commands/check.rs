//! Implements `/check`, which shows or sets how a stage is checked.

use crate::agent::env::Environment;
use crate::agent::protocol::{CheckChoice, Command, Ending, Frontend, StageCommand};
use crate::agent::state::SessionState;
use crate::check::{ProjectChoices, StoredChecks};
use crate::text::cause;

/// After a new choice, the review of what is staged follows, and runs the new check.
pub async fn choose(
    choice: CheckChoice,
    session: &SessionState,
    env: &Environment,
    frontend: &Frontend,
) -> Result<Option<Command>, Ending> {
    let commands = match choice {
        CheckChoice::Show => return show(session, env, frontend).await.map(|()| None),
        CheckChoice::Set(commands) => Some(commands),
        CheckChoice::Forget => None,
    };
    let (project, stored) = (
        env.project.clone(),
        StoredChecks::of(
            &env.project,
            &session.id,
            session.worktrees.stage_folder().id(),
        ),
    );
    crate::blocking(move || {
        ProjectChoices::change(&project, |choices| choices.commands = commands)?;
        stored.set_flags(&[])
    })
    .await
    .map_err(|error| Ending::Failed(format!("the check was not stored: {}", cause(&error))))?;
    env.change_launch(|launch| launch.checks.clear(), frontend)
        .await?;
    show(session, env, frontend).await?;
    let has_changes = session.worktrees.count_staged_files().await > 0;
    Ok(has_changes.then_some(Command::Stage(StageCommand::Review)))
}

async fn show(
    session: &SessionState,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let (setup, id) = (env.setup(), session.id.clone());
    let checks = frontend
        .blocking(move || setup.checks_of_stage(&id))
        .await?;
    frontend.notify(format!("The check of a stage: {checks}."));
    Ok(())
}
