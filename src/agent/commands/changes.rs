//! Implements `/diff`.

use std::sync::Arc;

use crate::agent::protocol::{Ending, Event, Extent, Frontend};
use crate::agent::state::Transcript;
use crate::worktree::Worktree;

use crate::conversation::RecordedChange;
use crate::effect::FileDiff;
use crate::undo::{self, Direction, UndoEntry, UndoLog};

pub async fn show(
    extent: Extent,
    transcript: &Transcript,
    project: &Worktree,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let log = UndoLog::of(&transcript.full_history(frontend).await.messages);
    let (title, files) = match extent {
        Extent::LastTurn => {
            let entry = log.newest(Direction::Undo).unwrap_or_default();
            (
                format!("Changes for {}", entry.title),
                compare(entry.record.changes, project).await,
            )
        }
        Extent::Session => {
            let entry = UndoEntry::joined(log.entries(Direction::Undo)).unwrap_or_default();
            (
                "This session's changes".into(),
                compare(entry.record.changes, project).await,
            )
        }
        Extent::WorkingTree => (
            "Changes that are not committed".into(),
            in_git(None, project, frontend).await?,
        ),
    };
    if !files.is_empty() {
        frontend.emit(Event::Changes { title, files });
    } else if extent == Extent::WorkingTree {
        frontend.notify("Git's working tree has no changes.");
    } else {
        frontend.notify("No file has been changed. /diff git shows git's working tree.");
    }
    Ok(())
}

pub async fn compare(changes: Vec<RecordedChange>, worktree: &Worktree) -> Vec<FileDiff> {
    let workspace = worktree.workspace();
    let blobs = Arc::clone(worktree.blobs());
    crate::blocking(move || undo::compare(&changes, &workspace, &blobs)).await
}

/// What is not committed, or else all that has changed since the working tree left `base`.
pub async fn in_git(
    base: Option<&str>,
    worktree: &Worktree,
    frontend: &Frontend,
) -> Result<Vec<FileDiff>, Ending> {
    match worktree.git().changes(base, &frontend.stop).await {
        _ if frontend.stop.is_cancelled() => Err(Ending::Interrupted),
        changes => changes.map_err(Ending::failed),
    }
}
