//! Puts back in the stage what the undo of an apply takes out of the project.
//!
//! The stage is to hold afterwards just what it shows before, with any later work in it. So nothing
//! has to be merged, and nothing can conflict.

use std::path::PathBuf;

use crate::agent::protocol::Ending;
use crate::agent::state::Scope;
use crate::apply::{self, in_stage};
use crate::conversation::Place;
use crate::effect::ChangeSet;
use crate::files::Node;
use crate::policy::Approved;
use crate::stage::Landing;

/// What the stage has to hold after an undo, and what the project will.
pub struct Restaging {
    in_stage: Vec<(PathBuf, Node)>,
    in_project: Vec<(PathBuf, Node)>,
}

impl Restaging {
    /// This has to come before `undo` lands in the project, which the stage would follow.
    pub async fn prepare(undo: &ChangeSet, scope: &Scope<'_>) -> Result<Self, Ending> {
        let setup = scope.env.setup();
        let mut restaging = Self {
            in_stage: Vec::new(),
            in_project: Vec::new(),
        };
        for change in undo.by_path() {
            if let Some(path) = setup.workspace().relative(change.location.real()) {
                restaging
                    .in_stage
                    .push((path.into(), change.before.clone()));
                restaging
                    .in_project
                    .push((path.into(), change.after.clone()));
            }
        }
        if !scope.session.stage.folder(scope.env).exists() {
            return Ok(restaging);
        }
        let open = scope.open_stage().await?;
        Ok(
            in_stage(&open.stage, &scope.sync_context(), move |stage, context| {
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
            .await?,
        )
    }

    /// Esc does not stop this, or the changes would be in neither place.
    pub async fn finish(self, scope: &Scope<'_>) -> Result<(), Ending> {
        let Self {
            in_stage: wanted,
            in_project,
        } = self;
        let scope = Scope {
            frontend: scope.frontend.with_stop(Default::default()),
            ..scope.clone()
        };
        let destination = scope.destination(Place::Stage).await?;
        crate::blocking(move || {
            let landing = Landing::replacing(&destination.workspace, wanted);
            apply::commit(
                Approved::commanded_by_user(landing.changes),
                &destination,
                &Default::default(),
            )
        })
        .await
        .map_err(|error| {
            Ending::Failed(format!("{} cannot be changed: {}", error.path, error.cause))
        })?;
        let open = scope.open_stage().await?;
        Ok(
            in_stage(&open.stage, &scope.sync_context(), move |stage, context| {
                stage.set_bases(&in_project, context)
            })
            .await?,
        )
    }
}
