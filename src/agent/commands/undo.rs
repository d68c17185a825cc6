//! Implements `/undo` and `/redo`. This is the talk with the user, and the module `undo`
//! does the work.

use std::path::PathBuf;
use std::sync::Arc;

use super::restage::{Restaging, destination};
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::StageId;
use crate::conversation::{Message, Place, RecordedChange, Reversal};
use crate::disk::ReplaceError;
use crate::effect::ChangeSet;
use crate::files::Node;
use crate::policy::Approved;
use crate::text::count;
use crate::undo::{Direction, PreparedUndo, UndoEntry, UndoError, UndoLog, UndoPlan, UndoSummary};
use crate::workspace::Workspace;
use crate::worktree::{CommitFailure, Worktree};

const SKIP_CONFLICTS: &str = "Leave those files, and do the rest";
const REPLACE_CONFLICTS: &str =
    "Replace those edits too (they are kept, and going the other way brings them back)";

pub async fn reverse_newest(
    direction: Direction,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let log = UndoLog::of(&transcript.full_history(frontend).await.messages);
    let verb = direction.verb();
    let Some(entry) = log.newest(direction) else {
        if log
            .entries(direction.opposite())
            .last()
            .is_some_and(|entry| !entry.attempted.is_empty())
        {
            let other = direction.opposite().verb();
            return Err(Ending::Failed(format!(
                "the last {other} was cut short; {other} again, then {verb}"
            )));
        }
        frontend.notify(format!("There is nothing to {verb} in this session."));
        return Ok(());
    };
    let reversal = reverse(&entry, direction, transcript, worktrees, frontend).await?;
    let account = reversal.account.clone();
    transcript
        .record(Message::Reversal(reversal), frontend)
        .await;
    frontend.notify(account);
    Ok(())
}

