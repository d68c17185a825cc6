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

use landing::Applying;

use super::commit::MessageAsker;
use super::perform::Performer;
use super::{attempt_list, leave_stage};
use crate::agent::checks::Checker;
use crate::agent::env::Environment;
use crate::agent::exec::diagnostics::Diagnoser;
use crate::agent::protocol::{
    ChecksAtApply, Command, Ending, Event, Frontend, StageChange, StageCommand,
};
use crate::agent::state::{Budget, SessionState, Transcript, Worktrees};
use crate::check::Verdict;
use crate::config::Limits;
use crate::conversation::StageId;
use crate::lock;
use crate::stage::{Choices, StageFolder, StagedChanges};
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
    let setup = env.setup();
    let limits = &setup.settings().limits;
    let checker = &Checker {
        session,
        setup: Arc::clone(&setup),
        frontend,
    };
    match command {
        StageCommand::Apply { staged, .. } | StageCommand::Change(staged, _)
            if staged.stage != worktrees.stage_folder().id() =>
        {
            return Err(Ending::failed(
                "that review is of another attempt; open /stage again",
            ));
        }
        StageCommand::Review => review(checker).await?,
        StageCommand::Look => attempt_list::observe_all(worktrees, frontend).await?,
        StageCommand::Open => drop(worktrees.open_stage(frontend).await?),
        StageCommand::SwitchTo(mode) => {
            let then = leave_stage::switch_mode(mode, worktrees, &env.controls, frontend).await?;
            if then == leave_stage::Then::Review {
                review(checker).await?;
            }
        }
        StageCommand::Discard => {
            lock(&session.uncommitted_message).take();
            discard::run(transcript, worktrees, frontend).await?
        }
        StageCommand::Change(staged, change) => {
            let performer = &mut Performer {
                transcript,
                worktrees,
                frontend,
                not_done: "the stage was not changed",
            };
            let changed = make_change(&staged, change, limits, performer).await;
            update_review(checker).await?;
            changed?
        }
        StageCommand::HandOverConflicts => {
            let prompt = conflicts::hand_to_model(limits, worktrees, frontend, transcript).await?;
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
            checks,
            commits,
        } => {
            let verdict = match checks {
                ChecksAtApply::Confirm => {
                    apply::confirm_if_checks_fail(&staged, &taken, checker).await?
                }
                ChecksAtApply::Skip => Verdict::Unchecked,
                ChecksAtApply::TakeLastRun => {
                    checker.warn_that_project_keeps_changing();
                    Verdict::Passed
                }
            };
            let asker = commits.then_some(MessageAsker {
                session,
                env,
                frontend,
                budget,
            });
            let applying = Applying {
                staged: &staged,
                taken: &taken,
                session,
            };
            return apply::apply_taken(applying, verdict, asker.as_ref(), checker, transcript)
                .await;
        }
    }
    Ok(None)
}

pub async fn keep_choices(
    stage: StageId,
    choices: Choices,
    worktrees: &Worktrees,
    frontend: &Frontend,
) {
    let folder = StageFolder::of(
        worktrees.project().project(),
        worktrees.stage_folder().session(),
        stage,
    );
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
    limits: &Limits,
    performer: &mut Performer<'_>,
) -> Result<(), Ending> {
    match change {
        StageChange::Edit { file, text } => {
            steps::edit(&staged.files[file], text, limits.result_bytes(), performer).await
        }
        StageChange::Drop(files) => steps::drop_files(staged, &files, performer).await,
        StageChange::Resolve { file, resolution } => {
            conflicts::resolve(&staged.files[file], &resolution, performer).await
        }
    }
}

/// Has a review that is open show the stage as it is now.
pub async fn update_review(checker: &Checker<'_>) -> Result<(), Ending> {
    let review = checker.review_of(for_review(checker).await?, None).await;
    checker.frontend.emit(Event::ReviewChanged(review));
    Ok(())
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

pub async fn for_review(checker: &Checker<'_>) -> Result<StagedChanges, Ending> {
    let (worktrees, frontend) = (&checker.session.worktrees, checker.frontend);
    let mut changes = present_changes(worktrees, frontend).await?;
    // Only the language servers need the view, so a review goes on without one.
    if !changes.files.is_empty()
        && let Ok(open) = worktrees.open_stage(frontend).await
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
pub async fn present_changes(
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<StagedChanges, Ending> {
    if !worktrees.stage_folder().exists() {
        return Ok(StagedChanges::default());
    }
    let in_hand = worktrees.stage(frontend).await?;
    match worktrees.stage_if_open() {
        Some(open) if open.jobs().running() > 0 => Ok(open.staged_changes().await?),
        _ => frontend.blocking(move || in_hand.changes()).await,
    }
}
