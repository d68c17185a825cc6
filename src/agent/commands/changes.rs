//! Implements `/diff`.

use std::sync::Arc;

use crate::agent::protocol::{Ending, Event, Extent};
use crate::agent::state::{Scope, Transcript};
use crate::apply::Git;
use crate::conversation::RecordedChange;
use crate::effect::FileDiff;
use crate::undo::{self, Direction, UndoEntry, UndoLog};

pub async fn show(
    extent: Extent,
    transcript: &Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    let log = UndoLog::of(&transcript.full_history(&scope.frontend).await.messages);
    let (title, files) = match extent {
        Extent::LastTurn => {
            let entry = log.newest(Direction::Undo).unwrap_or_default();
            (
                format!("Changes for {}", entry.title),
                compare(entry.record.changes, scope).await,
            )
        }
        Extent::Session => {
            let entry = UndoEntry::joined(log.entries(Direction::Undo)).unwrap_or_default();
            (
                "This session's changes".into(),
                compare(entry.record.changes, scope).await,
            )
        }
        Extent::WorkingTree => (
            "Changes that are not committed".into(),
            in_git(None, scope).await?,
        ),
    };
    if !files.is_empty() {
        scope.frontend.emit(Event::Changes { title, files });
    } else if extent == Extent::WorkingTree {
        scope.frontend.notify("Git's working tree has no changes.");
    } else {
        scope
            .frontend
            .notify("No file has been changed. /diff git shows git's working tree.");
    }
    Ok(())
}

pub async fn compare(changes: Vec<RecordedChange>, scope: &Scope<'_>) -> Vec<FileDiff> {
    let workspace = Arc::clone(scope.env.setup().workspace());
    let blobs = Arc::clone(&scope.blobs);
    crate::blocking(move || undo::compare(&changes, &workspace, &blobs)).await
}

/// What is not committed, or else all that has changed since the working tree left `base`.
pub async fn in_git(base: Option<&str>, scope: &Scope<'_>) -> Result<Vec<FileDiff>, Ending> {
    let setup = scope.env.setup();
    let git = Git {
        workspace: setup.workspace(),
        folders: scope.env.project.folders(),
    };
    match git.changes(base, &scope.frontend.stop).await {
        _ if scope.frontend.stop.is_cancelled() => Err(Ending::Interrupted),
        changes => changes.map_err(Ending::failed),
    }
}
