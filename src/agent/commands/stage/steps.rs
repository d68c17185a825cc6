//! Implements the user's own changes to a stage. Each is one step for undo, and the model is told.

use std::path::PathBuf;
use std::sync::Arc;

use super::list_paths;
use crate::agent::commands::perform::Performer;
use crate::agent::protocol::Ending;
use crate::conversation::{Action, ActionKind, Base, FinishedAction, WorktreeId};
use crate::files::{FolderAs, Node};
use crate::history::WantedOperations;
use crate::stage::{StagedChanges, StagedFile, StagedPath, Taken, taken_changes, with_text};
use crate::text::diff::Diff;
use crate::text::lines::Lines;
use crate::text::{count, shorten};
use crate::tree::show_relative;

/// Makes in the stage the edit that the user has made in their editor. The model gets up to `room`
/// bytes of its diff.
pub async fn edit(
    file: &StagedFile,
    text: Arc<Lines>,
    room: usize,
    performer: &mut Performer<'_>,
) -> Result<(), Ending> {
    let workspace = performer.worktrees.project().workspace();
    let (Some(path), Some(diff)) = (file.paths(&workspace).pop(), &file.shown.diff) else {
        return Ok(());
    };
    let name = &file.shown.path;
    let edited = with_text(&file.change.after, &text).map_err(|error| performer.failure(error))?;
    let mut wanted = WantedOperations::new();
    wanted.change_file(WorktreeId::Stage, &path, &file.change.after, &edited);
    let action = land(ActionKind::Edit { path: name.clone() }, wanted, performer).await?;

    let patch = Diff::new(Arc::clone(&diff.new), text).patch(1, room);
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

/// Gives the stage the project's version of these files of a review.
pub async fn drop_files(
    staged: &StagedChanges,
    files: &[usize],
    performer: &mut Performer<'_>,
) -> Result<(), Ending> {
    let workspace = performer.worktrees.project().workspace();
    let whole = Vec::from_iter(files.iter().map(|&file| Taken { file, text: None }));
    let paths =
        taken_changes(staged, &whole, &workspace).map_err(|error| performer.failure(error))?;
    let mut wanted = WantedOperations::new();
    for path in read_both(paths.into_keys().collect(), performer).await? {
        path.put_on_users(&path.users, &mut wanted);
    }
    let action = land(ActionKind::Drop, wanted, performer).await?;
    let names = Vec::from_iter(
        files
            .iter()
            .filter_map(|&file| Some(&staged.files.get(file)?.shown.path)),
    );
    let what = match names[..] {
        [only] => only.clone(),
        _ => count(names.len(), "file"),
    };
    performer
        .finish(FinishedAction {
            action,
            for_model: format!(
                "[The user has dropped your changes to these from the stage: {}]",
                list_paths(names)
            ),
            for_user: format!("Dropped {what} from the stage. Undo brings that back."),
        })
        .await;
    Ok(())
}

/// One path as the stage and the project have it.
pub struct BothVersions {
    pub path: PathBuf,
    pub staged: StagedPath,
    pub users: Node,
}

impl BothVersions {
    /// The stage is to have this file, as a change to the user's version.
    pub fn put_on_users(&self, file: &Node, wanted: &mut WantedOperations) {
        wanted.change_file(WorktreeId::Stage, &self.path, &self.staged.file, file);
        wanted.move_base(
            &self.path,
            Base::at(self.staged.base.version.clone()),
            &self.users,
        );
    }
}

pub async fn read_both(
    paths: Vec<PathBuf>,
    performer: &Performer<'_>,
) -> Result<Vec<BothVersions>, Ending> {
    let Performer {
        worktrees,
        frontend,
        ..
    } = *performer;
    let (in_hand, project) = (
        worktrees.stage(frontend).await?,
        worktrees.project().workspace(),
    );
    let read = frontend.blocking(move || {
        let paths = Vec::from_iter(paths.into_iter().map(|path| (path, FolderAs::Entry)));
        let mut all = Vec::new();
        for (staged, (path, _)) in in_hand.staged_paths_at(&paths).into_iter().zip(paths) {
            let unreadable =
                |why| format!("{} cannot be read, because {why}", show_relative(&path));
            let staged = staged.map_err(unreadable)?;
            let folder = FolderAs::for_states([&staged.file.state(), &staged.base.version]);
            let extent = project.extent();
            let from_top = extent.seen_from_top(&path).unwrap_or_default();
            let users = Node::read_any(&extent.top, &from_top, folder).map_err(unreadable)?;
            all.push(BothVersions {
                path,
                staged,
                users,
            });
        }
        Ok::<_, String>(all)
    });
    read.await?.map_err(|why| performer.failure(why))
}

pub async fn land(
    kind: ActionKind,
    wanted: WantedOperations,
    performer: &mut Performer<'_>,
) -> Result<Action, Ending> {
    let plan = performer.plan(wanted).await?;
    let conflicts = plan.conflicts().join(", ");
    if !conflicts.is_empty() {
        return Err(performer.failure(format!(
            "{conflicts} has changed in the stage meanwhile; try again"
        )));
    }
    let (action, _) = performer.land_whole(kind, plan).await?;
    Ok(action)
}
