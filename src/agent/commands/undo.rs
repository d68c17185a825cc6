//! Implements `/undo`, `/redo` and `/diff`. This is the talk with the user, and the module `undo`
//! does the work.

use std::sync::Arc;

use crate::agent::protocol::{Answer, Ending, Event, Extent, Frontend, Topic};
use crate::agent::state::{Scope, Transcript};
use crate::apply::{self, ChangeError};
use crate::conversation::{Message, Reversal};
use crate::disk::ReplaceError;
use crate::effect::Choice;
use crate::policy::Approved;
use crate::undo::{self, Direction, PreparedUndo, UndoEntry, UndoError, UndoLog, UndoPlan};

const SKIP_CONFLICTS: &str = "Leave those files, and do the rest";
const REPLACE_CONFLICTS: &str =
    "Replace those edits too (they are kept, and going the other way brings them back)";

pub async fn reverse_newest(
    direction: Direction,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    let log = UndoLog::of(&transcript.full_history(&scope.frontend).await.messages);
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
        scope
            .frontend
            .notify(format!("There is nothing to {verb} in this session."));
        return Ok(());
    };
    let reversal = reverse(&entry, direction, transcript, scope).await?;
    let account = reversal.account.clone();
    transcript.record(Message::Reversal(reversal), scope).await;
    scope.frontend.notify(account);
    Ok(())
}

/// Plans the reversal of an entry, asks about conflicts, stores what it is about to do, and applies
/// it. The caller has to record the result.
pub async fn reverse(
    entry: &UndoEntry,
    direction: Direction,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<Reversal, Ending> {
    // The plan has to start from whole files, also if an earlier attempt could not be rolled back.
    scope.env.recover(&scope.frontend).await;
    let prepared = prepare(entry, direction, scope).await?;
    scope.warn_if_history_gave_way();
    let reversal = prepared.reversal(entry, direction);
    let stored = transcript
        .record_only_if_saved(Message::Reversing(reversal.clone()))
        .await;
    stored.map_err(|error| not_reversed(direction, error))?;

    let approved = Approved::commanded_by_user(prepared.changes);
    let workspace = Arc::clone(scope.env.setup().workspace());
    let project = scope.env.project.clone();
    let stop = scope.frontend.stop.clone();
    match crate::blocking(move || apply::commit(approved, &workspace, &project, &stop)).await {
        Ok(()) => Ok(reversal),
        Err(ChangeError {
            path,
            cause,
            left_changed,
        }) if !left_changed.is_empty() => {
            let some = left_changed.join(", ");
            let why = format!(
                "{path} cannot be changed: {cause}. Only {some} went back; try again to finish"
            );
            Err(not_reversed(direction, why))
        }
        Err(ChangeError {
            cause: ReplaceError::Stopped,
            ..
        }) => Err(Ending::Interrupted),
        Err(ChangeError { path, cause, .. }) => Err(not_reversed(
            direction,
            format!("{path} cannot be changed: {cause}"),
        )),
    }
}

async fn prepare(
    entry: &UndoEntry,
    direction: Direction,
    scope: &Scope<'_>,
) -> Result<PreparedUndo, Ending> {
    let frontend = &scope.frontend;
    let failed = |error| match error {
        UndoError::Stopped => Ending::Interrupted,
        error => not_reversed(direction, error),
    };
    let changes = entry.record.changes.clone();
    let workspace = Arc::clone(scope.env.setup().workspace());
    let blobs = Arc::clone(&scope.blobs);
    let stop = frontend.stop.clone();
    let mut plan = frontend
        .blocking(move || UndoPlan::new(&changes, workspace, &blobs, &stop))
        .await?
        .map_err(failed)?;
    settle_conflicts(&mut plan, direction, frontend).await?;

    let blobs = Arc::clone(&scope.blobs);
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
    let choice = Choice {
        question: format!("Later edits are in the way, in {conflicts}."),
        choices: vec![SKIP_CONFLICTS.into(), REPLACE_CONFLICTS.into()],
        is_open: false,
    };
    match frontend.ask(None, Topic::Choice(choice), Vec::new()).await {
        Some(Answer::Words(answer)) if answer == SKIP_CONFLICTS => plan.skip_conflicts(),
        Some(Answer::Words(answer)) if answer == REPLACE_CONFLICTS => {}
        Some(Answer::Nobody) => {
            let why = format!(
                "later edits in {conflicts} conflict with it. Run it in a terminal to choose"
            );
            return Err(not_reversed(direction, why));
        }
        _ => return Err(Ending::Interrupted),
    }
    Ok(())
}

fn not_reversed(direction: Direction, why: impl std::fmt::Display) -> Ending {
    Ending::Failed(format!("this was not {}: {why}", direction.participle()))
}

pub async fn show_changes(
    extent: Extent,
    transcript: &Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    let log = UndoLog::of(&transcript.full_history(&scope.frontend).await.messages);
    let entry = match extent {
        Extent::LastTurn => log.newest(Direction::Undo),
        Extent::Session => UndoEntry::joined(log.entries(Direction::Undo)),
    };
    let UndoEntry { title, record, .. } = entry.unwrap_or_default();
    let workspace = Arc::clone(scope.env.setup().workspace());
    let blobs = Arc::clone(&scope.blobs);
    let files = scope
        .frontend
        .blocking(move || undo::compare(&record.changes, &workspace, &blobs))
        .await?;
    if files.is_empty() {
        scope.frontend.notify("No file has been changed.");
        return Ok(());
    }
    let title = match extent {
        Extent::LastTurn => format!("Changes for {title}"),
        Extent::Session => "This session's changes".into(),
    };
    scope.frontend.emit(Event::Changes { title, files });
    Ok(())
}
