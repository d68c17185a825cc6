//! Takes an apply from the user's word to its landing: past the checks, the branch and any conflict.

use std::path::PathBuf;
use std::sync::Arc;

use super::landing::Applying;
use super::{NOTHING_STAGED, conflicts, jobs, list_paths, named_paths, present_changes};
use crate::agent::checks::Checker;
use crate::agent::commands::commit::{MessageAsker, NOT_COMMITTED, Wanted};
use crate::agent::commands::perform::Performer;
use crate::agent::protocol::{Command, Confirmation, Ending, Event, Frontend, StageCommand};
use crate::agent::state::{Transcript, Worktrees};
use crate::check::Verdict;
use crate::commit::CommitRequest;
use crate::stage::{StagedChanges, Taken};

const NOT_APPLIED: &str = "nothing was applied";
const CHANGED_MEANWHILE: &str =
    "nothing was committed, since your project has changed after the checks; your message is kept";
const APPLY_ANYWAY: &str = "Apply it anyway";
const APPLY_HERE: &str = "Apply it on this branch";
const RESOLVE: &str = "Have the agent resolve it in the stage";
const RESOLVE_BY_HAND: &str = "Resolve it myself, in the review";

/// Who is to resolve a conflict.
#[derive(Clone, Copy)]
enum Resolver {
    Model,
    User,
}

/// The project may have changed since the review's verdict. Fails unless the apply is to go on, and
/// returns the verdict that it goes on with.
pub async fn confirm_if_checks_fail(
    staged: &Arc<StagedChanges>,
    taken: &[Taken],
    checker: &Checker<'_>,
) -> Result<Verdict, Ending> {
    let report = checker.current_report(staged, taken).await?;
    if report.verdict != Verdict::Failed {
        return Ok(report.verdict);
    }
    let question = report.lines().join("\n");
    match checker.frontend.confirm(question, APPLY_ANYWAY).await? {
        Confirmation::Given => Ok(Verdict::Failed),
        Confirmation::NobodyToAsk => {
            Err(Ending::Failed(format!("{NOT_APPLIED}: the checks failed")))
        }
    }
}

/// Applies what was taken in a review, and with an `asker` commits it too. Returns what is to follow if
/// that has not come about.
pub async fn apply_taken(
    applying: Applying<'_>,
    verdict: Verdict,
    asker: Option<&MessageAsker<'_>>,
    checker: &Checker<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let Applying {
        staged,
        taken,
        session,
    } = applying;
    let (worktrees, setup, frontend) = (&session.worktrees, &checker.setup, checker.frontend);
    let back_to_review = Command::Stage(StageCommand::Review);
    let mut performer = performer(asker.is_some(), worktrees, frontend, transcript);
    confirm_branch(worktrees, frontend, performer.transcript).await?;
    let (plan, in_the_way) = applying.plan(&performer).await?;
    if !in_the_way.is_empty() {
        let question = format!("Nothing was applied: {}.", describe(&in_the_way));
        let choices = [
            (Resolver::Model, RESOLVE),
            (Resolver::User, RESOLVE_BY_HAND),
        ];
        return match frontend.choose(question, &choices).await {
            Ok(Some(Resolver::Model)) => {
                let limits = &setup.settings().limits;
                let prompt =
                    conflicts::hand_to_model(limits, worktrees, frontend, performer.transcript)
                        .await?;
                Ok(Some(Command::Revise(prompt)))
            }
            Ok(Some(Resolver::User)) => Ok(Some(back_to_review)),
            _ => Err(performer.failure(describe(&in_the_way))),
        };
    }
    let stopped_jobs = match asker {
        None => applying.land(plan, &mut performer).await?,
        Some(asker) => {
            let commit = applying.plan_commit().await?;
            let checked = checker.checked_digest(staged, taken).await;
            let Some(Wanted {
                request,
                terminal_loan,
            }) = asker.ask(&commit, performer.transcript).await?
            else {
                return Ok(Some(back_to_review));
            };
            let needs_review = if checked.is_some() {
                checker.checked_digest(staged, taken).await != checked
            } else {
                // In a project that keeps changing, only a run shows whether a change has mattered.
                matches!(verdict, Verdict::Passed | Verdict::StillFailing)
                    && checker.report_of_one_run(staged, taken).await?.verdict == Verdict::Failed
            };
            if needs_review {
                frontend.warn(CHANGED_MEANWHILE.into());
                return Ok(Some(back_to_review));
            }
            let stopped_jobs = applying.commit(&commit, &request, &mut performer).await?;
            drop(terminal_loan);
            stopped_jobs
        }
    };
    jobs::offer_to_start(stopped_jobs, worktrees, setup, frontend).await?;
    Ok(None)
}

/// Fails if the project is on another branch by now, and the user does not want the changes there.
async fn confirm_branch(
    worktrees: &Worktrees,
    frontend: &Frontend,
    transcript: &Transcript,
) -> Result<(), Ending> {
    let Some(note) = worktrees.stage(frontend).await?.note_on_branch() else {
        return Ok(());
    };
    transcript.show_status(frontend);
    if frontend.confirm(note.clone(), APPLY_HERE).await? == Confirmation::NobodyToAsk {
        frontend.warn(note);
    }
    Ok(())
}

/// Applies these files and folders, or with none all, and asks nothing.
pub async fn apply_paths(
    named: &[PathBuf],
    skips_checks: bool,
    request: Option<CommitRequest>,
    checker: &Checker<'_>,
    transcript: &mut Transcript,
) -> Result<(), Ending> {
    let Checker {
        session, frontend, ..
    } = *checker;
    let worktrees = &session.worktrees;
    let staged = &Arc::new(present_changes(worktrees, frontend).await?);
    if staged.files.is_empty() {
        frontend.warn_of_all(staged.left_behind.clone());
        return Err(Ending::failed(NOTHING_STAGED));
    }
    let mut performer = performer(request.is_some(), worktrees, frontend, transcript);
    let taken = &named_paths::taken(staged, named, &worktrees.project().workspace())
        .map_err(|why| performer.failure(why))?;
    frontend.warn_of_all(worktrees.stage(frontend).await?.note_on_branch());
    if !skips_checks {
        let report = checker.current_report(staged, taken).await?;
        frontend.emit(Event::Checked(Arc::clone(&report)));
        if report.verdict == Verdict::Failed {
            return Err(performer.failure("the checks failed; --anyway applies it all the same"));
        }
    }
    let applying = Applying {
        staged,
        taken,
        session,
    };
    let (plan, in_the_way) = applying.plan(&performer).await?;
    if !in_the_way.is_empty() {
        return Err(performer.failure(format!(
            "{}. Name the other files with --path, or run `redraft --resume {}` and use /stage to resolve it",
            describe(&in_the_way),
            session.id
        )));
    }
    match request {
        Some(request) => {
            applying
                .commit(&applying.plan_commit().await?, &request, &mut performer)
                .await?
        }
        None => applying.land(plan, &mut performer).await?,
    };
    Ok(())
}

fn performer<'a>(
    commits: bool,
    worktrees: &'a Worktrees,
    frontend: &'a Frontend,
    transcript: &'a mut Transcript,
) -> Performer<'a> {
    Performer {
        transcript,
        worktrees,
        frontend,
        not_done: if commits { NOT_COMMITTED } else { NOT_APPLIED },
    }
}

fn describe(conflicts: &[String]) -> String {
    format!(
        "changes in your project conflict with the stage in {}",
        list_paths(conflicts)
    )
}
