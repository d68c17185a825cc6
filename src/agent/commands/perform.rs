//! Takes an action of the user's through the steps that `history` describes, and stores it.

use crate::agent::exec::HISTORY_IS_FULL;
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::{Action, ActionKind, FinishedAction, Message, UndoRecord};
use crate::history::{Landing, LandingError, Plan, PlanError, WantedOperations};

/// Carries out one action, by [`Self::plan`], [`Self::prepare`], [`Self::commit`] and
/// [`Self::finish`] in that order.
pub struct Performer<'a> {
    pub transcript: &'a mut Transcript,
    pub worktrees: &'a Worktrees,
    pub frontend: &'a Frontend,
    /// An error starts with this, such as "nothing was applied".
    pub not_done: &'a str,
}

impl Performer<'_> {
    /// Plans for every worktree that the operations name. That changes none of them.
    pub async fn plan(&self, wanted: WantedOperations) -> Result<Plan, Ending> {
        let Self {
            worktrees,
            frontend,
            ..
        } = self;
        let project = worktrees.project().clone();
        // The plan has to start from whole files, also if an earlier attempt was not rolled back.
        frontend.warn_of_all(project.recover().await);
        let mut stage = None;
        if wanted.changes_stage() {
            stage = Some(worktrees.stage(frontend).await?);
        }
        let stop = frontend.stop.clone();
        let git = frontend.unless_stopped(wanted.plan_git(&project)).await?;
        let git = git.map_err(|error| self.not_planned(error))?;
        let planned =
            frontend.blocking(move || Plan::new(wanted, git, project, stage.as_ref(), &stop));
        planned.await?.map_err(|error| self.not_planned(error))
    }

    pub async fn prepare(&self, plan: Plan) -> Result<Landing, Ending> {
        let stop = self.frontend.stop.clone();
        let prepared = self.frontend.blocking(move || plan.prepare(&stop)).await?;
        if self.worktrees.project().blobs().take_has_evicted_history() {
            self.frontend.warn_once(HISTORY_IS_FULL.into());
        }
        prepared.map_err(|error| self.not_planned(error))
    }

    /// Prepares and lands a new action, which fails if any of its paths cannot be changed.
    /// [`Self::finish`] has to follow.
    pub async fn land_whole(
        &mut self,
        kind: ActionKind,
        plan: Plan,
    ) -> Result<(Action, Landing), Ending> {
        let mut landing = self.prepare(plan).await?;
        if !landing.account.left_out.is_empty() {
            return Err(self.failure(format!(
                "{} cannot be changed; see to that, or leave it out",
                landing.account.left_out.join(", ")
            )));
        }
        let action = Action::new(kind, UndoRecord::new(landing.operation.clone(), Vec::new()));
        self.land(&action, &mut landing).await?;
        Ok((action, landing))
    }

    /// Stores what is about to be done, and then does it. [`Self::finish`] has to follow.
    pub async fn land(&mut self, action: &Action, landing: &mut Landing) -> Result<(), Ending> {
        let begun = Message::ActionBegun(action.clone());
        let stored = self.transcript.record_only_if_saved(begun).await;
        stored.map_err(|error| self.failure(error))?;
        let committed = landing.commit(&self.frontend.stop).await;
        self.worktrees.pass_over_landing().await;
        let ending = match committed {
            Ok(warnings) => {
                self.frontend.warn_of_all(warnings);
                return Ok(());
            }
            Err(LandingError::HalfDone { why, left_changed }) => {
                let paths = left_changed.join(", ");
                return Err(Ending::Failed(format!(
                    "{why}. These are left changed: {paths}; try again to finish"
                )));
            }
            Err(LandingError::Stopped) => Ending::Interrupted,
            Err(LandingError::Failed(why)) => self.failure(why),
        };
        self.transcript
            .record(Message::ActionAbandoned, self.frontend)
            .await;
        Err(ending)
    }

    /// Stores the end of an action, and tells everyone of it.
    pub async fn finish(&mut self, finished: FinishedAction) {
        let notice = finished.for_user.clone();
        let operations = &finished.action.record.operations;
        let changes_stage = operations
            .iter()
            .any(|operation| !operation.stage.is_empty());
        let message = Message::ActionFinished(finished);
        self.worktrees
            .project()
            .tell_language_servers(&message)
            .await;
        if changes_stage && let Some(stage) = self.worktrees.stage_if_open() {
            stage.tell_language_servers(&message).await;
        }
        self.transcript.record(message, self.frontend).await;
        // The branch may be another now.
        self.transcript.show_status(self.frontend);
        if !notice.is_empty() {
            self.frontend.notify(notice);
        }
    }

    pub fn failure(&self, why: impl std::fmt::Display) -> Ending {
        Ending::Failed(format!("{}: {why}", self.not_done))
    }

    fn not_planned(&self, error: PlanError) -> Ending {
        match error {
            PlanError::Stopped => Ending::Interrupted,
            error => self.failure(error),
        }
    }
}
