//! Puts back in the stage what the undo of an apply takes out of the project.
//!
//! The stage is to hold afterwards just what it shows before, with any later work in it. So nothing
//! has to be merged, and nothing can conflict.

use std::path::PathBuf;

use crate::agent::protocol::Ending;
use crate::agent::protocol::Frontend;
use crate::agent::state::Worktrees;
use crate::conversation::StageId;
use crate::conversation::{Place, WorktreeId};
use crate::effect::ChangeSet;
use crate::files::Node;
use crate::policy::Approved;
use crate::stage::Landing;
use crate::worktree::Worktree;

/// What the stage has to hold after an undo, and what the project will.
#[derive(Default)]
pub struct Restaging {
    in_stage: Vec<(PathBuf, Node)>,
    in_project: Vec<(PathBuf, Node)>,
}

impl Restaging {
    /// This has to come before `undo` lands in the project, which the stage would follow.
    pub async fn prepare(
        undo: &ChangeSet,
        worktrees: &Worktrees,
        frontend: &Frontend,
    ) -> Result<Self, Ending> {
        let workspace = worktrees.project().workspace();
        let mut restaging = Self {
            in_stage: Vec::new(),
            in_project: Vec::new(),
        };
        for change in undo.by_path() {
            if let Some(path) = (&workspace).relative(change.location.real()) {
                restaging
                    .in_stage
                    .push((path.into(), change.before.clone()));
                restaging
                    .in_project
                    .push((path.into(), change.after.clone()));
            }
        }
        if !worktrees.stage_folder(StageId::MAIN).exists() {
            return Ok(restaging);
        }
        let open = worktrees.open_stage(StageId::MAIN, frontend).await?;
        Ok(open
            .in_stage(move |stage, context| {
                let staged = stage.changes(context)?;
                // A conflict stays as it is, since a new base would hide it.
                for file in staged.files.iter().filter(|file| file.is_conflict) {
                    let paths = file.paths(&context.project);
                    restaging.in_stage.retain(|(path, _)| !paths.contains(path));
                    restaging
                        .in_project
                        .retain(|(path, _)| !paths.contains(path));
                }
                for change in staged
                    .without_conflicts()
                    .flat_map(|change| change.by_path())
                {
                    let path = context.project.relative(change.location.real());
                    if let Some((_, node)) = restaging
                        .in_stage
                        .iter_mut()
                        .find(|(own, _)| Some(&**own) == path)
                    {
                        *node = change.after.clone();
                    }
                }
                Ok(restaging)
            })
            .await?)
    }

    /// Esc does not stop this, or the changes would be in neither place.
    pub async fn finish(self, worktrees: &Worktrees, frontend: &Frontend) -> Result<(), Ending> {
        let Self {
            in_stage: wanted,
            in_project,
        } = self;
        let frontend = &frontend.with_stop(Default::default());
        let destination = destination(Place::Stage, worktrees, frontend).await?;
        crate::blocking(move || {
            let landing = Landing::replacing(&destination.workspace(), wanted);
            destination.commit(
                Approved::commanded_by_user(landing.changes.into()),
                &Default::default(),
            )
        })
        .await
        .map_err(|error| {
            Ending::Failed(format!("{} cannot be changed: {}", error.path, error.cause))
        })?;
        let open = worktrees.open_stage(StageId::MAIN, frontend).await?;
        Ok(open
            .in_stage(move |stage, context| stage.set_bases(&in_project, context))
            .await?)
    }
}

pub async fn destination(
    place: Place,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<Worktree, Ending> {
    let id = if place.is_in_stage() {
        WorktreeId::Stage(StageId::MAIN)
    } else {
        WorktreeId::Project
    };
    let worktree = worktrees.open(id, frontend).await?;
    worktree.sync().await?;
    Ok(worktree)
}
