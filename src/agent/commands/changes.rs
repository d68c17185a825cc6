//! Implements `/diff`.

use crate::agent::protocol::{Ending, Event, Extent, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::{Direction, UndoRecord, WorktreeId};
use crate::effect::FileDiff;
use crate::history::{self, History, HistoryEntry};
use crate::stage::StagedChanges;
use crate::worktree::Worktree;

pub async fn show(
    extent: Extent,
    transcript: &Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let log = History::of(&transcript.full_history(frontend).await.messages);
    let project = worktrees.project();
    let (title, files) = match extent {
        Extent::LastTurn => {
            let entry = log.newest(Direction::Undo).unwrap_or_default();
            let mut files = compare(&entry.record, WorktreeId::Project, project).await;
            let in_stage = compare(&entry.record, WorktreeId::Stage, project).await;
            files.extend(in_stage.into_iter().map(marked_as_staged));
            (format!("Changes for {}", entry.title), files)
        }
        Extent::Session => {
            let entry = HistoryEntry::joined(log.entries(Direction::Undo)).unwrap_or_default();
            let mut files = compare(&entry.record, WorktreeId::Project, project).await;
            // The turns of a stage that was applied or discarded are no longer news.
            let (folder, workspace) = (worktrees.stage_folder(), project.workspace());
            let staged = frontend.blocking(move || StagedChanges::stored(&folder, workspace));
            files.extend(
                staged
                    .await??
                    .files
                    .into_iter()
                    .map(|file| marked_as_staged(file.shown)),
            );
            ("This session's changes".into(), files)
        }
        Extent::WorkingTree => (
            "Changes that are not committed".into(),
            in_git(None, project, frontend).await?,
        ),
    };
    if !files.is_empty() {
        frontend.emit(Event::Changes { title, files });
    } else {
        // Packages and build output may have changed, and have no diff.
        frontend.notify(match extent {
            Extent::LastTurn => {
                "The last step has changed no source file. /diff all shows the session's changes."
            }
            Extent::Session => {
                "No source file has been changed. /diff git shows git's working tree."
            }
            Extent::WorkingTree => "Git's working tree has no changes.",
        });
    }
    Ok(())
}

/// Sums up what the record has changed in the worktree `made_in`. The contents come from the blob
/// store, so `worktree` need not be that one.
pub async fn compare(
    record: &UndoRecord,
    made_in: WorktreeId,
    worktree: &Worktree,
) -> Vec<FileDiff> {
    let (record, worktree) = (record.clone(), worktree.clone());
    crate::blocking(move || {
        let changes = record.changes().filter(|(place, _)| *place == made_in);
        let changes: Vec<_> = changes.map(|(_, change)| change).collect();
        history::compare(&changes, &worktree.workspace(), worktree.blobs())
    })
    .await
}

fn marked_as_staged(mut file: FileDiff) -> FileDiff {
    file.label = match file.label.as_str() {
        "" => "in the stage".into(),
        label => format!("{label}, in the stage"),
    };
    file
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
