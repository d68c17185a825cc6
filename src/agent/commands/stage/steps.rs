//! Implements the user's own changes to a stage. Each is one step for undo, and the model is told.

use std::path::PathBuf;

use super::present_changes;
use crate::agent::commands::perform::Performer;
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::{Action, ActionKind, FinishedAction, StageId, WorktreeId};
use crate::files::{FolderAs, Node};
use crate::history::WantedOperations;
use crate::stage::{StagedFile, with_text};
use crate::text::diff::Diff;
use crate::text::{count, shorten};
use crate::tree::show_relative;

const REDO_YOUR_CHANGE: &str = "My own edits conflict with yours. Read those files again, and make \
                                your change on top of mine.";

/// Makes in the stage the edit that the user has made in their editor. The model gets up to `room`
/// bytes of its diff.
pub async fn edit(
    stage: StageId,
    file: &StagedFile,
    edit: &Diff,
    room: usize,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let Some(path) = file.paths(&worktrees.project().workspace()).pop() else {
        return Ok(());
    };
    let name = &file.shown.path;
    let not_done = &format!("{name} was not changed");
    let mut performer = Performer {
        transcript,
        worktrees,
        frontend,
        not_done,
    };
    let node = |text| with_text(&file.change, text).map_err(|error| performer.failure(error));
    let mut wanted = WantedOperations::new();
    wanted.change_file(
        WorktreeId::Stage(stage),
        &path,
        &node(&edit.old)?,
        &node(&edit.new)?,
    );
    let action = land(
        ActionKind::Edit { path: name.clone() },
        wanted,
        &mut performer,
    )
    .await?;

    let patch = edit.patch(1, room);
    performer
        .finish(FinishedAction {
            action,
            for_model: format!(
                "[The user has edited {name} in the stage:\n{}]",
                shorten(&patch, room)
            ),
            for_user: format!("Your edit of {name} is in the stage."),
        })
        .await;
    Ok(())
}

/// The stage takes the user's version of each file. Returns the prompt that has the model make its
/// own change again.
pub async fn hand_conflicts_to_model(
    stage: StageId,
    conflicts: &[String],
    room: usize,
    performer: &mut Performer<'_>,
) -> Result<String, Ending> {
    let Performer {
        worktrees,
        frontend,
        ..
    } = *performer;
    let project = worktrees.project().workspace();
    let mut files = present_changes(stage, worktrees, frontend).await?.files;
    files.retain(|file| file.is_conflict && conflicts.contains(&file.shown.path));
    if files.is_empty() {
        return Err(performer.failure("those files have changed again; open /stage again"));
    }
    let room = room / files.len();
    let mut patches = String::new();
    for StagedFile { shown, .. } in &files {
        let patch = shown
            .diff
            .as_ref()
            .map(|diff| diff.patch(3, room))
            .unwrap_or_default();
        patches += &format!(
            "\n\n{} {}\n{}",
            shown.path,
            shown.label,
            shorten(&patch, room)
        );
    }

    let mut paths = Vec::new();
    for file in &files {
        paths.extend(
            file.paths(&project)
                .into_iter()
                .map(|path| (path, file.is_whole_folder())),
        );
    }
    let in_hand = worktrees.stage(stage, frontend).await?;
    let wanted = frontend.blocking(move || {
        let mut wanted = WantedOperations::new();
        for (path, staged) in in_hand.staged_paths() {
            let is_meant = |(row, is_whole_folder): &(PathBuf, bool)| {
                *row == path || (*is_whole_folder && path.starts_with(row))
            };
            if paths.iter().any(is_meant) {
                let unreadable = |why| {
                    Ending::Failed(format!(
                        "{} cannot be taken, because {why}",
                        show_relative(&path)
                    ))
                };
                let staged = staged.map_err(unreadable)?;
                let folder = FolderAs::for_states([&staged.file.state(), &staged.base.version]);
                let users = Node::read_any(project.root(), &path, folder).map_err(unreadable)?;
                wanted.change_file(WorktreeId::Stage(stage), &path, &staged.file, &users);
                wanted.move_base(stage, &path, staged.base, &users);
            }
        }
        Ok::<_, Ending>(wanted)
    });
    let action = land(ActionKind::TakeUsersVersion, wanted.await??, performer).await?;
    performer.finish(FinishedAction {
        action,
        for_model: format!(
            "[The stage now has the user's version of these files. Keep all of the user's lines, \
             even where this diff of your own version drops them:{patches}]"
        ),
        for_user: format!("The stage has taken your version of {}.", count(files.len(), "file")),
    }).await;
    Ok(REDO_YOUR_CHANGE.into())
}

async fn land(
    kind: ActionKind,
    wanted: WantedOperations,
    performer: &mut Performer<'_>,
) -> Result<Action, Ending> {
    let plan = performer.plan(wanted).await?;
    let conflicts = plan.conflicts().join(", ");
    if !conflicts.is_empty() {
        return Err(performer.failure(format!(
            "{conflicts} has changed in the stage meanwhile; open /stage again"
        )));
    }
    let (action, _) = performer.commit_whole(kind, plan).await?;
    Ok(action)
}