/// Plans the reversal of an entry, asks about conflicts, stores what it is about to do, and applies
/// it. The caller has to record the result.
pub async fn reverse(
    entry: &UndoEntry,
    direction: Direction,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<Reversal, Ending> {
    // The plan has to start from whole files, also if an earlier attempt could not be rolled back.
    frontend.warn_of_all(worktrees.project().recover().await);
    let mut summary = UndoSummary::default();
    let git = worktrees.project().git();
    let changes = &entry.record.changes;
    let in_index = if changes.iter().all(|change| change.place.is_in_stage()) {
        Default::default()
    } else {
        git.added_to_index().await
    };
    // A rewind may reach back through both applies and staged turns.
    for changes in entry
        .record
        .changes
        .chunk_by(|a, b| a.place == b.place)
        .rev()
    {
        let place = changes[0].place;
        let destination = destination(place, worktrees, frontend).await?;
        let prepared = prepare(
            changes.to_vec(),
            &destination,
            direction,
            worktrees,
            frontend,
        )
        .await?;
        if worktrees.project().blobs().take_has_evicted_history() {
            frontend.warn_once(crate::agent::exec::HISTORY_IS_FULL.into());
        }
        let restaging = match (place, direction) {
            (Place::Applied, Direction::Undo) => {
                Some(Restaging::prepare(&prepared.changes, worktrees, frontend).await?)
            }
            _ => None,
        };
        let created = created_by(&prepared.changes, &destination.workspace());
        let paths = prepared
            .summary
            .recorded
            .iter()
            .map(|change| change.path.clone())
            .collect();
        summary.append(prepared.summary, place);
        let stored = transcript
            .record_only_if_saved(Message::Reversing(summary.reversal(entry, direction)))
            .await;
        stored.map_err(|error| not_reversed(direction, error))?;
        commit(prepared.changes, destination, direction, frontend).await?;
        let followed = match restaging {
            Some(restaging) => restaging.finish(worktrees, frontend).await,
            None => follow_in_stage(paths, created, place, worktrees, frontend).await,
        };
        if let Err(ending) = followed {
            let why = match &ending {
                Ending::Failed(why) | Ending::Unusable(why) => why,
                _ => "no stage was made",
            };
            frontend.warn(format!(
                "the stage has not followed this {}, so {} it to keep the changes: {why}",
                direction.verb(),
                direction.opposite().verb()
            ));
        }
    }
    let mut reversal = summary.reversal(entry, direction);
    let left_in_index = summary
        .recorded
        .iter()
        .filter(|change| !change.place.is_in_stage() && in_index.contains(&change.shown_path()))
        .count();
    if left_in_index > 0 {
        reversal.account += &format!(
            "\nGit's index still holds what was {} in {}, so a commit would include that. `git \
             add` updates it.",
            direction.participle(),
            count(left_in_index, "file")
        );
    }
    Ok(reversal)
}

/// The paths that these changes bring into being, with what each is to hold.
fn created_by(changes: &ChangeSet, workspace: &Workspace) -> Vec<(PathBuf, Node)> {
    let mut created = Vec::new();
    for change in changes.by_path() {
        if *change.before == Node::Absent
            && let Some(path) = workspace.relative(change.location.real())
        {
            created.push((path.into(), change.after.clone()));
        }
    }
    created
}

/// Does what the stage needs after changes that were made in `place` have been reversed at these
/// paths.
async fn follow_in_stage(
    paths: Vec<PathBuf>,
    created: Vec<(PathBuf, Node)>,
    place: Place,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    if matches!(place, Place::Project | Place::Stage)
        || !worktrees.stage_folder(StageId::MAIN).exists()
    {
        return Ok(());
    }
    let open = worktrees.open_stage(StageId::MAIN, frontend).await?;

    let followed = open.in_stage(move |stage, context| {
        if place == Place::Conflict {
            stage.forget_bases(&paths, context)
        } else {
            stage.follow_redo(created, context)
        }
    });
    Ok(followed.await?)
}

async fn commit(
    changes: ChangeSet,
    destination: Worktree,
    direction: Direction,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let approved = Approved::commanded_by_user(changes.into());
    let stop = frontend.stop.clone();
    match crate::blocking(move || destination.commit(approved, &stop)).await {
        Ok(()) => Ok(()),
        Err(CommitFailure {
            path,
            cause,
            left_changed,
            ..
        }) if !left_changed.is_empty() => {
            let some = left_changed.join(", ");
            let why = format!(
                "{path} cannot be changed: {cause}. Only {some} went back; try again to finish"
            );
            Err(not_reversed(direction, why))
        }
        Err(CommitFailure {
            cause: ReplaceError::Stopped,
            ..
        }) => Err(Ending::Interrupted),
        Err(CommitFailure { path, cause, .. }) => Err(not_reversed(
            direction,
            format!("{path} cannot be changed: {cause}"),
        )),
    }
}

async fn prepare(
    changes: Vec<RecordedChange>,
    destination: &Worktree,
    direction: Direction,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<PreparedUndo, Ending> {
    let failed = |error| match error {
        UndoError::Stopped => Ending::Interrupted,
        error => not_reversed(direction, error),
    };
    let workspace = destination.workspace();
    let blobs = Arc::clone(worktrees.project().blobs());
    let stop = frontend.stop.clone();
    let mut plan = frontend
        .blocking(move || UndoPlan::new(&changes, workspace, &blobs, &stop))
        .await?
        .map_err(failed)?;
    settle_conflicts(&mut plan, direction, frontend).await?;

    let blobs = Arc::clone(worktrees.project().blobs());
    let stop = frontend.stop.clone();
    frontend
        .blocking(move || plan.prepare(&blobs, &stop))
        .await?
        .map_err(failed)
}

async fn settle_conflicts(
    plan: &mut UndoPlan,
    direction: Direction,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let conflicts = plan.conflicts().join(", ");
    if conflicts.is_empty() {
        return Ok(());
    }
    let question = format!("Later edits are in the way, in {conflicts}.");
    match frontend
        .choose(question, &[SKIP_CONFLICTS, REPLACE_CONFLICTS])
        .await?
        .as_deref()
    {
        Some(REPLACE_CONFLICTS) => {}
        Some(_) => plan.skip_conflicts(),
        None => {
            let why = format!(
                "later edits in {conflicts} conflict with it. Run it in a terminal to choose"
            );
            return Err(not_reversed(direction, why));
        }
    }
    Ok(())
}

fn not_reversed(direction: Direction, why: impl std::fmt::Display) -> Ending {
    Ending::Failed(format!("this was not {}: {why}", direction.participle()))
}
