//! Implements `/undo` and `/redo`.

use std::collections::HashSet;

use super::perform::Performer;
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::{Action, ActionKind, Direction, FinishedAction, UndoRecord};
use crate::history::{History, HistoryEntry, Plan, WantedOperations};
use crate::text::count;

const SKIP_CONFLICTS: &str = "Leave those files, and do the rest";
const REPLACE_CONFLICTS: &str =
    "Replace those edits too (they are kept, and going the other way brings them back)";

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
    let mut plan = performer
        .plan(WantedOperations::reverse_of(&entry.record, direction))
        .await?;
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
    let in_project = landing.operation.project.iter();
    let left_in_index = in_project
        .filter(|change| in_index.contains(&change.shown_path()))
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
    performer.commit(&action, &mut landing).await?;

    let mut for_user = landing.account.for_user(entry, direction);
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

async fn settle_conflicts(plan: &mut Plan, performer: &Performer<'_>) -> Result<(), Ending> {
    let conflicts = plan.conflicts().join(", ");
    if conflicts.is_empty() {
        return Ok(());
    }
    let question = format!("Later edits are in the way, in {conflicts}.");
    match performer
        .frontend
        .choose(question, &[SKIP_CONFLICTS, REPLACE_CONFLICTS])
        .await?
        .as_deref()
    {
        Some(REPLACE_CONFLICTS) => {}
        Some(_) => plan.skip_conflicts(),
        None => {
            return Err(performer.failure(format!(
                "later edits in {conflicts} conflict with it. Run it in a terminal to choose"
            )));
        }
    }
    Ok(())
}
