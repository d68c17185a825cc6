//! Commits a plan to all its worktrees, whole or not at all.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::account::Account;
use super::error::LandingError;
use super::stage_plan::{PathUpdate, StageUpdate};
use super::wanted::Purpose;
use crate::conversation::{GitChange, Operation};
use crate::disk::{ReplaceError, TransactionError};
use crate::effect::ChangeSet;
use crate::files::FolderAs;
use crate::policy::Approved;
use crate::stage::{StageError, StagedPath};
use crate::tree::{UnreadFile, show_relative};
use crate::worktree::Worktree;

/// A plan that is ready to be committed. All that it replaces is safe in the blob store, so it can
/// be reversed in its turn.
pub struct Landing {
    /// This has to be stored before the commit, so that a kill loses nothing.
    pub operation: Operation,
    pub account: Account,
    pub project_changes: Arc<ChangeSet>,
    pub(super) project: Worktree,
    pub(super) stage: Option<StageUpdate>,
    /// The store lets go of these once they are in the project again.
    pub(super) returning_files: Vec<UnreadFile>,
    pub(super) purpose: Purpose,
}

/// One atomic part of a landing.
#[derive(Clone, Copy)]
enum Part<'a> {
    Project,
    Git(&'a GitChange),
    Stage(&'a StageUpdate),
}

impl Landing {
    /// Commits one worktree after another, and takes all back if one fails or is stopped. Returns
    /// warnings for the user.
    pub async fn commit(&mut self, stop: &CancellationToken) -> Result<Vec<String>, LandingError> {
        if let Some(stage) = &mut self.stage {
            read_again(stage).await?;
        }
        // An undo carries changes from the project to a stage, and everything else carries them the
        // other way. A change reaches its new place before it leaves the old one. So a kill in
        // between finds it in both, and never in neither.
        let mut parts: Vec<Part<'_>> = self.stage.iter().map(Part::Stage).collect();
        let place = if self.purpose.is_undo() {
            parts.len()
        } else {
            0
        };
        parts.insert(place, Part::Project);
        // Git comes last, since it may need objects that come back as files.
        let through_git = self.operation.git.iter().filter(|change| !change.is_whole);
        parts.extend(through_git.map(Part::Git));

        let mut warnings = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let error = match part {
                Part::Project => self
                    .commit_to_project(Arc::clone(&self.project_changes), stop)
                    .await
                    .err(),
                Part::Git(change) => self
                    .change_git(change)
                    .await
                    .map(|gone| warnings.extend(gone))
                    .err(),
                Part::Stage(stage) => self
                    .set(stage, |update| &update.wanted)
                    .await
                    .err()
                    .map(failed),
            };
            if let Some(error) = error {
                // The project takes back a failed commit itself. Any other part may be half made.
                let begun = index + usize::from(!matches!(part, Part::Project));
                return Err(self.roll_back(&parts[..begun], error).await);
            }
        }

        let (blobs, returned) = (
            Arc::clone(self.project.blobs()),
            self.returning_files.clone(),
        );
        crate::blocking(move || returned.iter().for_each(|file| blobs.unread.forget(file))).await;
        if let Some(stage) = &self.stage {
            let stage = Arc::clone(&stage.stage);
            if let Err(error) = crate::blocking(move || stage.catch_up_view()).await {
                warnings.push(format!(
                    "the stage has kept this, but its files are behind: {error}"
                ));
            }
        }
        Ok(warnings)
    }

    async fn commit_to_project(
        &self,
        changes: Arc<ChangeSet>,
        stop: &CancellationToken,
    ) -> Result<(), LandingError> {
        if changes.files().is_empty() && changes.moves().is_empty() {
            return Ok(());
        }
        let (project, stop) = (self.project.clone(), stop.clone());
        let committed =
            crate::blocking(move || project.commit(Approved::commanded_by_user(changes), &stop));
        committed.await.map_err(
            |TransactionError {
                 path,
                 cause,
                 left_changed,
             }| {
                let workspace = self.project.workspace();
                let (path, left_changed) =
                    (workspace.show(&path), workspace.show_all(&left_changed));
                let why = format!("{path} cannot be changed: {cause}");
                match cause {
                    _ if !left_changed.is_empty() => LandingError::HalfDone { why, left_changed },
                    ReplaceError::Stopped => LandingError::Stopped,
                    _ => LandingError::Failed(why),
                }
            },
        )
    }

    /// Returns a warning for each thing whose commit git no longer has.
    async fn change_git(&self, change: &GitChange) -> Result<Vec<String>, LandingError> {
        let folder = self.project.workspace().locate_entry(&change.folder);
        let Some(folder) = folder else {
            return Ok(Vec::new());
        };
        match self
            .project
            .git()
            .in_folder(folder.real())
            .change(change)
            .await
        {
            Ok(gone) => Ok(gone
                .iter()
                .map(|name| format!("{name} did not come back, since git no longer has its commit"))
                .collect()),
            Err(error) => Err(LandingError::Failed(error.to_string())),
        }
    }

    /// Takes these parts back, the last first. It ends at one that fails, because the parts before
    /// that one then hold the only copy of its changes.
    async fn roll_back(&self, begun: &[Part<'_>], error: LandingError) -> LandingError {
        let why = match &error {
            LandingError::HalfDone { .. } => return error,
            LandingError::Stopped => "the user stopped it".into(),
            LandingError::Failed(why) => why.clone(),
        };
        for (index, part) in begun.iter().enumerate().rev() {
            let is_taken_back = match part {
                Part::Project => self
                    .commit_to_project(
                        self.project_changes.invert().into(),
                        &CancellationToken::new(),
                    )
                    .await
                    .is_ok(),
                Part::Git(change) => self.change_git(&change.invert()).await.is_ok(),
                Part::Stage(stage) => self.set(stage, |update| &update.present).await.is_ok(),
            };
            if !is_taken_back {
                let left_changed = begun[..=index]
                    .iter()
                    .flat_map(|part| self.paths_of(*part))
                    .collect();
                return LandingError::HalfDone { why, left_changed };
            }
        }
        error
    }

    async fn set(
        &self,
        update: &StageUpdate,
        side: fn(&PathUpdate) -> &StagedPath,
    ) -> Result<(), StageError> {
        let paths = update.paths.clone();
        let blobs = Arc::clone(self.project.blobs());
        let stage = Arc::clone(&update.stage);
        crate::blocking(move || {
            let wanted = paths
                .iter()
                .map(|update| (update.path.as_path(), side(update)));
            stage.set_staged_paths(wanted, &blobs)
        })
        .await
    }

    fn paths_of(&self, part: Part<'_>) -> Vec<String> {
        match part {
            Part::Project => self
                .project_changes
                .paths()
                .into_iter()
                .map(String::from)
                .collect(),
            Part::Git(change) => vec![show_relative(&change.folder)],
            Part::Stage(stage) => {
                let name =
                    |update: &PathUpdate| format!("{} in the stage", show_relative(&update.path));
                stage.paths.iter().map(name).collect()
            }
        }
    }
}

/// A job may have written to the stage since the plan was made. Where the plan moves only the base,
/// the job's version is kept. Where it would write over that version, nothing lands.
async fn read_again(stage: &mut StageUpdate) -> Result<(), LandingError> {
    let in_hand = Arc::clone(&stage.stage);
    let to_read = |update: &PathUpdate| {
        (
            update.path.clone(),
            FolderAs::for_states([&update.present.file.state()]),
        )
    };
    if !in_hand.is_in_use() {
        return Ok(());
    }
    let paths = Vec::from_iter(stage.paths.iter().map(to_read));
    let reading = crate::blocking(move || {
        in_hand.look(true)?;
        Ok(in_hand.staged_paths_at(&paths))
    });
    for (update, now) in stage.paths.iter_mut().zip(reading.await.map_err(failed)?) {
        match now {
            Ok(now) if now.file == update.present.file => {}
            Ok(now) if update.wanted.file == update.present.file => {
                update.wanted.file = now.file.clone();
                update.present.file = now.file;
            }
            _ => {
                let path = show_relative(&update.path);
                return Err(LandingError::Failed(format!(
                    "{path} has changed in the stage meanwhile; try again"
                )));
            }
        }
    }
    Ok(())
}

fn failed(error: StageError) -> LandingError {
    LandingError::Failed(error.to_string())
}
