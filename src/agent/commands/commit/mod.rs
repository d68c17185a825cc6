//! Implements `/commit`, and what it shares with the commit of a stage.

mod message;

pub use message::{MessageAsker, Wanted};

use super::perform::Performer;
use super::users_own;
use crate::agent::protocol::{Command, Ending, Extent, Frontend, StageCommand};
use crate::agent::state::{SessionState, Transcript};
use crate::commit::{CommitError, CommitRequest, Committed, PlannedCommit};
use crate::conversation::{Action, ActionKind, Direction, FinishedAction, Operation, UndoRecord};
use crate::history::{History, HistoryEntry, own_changes};
use crate::lock;
use crate::text::{count, excerpt};

pub const NOT_COMMITTED: &str = "nothing was committed";

/// Returns the review, if it is the stage that the user means.
pub async fn run(
    extent: Extent,
    asker: &MessageAsker<'_>,
    transcript: &mut Transcript,
) -> Result<Option<Command>, Ending> {
    let MessageAsker {
        session, frontend, ..
    } = *asker;
    let worktrees = &session.worktrees;
    let log = History::of(&transcript.full_history(frontend).await.messages);
    let HistoryEntry {
        ids, mut record, ..
    } = meant_by(extent, &log).unwrap_or_default();
    if record
        .operations
        .iter()
        .all(|operation| operation.project.is_empty())
    {
        if worktrees.count_staged_files().await > 0 {
            frontend.notify("Staged changes are committed from their review: press g.");
            return Ok(Some(Command::Stage(StageCommand::Review)));
        }
        frontend.notify(match meant_by(Extent::Session, &log) {
            Some(_) => "The last turn has nothing to commit. /commit all takes the earlier ones.",
            None => "No turn has changes that are still to be committed.",
        });
        return Ok(None);
    }
    users_own::leave_out(&mut record, "commit", frontend).await?;
    let project = worktrees.project().clone();
    let changes = frontend
        .blocking(move || own_changes(&record, &project))
        .await?;
    let changes = changes.map_err(|why| Ending::Failed(format!("{NOT_COMMITTED}: {why}")))?;
    let plan = match PlannedCommit::new(changes, worktrees.project()).await {
        Err(error @ CommitError::RestsOnUncommitted(_))
            if extent == Extent::LastTurn && log.entries(Direction::Undo).len() > 1 =>
        {
            return Err(Ending::Failed(format!(
                "{NOT_COMMITTED}: {error}. If it is an earlier turn's, use /commit all"
            )));
        }
        planned => planned.map_err(not_committed)?,
    };
    let Some(Wanted {
        request,
        terminal_loan,
    }) = asker.ask(&plan, transcript).await?
    else {
        return Ok(None);
    };
    let committed = make(&plan, &request, frontend)
        .await
        .map_err(not_committed)?;
    drop(terminal_loan);

    let mut finished = FinishedAction {
        action: Action::new(ActionKind::Commit { entries: ids }, UndoRecord::default()),
        for_model: String::new(),
        for_user: String::new(),
    };
    add_commit(&mut finished, committed, &plan, &request, session);
    finished.for_model = format!("[{}]", finished.for_model);
    let mut performer = Performer {
        transcript,
        worktrees,
        frontend,
        not_done: NOT_COMMITTED,
    };
    performer.finish(finished).await;
    Ok(None)
}

/// What has been committed from here is left out.
fn meant_by(extent: Extent, log: &History) -> Option<HistoryEntry> {
    let entries = log.entries(Direction::Undo);
    let is_open = |entry: &HistoryEntry| !entry.is_committed(entries);
    match extent {
        Extent::LastTurn => log.newest(Direction::Undo).filter(is_open),
        Extent::Session | Extent::WorkingTree => HistoryEntry::joined(&Vec::from_iter(
            entries.iter().filter(|entry| is_open(entry)).cloned(),
        )),
    }
}

pub async fn make(
    plan: &PlannedCommit,
    request: &CommitRequest,
    frontend: &Frontend,
) -> Result<Committed, CommitError> {
    frontend.show_activity("committing");
    let made = match &request.new_branch {
        Some(name) => {
            plan.make_on_new_branch(name, &request.message, &frontend.stop)
                .await
        }
        None => plan.make_here(&request.message, &frontend.stop).await,
    };
    if let Err(CommitError::Stopped(output)) = &made
        && !output.is_empty()
    {
        frontend.warn(format!("the hook that was stopped says:\n{output}"));
    }
    let mut committed = made?;
    frontend.warn_of_all(std::mem::take(&mut committed.warnings));
    Ok(committed)
}

/// Makes the commit a part of the action, and says so in both its texts.
pub fn add_commit(
    finished: &mut FinishedAction,
    committed: Committed,
    plan: &PlannedCommit,
    request: &CommitRequest,
    session: &SessionState,
) {
    lock(&session.uncommitted_message).take();
    let place = match &request.new_branch {
        Some(name) => format!("the new branch {name}, and left the working tree alone"),
        None => plan.branch(),
    };
    let subject = excerpt(
        request.message.trim().lines().next().unwrap_or_default(),
        80,
    );
    let what = format!(
        "{} as {} on {place}: \"{subject}\".",
        count(plan.changes.len(), "file"),
        committed.short_id()
    );
    finished.for_user = format!("Committed {what} Undo takes that back.");
    finished.for_model += &format!("The user has committed {what}");
    let operation = Operation {
        git: committed.changes,
        ..Operation::default()
    };
    let workspace = session.worktrees.project().workspace();
    finished
        .action
        .record
        .operations
        .push(operation.made_in_package(workspace.extent().package()));
}

pub fn not_committed(error: CommitError) -> Ending {
    match error {
        CommitError::Stopped(_) => Ending::Interrupted,
        error => Ending::Failed(format!("{NOT_COMMITTED}: {error}")),
    }
}
