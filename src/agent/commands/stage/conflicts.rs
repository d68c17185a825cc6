//! Resolves conflicts in a stage: as the user has chosen, or so that the model can try again.

use std::sync::Arc;

use super::present_changes;
use super::steps::{land, read_both};
use crate::agent::commands::perform::Performer;
use crate::agent::protocol::{Ending, Frontend, Resolution};
use crate::agent::state::{Transcript, Worktrees};
use crate::config::Limits;
use crate::conversation::{ActionKind, FinishedAction};
use crate::effect::FileChange;
use crate::history::WantedOperations;
use crate::stage::{StagedFile, with_text};
use crate::text::conflicts::Side;
use crate::text::diff::Diff;
use crate::text::lines::Lines;
use crate::text::{count, shorten};

const REDO_YOUR_CHANGE: &str = "My own edits conflict with yours. Read those files again, and make \
                                your change on top of mine.";

pub async fn resolve(
    file: &StagedFile,
    resolution: &Resolution,
    performer: &mut Performer<'_>,
) -> Result<(), Ending> {
    let name = &file.shown.path;
    let mut wanted = WantedOperations::new();
    add_resolution(file, resolution, &mut wanted, performer).await?;
    let action = land(
        ActionKind::Resolve { path: name.clone() },
        wanted,
        performer,
    )
    .await?;
    performer.finish(FinishedAction {
        action,
        for_model: format!("[The user has resolved a conflict in {name}, in the stage. Read it again before you change it.]"),
        for_user: format!("The conflict in {name} is resolved, in the stage."),
    }).await;
    Ok(())
}

/// The stage takes the user's side of each conflict, and keeps the model's other hunks. Returns the
/// prompt that has the model make the rest of its change again.
pub async fn hand_to_model(
    limits: &Limits,
    worktrees: &Worktrees,
    frontend: &Frontend,
    transcript: &mut Transcript,
) -> Result<String, Ending> {
    let performer = &mut Performer {
        transcript,
        worktrees,
        frontend,
        not_done: "nothing was resolved",
    };
    let mut files = present_changes(worktrees, frontend).await?.files;
    files.retain(StagedFile::is_conflict);
    if files.is_empty() {
        return Err(performer.failure("those files have changed again; open /stage again"));
    }
    let room = limits.result_bytes() / files.len();
    let mut wanted = WantedOperations::new();
    let mut patches = String::new();
    for file in &files {
        let lines = file
            .conflict
            .as_ref()
            .and_then(|conflict| conflict.lines.as_ref());
        let (resolution, lost) = match lines {
            Some(lines) => {
                let [users, agents] = [Side::Users, Side::Agents]
                    .map(|side| Arc::new(Lines::new(lines.text(&vec![side; lines.conflicts()]))));
                (
                    Resolution::Text(Arc::clone(&users)),
                    Some(Arc::new(Diff::new(users, agents))),
                )
            }
            None => (Resolution::UsersFile, file.shown.diff.clone()),
        };
        add_resolution(file, &resolution, &mut wanted, performer).await?;
        let patch = lost.map(|diff| diff.patch(3, room)).unwrap_or_default();
        patches += &format!(
            "\n\n{} {}\n{}",
            file.shown.path,
            file.shown.label,
            shorten(&patch, room)
        );
    }
    let action = land(ActionKind::TakeUsersVersion, wanted, performer).await?;
    performer.finish(FinishedAction {
        action,
        for_model: format!(
            "[Where you have both changed the same lines, the stage now has the user's. Your other \
             changes are still there. Keep all of the user's lines, even where this diff to your own \
             version drops them:{patches}]"
        ),
        for_user: format!("The stage has taken your side of the conflicts in {}.", count(files.len(), "file")),
    }).await;
    Ok(REDO_YOUR_CHANGE.into())
}

async fn add_resolution(
    file: &StagedFile,
    resolution: &Resolution,
    wanted: &mut WantedOperations,
    performer: &Performer<'_>,
) -> Result<(), Ending> {
    let Some(conflict) = &file.conflict else {
        return Ok(());
    };
    let workspace = performer.worktrees.project().workspace();
    let parts = if file.is_whole_folder() {
        &file.parts[..]
    } else {
        std::slice::from_ref(&file.change)
    };
    let path_of = |part: &FileChange| workspace.way_to(part.location.real());
    for mut both in read_both(parts.iter().filter_map(path_of).collect(), performer).await? {
        if !file.is_whole_folder() {
            // A save since the review is merged later, and not taken for resolved.
            both.users = conflict.against_users.before.clone();
        }
        let resolved = match resolution {
            Resolution::UsersFile => both.users.clone(),
            Resolution::AgentsFile => both.staged.file.clone(),
            Resolution::Text(text) => {
                let node =
                    with_text(&both.users, text).map_err(|error| performer.failure(error))?;
                node.with_mode_change(&file.change.before, &file.change.after)
            }
        };
        both.put_on_users(&resolved, wanted);
    }
    Ok(())
}
