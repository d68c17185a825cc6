//! Implements what the user does with the stage: review it, apply it, edit it or discard it.

mod apply;
mod conflicts;
mod discard;
mod hooks_edits;
mod jobs;
mod landing;
mod named_paths;
mod steps;
pub mod visitors;

use std::sync::Arc;

use super::commit::MessageAsker;
use super::leave_stage;
use super::perform::Performer;
use crate::agent::checks::Checker;
use crate::agent::env::Environment;
use crate::agent::exec::diagnostics::Diagnoser;
use crate::agent::protocol::{Command, Ending, Event, Frontend, StageChange, StageCommand};
use crate::agent::state::{Budget, SessionState, Transcript, Worktrees};
use crate::conversation::StageId;
use crate::lock;
use crate::stage::{Choices, Stage, StageError, StagedChanges};
use crate::text::{cause, excerpt};

const NOTHING_STAGED: &str = "Nothing is staged in this session.";
/// A list of paths is cut after this many characters.
const MAX_LIST: usize = 2000;

/// Returns the command that is to follow, such as a turn that resolves a conflict.
pub async fn run(
    command: StageCommand,
    transcript: &mut Transcript,
    session: &SessionState,
    env: &Environment,
    frontend: &Frontend,
    budget: &Budget,
) -> Result<Option<Command>, Ending> {
    let worktrees = &session.worktrees;
    let checker = &Checker {
        session,
        setup: env.setup(),
        frontend,
    };
    match command {
        StageCommand::Review => review(checker).await?,
        StageCommand::Look => drop(worktrees.stage(StageId::MAIN, frontend).await?),
        StageCommand::Open => drop(worktrees.open_stage(StageId::MAIN, frontend).await?),
        StageCommand::SwitchTo(mode) => {
            let then = leave_stage::switch_mode(mode, worktrees, &env.controls, frontend).await?;
            if then == leave_stage::Then::Review {
                review(checker).await?;
            }
        }
        StageCommand::Discard => {
            lock(&session.uncommitted_message).take();
            discard::run(StageId::MAIN, transcript, worktrees, frontend).await?
        }
        StageCommand::Change(staged, change) => {
            let changed = make_change(&staged, change, checker, transcript).await;
            let review = checker.review_of(for_review(checker).await?, None).await;
            frontend.emit(Event::ReviewChanged(review));
            changed?
        }
        StageCommand::HandOverConflicts => {
            let prompt = conflicts::hand_to_model(StageId::MAIN, checker, transcript).await?;
            return Ok(Some(Command::Revise(prompt)));
        }
        StageCommand::ApplyPaths {
            paths,
            skips_checks,
            commit,
        } => apply::apply_paths(&paths, skips_checks, commit, checker, transcript).await?,
        StageCommand::Apply {
            staged,
            taken,
            skips_checks,
            commits,
        } => {
            if !skips_checks {
                apply::confirm_if_checks_fail(&staged, &taken, checker).await?;
            }
            let asker = commits.then_some(MessageAsker {
                session,
                env,
                frontend,
                budget,
            });
            return apply::apply_taken(&staged, &taken, asker.as_ref(), checker, transcript).await;
        }
    }
    Ok(None)
}

pub async fn keep_choices(choices: Choices, worktrees: &Worktrees, frontend: &Frontend) {
    let folder = worktrees.stage_folder(StageId::MAIN);
    if let Err(error) = crate::blocking(move || choices.store(&folder)).await {
        frontend.warn_once(format!(
            "your choices in the review last only while it is open: {}",
            cause(&error)
        ));
    }
}

async fn make_change(
    staged: &StagedChanges,
    change: StageChange,
    checker: &Checker<'_>,
    transcript: &mut Transcript,
) -> Result<(), Ending> {
    let performer = &mut Performer {
        transcript,
        worktrees: &checker.session.worktrees,
        frontend: checker.frontend,
        not_done: "the stage was not changed",
    };
    let room = checker.setup.settings().limits.result_bytes();
    match change {
        StageChange::Edit { file, text } => {
            steps::edit(staged.stage, &staged.files[file], text, room, performer).await
        }
        StageChange::Drop(files) => steps::drop_files(staged, &files, performer).await,
        StageChange::Resolve { file, resolution } => {
            conflicts::resolve(staged.stage, &staged.files[file], &resolution, performer).await
        }
    }
}

async fn review(checker: &Checker<'_>) -> Result<(), Ending> {
    let changes = for_review(checker).await?;
    if changes.files.is_empty() {
        checker.frontend.warn_of_all(changes.left_behind);
        checker.frontend.notify(NOTHING_STAGED);
    } else {
        checker
            .frontend
            .emit(Event::Review(checker.review_of(changes, None).await));
    }
    Ok(())
}

async fn for_review(checker: &Checker<'_>) -> Result<StagedChanges, Ending> {
    let (worktrees, frontend) = (&checker.session.worktrees, checker.frontend);
    let mut changes = present_changes(StageId::MAIN, worktrees, frontend).await?;
    // Only the language servers need the view, so a review goes on without one.
    if !changes.files.is_empty()
        && let Ok(open) = worktrees.open_stage(StageId::MAIN, frontend).await
    {
        Diagnoser::new(&checker.setup, &open, frontend)
            .add_to_review(&mut changes)
            .await;
    }
    Ok(changes)
}

fn list_paths(paths: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let paths = Vec::from_iter(paths.into_iter().map(|path| path.as_ref().to_owned()));
    excerpt(&paths.join(", "), MAX_LIST)
}

/// This makes no stage where there is none.
async fn present_changes(
    stage: StageId,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<StagedChanges, Ending> {
    if !worktrees.stage_folder(stage).exists() {
        return Ok(StagedChanges::default());
    }
    let in_hand = worktrees.stage(stage, frontend).await?;
    match worktrees.stage_if_open(stage) {
        Some(open) if open.running_jobs() > 0 => Ok(open.staged_changes().await?),
        _ => frontend.blocking(move || in_hand.changes()).await,
    }
}

/// Puts aside what was committed in a stage that is about to go. Returns a sentence on that, if
/// there is any.
async fn keep_commits(
    stage: &Arc<Stage>,
    worktrees: &Worktrees,
) -> Result<Option<String>, StageError> {
    let (stage, folder) = (
        Arc::clone(stage),
        worktrees.project().project().commits_folder(),
    );
    crate::blocking(move || stage.keep_commits(&folder)).await
}
