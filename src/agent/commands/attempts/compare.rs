//! Shows how two attempts differ.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::switch::load_table;
use crate::agent::commands::prompt::UsersTurn;
use crate::agent::protocol::{Ending, Event};
use crate::effect::{ChangeSet, FileChange, FileDiff};
use crate::files::Node;
use crate::stage::{StageFolder, StagedChanges, Taken, taken_changes};
use crate::workspace::Workspace;

/// The diff leads from the attempt with this number to the session's own.
pub async fn run(number: usize, turn: UsersTurn<'_>) -> Result<(), Ending> {
    let UsersTurn {
        session,
        env,
        frontend,
        ..
    } = turn;
    let table = load_table(session, env).await;
    let other = table.row_with_number(number).map_err(Ending::Failed)?;
    let (own, workspace) = (
        session.worktrees.stage_folder(),
        session.worktrees.project().workspace(),
    );
    let own_number = table.row_of(own.id()).map_or(0, |row| row.number);
    let other = StageFolder::of(&env.project, &session.id, other.stage);
    let files = frontend
        .blocking(move || differences(&other, &own, &workspace))
        .await??;
    if files.is_empty() {
        return Err(Ending::Failed(format!(
            "Attempts {number} and {own_number} have the same files."
        )));
    }
    let title = format!("From attempt {number} (-) to attempt {own_number} (+)");
    frontend.emit(Event::Changes { title, files });
    Ok(())
}

fn differences(
    from: &StageFolder,
    to: &StageFolder,
    project: &Arc<Workspace>,
) -> Result<Vec<FileDiff>, Ending> {
    let (from, to) = (changes_of(from, project)?, changes_of(to, project)?);
    let mut changes = Vec::new();
    for path in BTreeSet::from_iter(from.keys().chain(to.keys())) {
        // An attempt that leaves a path alone has what the other one has changed.
        let (before, after) = match (from.get(path), to.get(path)) {
            (Some((_, before)), Some((_, after)))
            | (None, Some((before, after)))
            | (Some((after, before)), None) => (before, after),
            (None, None) => continue,
        };
        if before != after && !before.is_folder() && !after.is_folder() {
            let location = project.locate_entry(path);
            changes.extend(
                location.map(|location| FileChange::new(location, before.clone(), after.clone())),
            );
        }
    }
    Ok(ChangeSet::new(changes).diffs())
}

fn changes_of(
    stage: &StageFolder,
    project: &Arc<Workspace>,
) -> Result<BTreeMap<PathBuf, (Node, Node)>, Ending> {
    let staged = StagedChanges::stored(stage, Arc::clone(project))?;
    taken_changes(&staged, &Taken::all(&staged), project).map_err(Ending::failed)
}
