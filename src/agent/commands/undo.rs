//! Implements `/undo` and `/redo`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::perform::Performer;
use super::{attempt_list, users_own};
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::{Action, ActionKind, Direction, FinishedAction, GitChange, UndoRecord};
use crate::history::{History, HistoryEntry, Plan, WantedOperations};
use crate::text::count;

const SKIP: &str = "Leave those files, and do the rest";
const REPLACE_IN_USE: &str = "Replace them all the same";
const REPLACE_CONFLICTS: &str =
    "Replace those edits too (they are kept, and going the other way brings them back)";

/// What the user wants done with files that an undo or a redo cannot simply replace.
#[derive(Clone, Copy)]
enum InTheWay {
    Skip,
    Replace,
}

pub async fn reverse_newest(
    direction: Direction,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let log = History::of(&transcript.full_history(frontend).await.messages);
    let verb = direction.verb();
    if log.cut_short == Some(direction.opposite()) {
        let other = direction.opposite().verb();
        return Err(Ending::Failed(format!(
            "the last {other} was cut short; {other} again, then {verb}"
        )));
    }
    let Some(entry) = log.newest(direction) else {
        frontend.notify(format!("There is nothing to {verb} in this session."));
        return Ok(());
    };
    let not_done = &format!("this was not {}", direction.participle());
    let mut performer = Performer {
        transcript,
        worktrees,
        frontend,
        not_done,
    };
    let finished = reverse(&entry, direction, &mut performer).await?;
    performer.finish(finished).await;
    Ok(())
}

/// Takes an entry of the history back. The caller has to finish the action.
pub async fn reverse(
    entry: &HistoryEntry,
    direction: Direction,
    performer: &mut Performer<'_>,
) -> Result<FinishedAction, Ending> {
    let mut record = entry.record.clone();
    users_own::leave_out(&mut record, "undo", performer.frontend).await?;
    let mut plan = performer
        .plan(WantedOperations::reverse_of(&record, direction))
        .await?;
    // Without its commit, the files would look like a change that takes the commit back.
    if entry.is_commit()
        && let Some(why) = plan.in_the_way_of_git()
    {
        return Err(performer.failure(format!(
            "{why}. A commit that something stands on is a job for `git revert`"
        )));
    }
    settle_files_in_use(&mut plan, performer).await?;
    settle_conflicts(&mut plan, performer).await?;
    let git = performer.worktrees.project().git();
    let changes_project = plan.changes_project();
    let asking_git = async {
        if changes_project {
            git.added_to_index().await
        } else {
            HashSet::new()
        }
    };
    let (landing, in_index) = tokio::join!(performer.prepare(plan), asking_git);
    let mut landing = landing?;
    let unstaged = landing
        .operation
        .git
        .iter()
        .flat_map(GitChange::index_paths);
    let unstaged = HashSet::<&Path>::from_iter(unstaged.map(PathBuf::as_path));
    let workspace = performer.worktrees.project().workspace();
    let is_unstaged = |path: &Path| {
        workspace
            .extent()
            .seen_from_top(path)
            .is_some_and(|path| unstaged.contains(&*path))
    };
    let in_project = landing.operation.project.iter();
    let left_in_index = in_project
        .filter(|change| in_index.contains(&change.shown_path()) && !is_unstaged(&change.path))
        .count();
    // An attempt that was cut short may have done a part, which the way back has to include.
    let mut record = UndoRecord {
        operations: entry.attempted.clone(),
        uncovered: Vec::new(),
    };
    record.append(UndoRecord::new(landing.operation.clone(), Vec::new()));
    let action = Action::new(
        ActionKind::Reverse {
            direction,
            entries: entry.ids.clone(),
        },
        record,
    );
    // A kill in between leaves the other attempts in view, and never out of reach.
    let Performer {
        worktrees,
        frontend,
        ..
    } = *performer;
    let mut on_attempts = Vec::new();
    if direction == Direction::Undo {
        let back = attempt_list::bring_back(&entry.ids, worktrees).await;
        on_attempts.extend(back.map_err(|why| performer.failure(why))?);
    }
    performer.land(&action, &mut landing).await?;
    if direction == Direction::Redo {
        on_attempts = attempt_list::drop_again(&entry.ids, worktrees, frontend).await;
    }

    let mut for_user = landing.account.for_user(entry, direction);
    for sentence in on_attempts {
        for_user += &format!("\n{sentence}");
    }
    if left_in_index > 0 {
        for_user += &format!(
            "\nGit's index still holds what was {} in {}, so a commit would include that. `git \
             add` updates it.",
            direction.participle(),
            count(left_in_index, "file")
        );
    }
    Ok(FinishedAction {
        action,
        for_model: landing.account.for_model(entry, direction),
        for_user,
    })
}

/// Takes back an action that has landed and must not stay. What has changed on its lines since then is
/// replaced, and a redo brings that back. Returns the reversal, and the paths with such changes.
pub async fn take_back(
    action: &Action,
    performer: &mut Performer<'_>,
) -> Result<(Action, Vec<String>), Ending> {
    let direction = Direction::Undo;
    let plan = performer
        .plan(WantedOperations::reverse_of(&action.record, direction))
        .await?;
    let replaced = plan.conflicts();
    let kind = ActionKind::Reverse {
        direction,
        entries: vec![action.id.clone()],
    };
    let (reversal, _) = performer.land_whole(kind, plan).await?;
    Ok((reversal, replaced))
}

async fn settle_files_in_use(plan: &mut Plan, performer: &Performer<'_>) -> Result<(), Ending> {
    let files = plan.files_in_use().join(", ");
    if files.is_empty() {
        return Ok(());
    }
    let question = format!(
        "A program has {files} open. If that is replaced, what the program writes next is lost."
    );
    let choices = [(InTheWay::Skip, SKIP), (InTheWay::Replace, REPLACE_IN_USE)];
    match performer.frontend.choose(question, &choices).await? {
        Some(InTheWay::Replace) => {}
        Some(InTheWay::Skip) => plan.skip_files_in_use(),
        None => {
            return Err(performer.failure(format!(
                "a program has {files} open. Close it, or run this in a terminal to choose"
            )));
        }
    }
    Ok(())
}

async fn settle_conflicts(plan: &mut Plan, performer: &Performer<'_>) -> Result<(), Ending> {
    let conflicts = plan.conflicts().join(", ");
    if conflicts.is_empty() {
        return Ok(());
    }
    let question = format!("Later edits are in the way, in {conflicts}.");
    let choices = [
        (InTheWay::Skip, SKIP),
        (InTheWay::Replace, REPLACE_CONFLICTS),
    ];
    match performer.frontend.choose(question, &choices).await? {
        Some(InTheWay::Replace) => {}
        Some(InTheWay::Skip) => plan.skip_conflicts(),
        None => {
            return Err(performer.failure(format!(
                "later edits in {conflicts} conflict with it. Run it in a terminal to choose"
            )));
        }
    }
    Ok(())
}
