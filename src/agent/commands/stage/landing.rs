//! Lands what was taken of a stage, in the project or in a commit, as one step that undo reverts.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{hooks_edits, list_paths, present_changes};
use crate::agent::commands::commit::{self, not_committed};
use crate::agent::commands::perform::Performer;
use crate::agent::commands::{attempt_list, undo};
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::SessionState;
use crate::commit::{CommitError, CommitRequest, PlannedCommit};
use crate::conversation::{Action, ActionKind, Base, FinishedAction, UndoRecord, WorktreeId};
use crate::effect::FileChange;
use crate::files::Node;
use crate::history::{Plan, WantedOperations};
use crate::process::Job;
use crate::stage::{StagedChanges, Taken, leftovers_in, taken_changes, taken_files};
use crate::text::count;
use crate::text::encoding::Unencodable;
use crate::tree::show_relative;

/// The jobs that have ended along with their stage.
pub type StoppedJobs = Vec<Arc<Job>>;

/// What is taken of one session's stage.
#[derive(Clone, Copy)]
pub struct Applying<'a> {
    pub staged: &'a Arc<StagedChanges>,
    pub taken: &'a [Taken],
    pub session: &'a SessionState,
}

impl Applying<'_> {
    /// The project gets what was taken, and the stage stands on that from then on. Returns the plan
    /// with the paths that conflict.
    pub async fn plan(&self, performer: &Performer<'_>) -> Result<(Plan, Vec<String>), Ending> {
        let Self { staged, taken, .. } = *self;
        let project = performer.worktrees.project().workspace();
        let files = taken
            .iter()
            .filter_map(|taken| staged.files.get(taken.file));
        let paths = files
            .filter(|file| file.is_conflict())
            .flat_map(|file| file.paths(&project));
        let mut conflicts: Vec<String> = paths.map(|path| show_relative(&path)).collect();

        let (staged, taken) = (Arc::clone(staged), taken.to_vec());
        let wanted = performer.frontend.blocking(move || {
            let mut wanted = WantedOperations::new();
            let changes = taken_changes(&staged, &taken, &project)?;
            let mut bulks = Vec::from_iter(changes.values().map(|(_, after)| after.clone()));
            bulks.retain(|node| matches!(node, Node::Bulk(_)));
            for (path, (before, after)) in changes {
                if before.is_folder() && !after.is_folder() {
                    for (leftover, node) in leftovers_in(&path, &bulks, &project) {
                        wanted.change_file(WorktreeId::Project, &leftover, &node, &Node::Absent);
                    }
                }
                wanted.change_file(WorktreeId::Project, &path, &before, &after);
                wanted.move_base(&path, Base::at(before.state()), &after);
            }
            Ok::<_, Unencodable>(wanted)
        });
        let wanted = wanted.await?.map_err(|error| performer.failure(error))?;
        let plan = performer.plan(wanted).await?;
        conflicts.extend(plan.conflicts());
        conflicts.sort();
        conflicts.dedup();
        Ok((plan, conflicts))
    }

    pub async fn land(
        &self,
        plan: Plan,
        performer: &mut Performer<'_>,
    ) -> Result<StoppedJobs, Ending> {
        let (finished, _) = self.land_in_project(plan, performer).await?;
        Ok(self.finish(finished, performer).await)
    }

    pub async fn plan_commit(&self) -> Result<PlannedCommit, Ending> {
        let files = taken_files(self.staged, self.taken).map_err(Ending::failed)?;
        PlannedCommit::new(files, self.session.worktrees.project())
            .await
            .map_err(not_committed)
    }

    pub async fn commit(
        &self,
        plan: &PlannedCommit,
        request: &CommitRequest,
        performer: &mut Performer<'_>,
    ) -> Result<StoppedJobs, Ending> {
        if request.new_branch.is_some() {
            return self.commit_to_branch(plan, request, performer).await;
        }
        plan.check_here().await.map_err(not_committed)?;
        // The user may have saved while they wrote the message.
        let (landing, conflicts) = self.plan(performer).await?;
        if !conflicts.is_empty() {
            return Err(performer.failure(format!(
                "you have changed {} meanwhile; open /stage again",
                list_paths(&conflicts)
            )));
        }
        let (mut finished, applied) = self.land_in_project(landing, performer).await?;
        match commit::make(plan, request, performer.frontend).await {
            Ok(mut committed) => {
                let by_hooks = std::mem::take(&mut committed.changed_by_hooks);
                let project = self.session.worktrees.project().clone();
                let by_hooks =
                    crate::blocking(move || hooks_edits::record(&applied, &by_hooks, &project))
                        .await;
                finished.action.record.append(by_hooks);
                finished.action.kind = ActionKind::Commit {
                    entries: Vec::new(),
                };
                commit::add_commit(&mut finished, committed, plan, request, self.session)
            }
            Err(error) => return Err(take_back(&finished.action, error, performer).await),
        }
        Ok(self.finish(finished, performer).await)
    }

    /// What the branch has got leaves the stage. The project gets nothing.
    async fn commit_to_branch(
        &self,
        plan: &PlannedCommit,
        request: &CommitRequest,
        performer: &mut Performer<'_>,
    ) -> Result<StoppedJobs, Ending> {
        let project = self.session.worktrees.project().workspace();
        let in_commit = |taken: &&Taken| {
            let location = self
                .staged
                .files
                .get(taken.file)
                .map(|file| &file.change.location);
            plan.changes
                .iter()
                .any(|change| Some(&change.location) == location)
        };
        let committed_files = Vec::from_iter(self.taken.iter().filter(in_commit).cloned());
        let changes =
            taken_changes(self.staged, &committed_files, &project).map_err(Ending::failed)?;
        let mut wanted = WantedOperations::new();
        for (path, (before, after)) in changes {
            wanted.change_file(WorktreeId::Stage, &path, &after, &before);
        }
        let mut leaving = performer.plan(wanted).await?;
        leaving.skip_conflicts();
        let mut landing = performer.prepare(leaving).await?;

        let committed = commit::make(plan, request, performer.frontend)
            .await
            .map_err(not_committed)?;
        let mut finished = FinishedAction {
            action: Action::new(
                ActionKind::Commit {
                    entries: Vec::new(),
                },
                UndoRecord::new(landing.operation.clone(), Vec::new()),
            ),
            for_model: "These changes have left the stage, and are not in the project. ".into(),
            for_user: String::new(),
        };
        commit::add_commit(&mut finished, committed, plan, request, self.session);
        // The commit is made, so neither a stop nor a failure may pass it over in silence.
        let frontend = &performer.frontend.with_stop(CancellationToken::new());
        let mut performer = Performer {
            transcript: performer.transcript,
            worktrees: performer.worktrees,
            frontend,
            not_done: "it is still staged too",
        };
        match performer.land(&finished.action, &mut landing).await {
            Err(Ending::Failed(why)) => {
                let branch = request.new_branch.as_deref().unwrap_or_default();
                return Err(Ending::Failed(format!(
                    "the branch {branch} has the commit, but {why}"
                )));
            }
            landed => landed?,
        }
        Ok(self.finish(finished, &mut performer).await)
    }

    /// Also returns what the project has got.
    async fn land_in_project(
        &self,
        plan: Plan,
        performer: &mut Performer<'_>,
    ) -> Result<(FinishedAction, Vec<FileChange>), Ending> {
        performer.frontend.show_activity("applying the stage");
        let (action, landing) = performer.land_whole(ActionKind::Apply, plan).await?;
        let applied = list_paths(landing.project_changes.paths());
        let finished = FinishedAction {
            action,
            for_model: format!(
                "The user has applied staged changes to the real project: {applied}. "
            ),
            for_user: format!(
                "Applied {}. Undo puts that back in the stage.",
                count(self.taken.len(), "file")
            ),
        };
        Ok((finished, landing.project_changes.files().to_vec()))
    }

    async fn finish(
        &self,
        mut finished: FinishedAction,
        performer: &mut Performer<'_>,
    ) -> StoppedJobs {
        finished.for_model = finished.for_model.trim_end().into();
        let worktrees = &self.session.worktrees;
        for sentence in
            attempt_list::drop_others(&finished.action.id, worktrees, performer.frontend).await
        {
            finished.for_user += &format!(" {sentence}");
        }
        let settled = self.settle_rest(&mut finished, performer.frontend).await;
        // The changes have landed by now, so an error here is only a warning.
        if let Err(Ending::Failed(why)) = &settled {
            performer.frontend.warn(why.clone());
        }
        finished.for_model = format!("[{}]", finished.for_model);
        performer.finish(finished).await;
        settled.unwrap_or_default()
    }

    /// Says what is still staged, or removes the stage if nothing is.
    async fn settle_rest(
        &self,
        finished: &mut FinishedAction,
        frontend: &Frontend,
    ) -> Result<StoppedJobs, Ending> {
        let worktrees = &self.session.worktrees;
        let left = present_changes(worktrees, frontend).await?;
        let in_hand = worktrees.stage(frontend).await?;
        let searched = Arc::clone(&in_hand);
        for install in crate::blocking(move || searched.installs_to_repeat()).await {
            finished.for_user += &format!(" {install}");
        }
        if !left.files.is_empty() {
            let paths = list_paths(left.files.iter().map(|file| &file.shown.path));
            finished.for_model +=
                &format!(" They did not take all. Changes to these stay staged: {paths}.");
            finished.for_user += &format!(" Still staged: {}.", left.summary());
        }
        // To remove the stage would kill the user's own shell in it.
        if !left.files.is_empty() || left.has_unreadable_paths || in_hand.folder().has_visitor() {
            frontend.warn_of_all(left.left_behind);
            return Ok(Vec::new());
        }
        if let Some(sentence) = worktrees.keep_commits().await? {
            finished.for_user += &format!(" {sentence}");
        }
        finished.for_model += " The stage starts afresh from the project, without your build output, your jobs and your commits.";
        let jobs = worktrees
            .stage_if_open()
            .map(|open| open.jobs().at_work())
            .unwrap_or_default();
        if !jobs.is_empty() {
            finished.for_user += &format!(
                " That has stopped {} in the stage.",
                count(jobs.len(), "job")
            );
        }
        worktrees.remove_stage().await?;
        Ok(jobs)
    }
}

/// Stages the changes of an apply again, after its commit has failed. Returns how that has ended.
async fn take_back(apply: &Action, error: CommitError, performer: &mut Performer<'_>) -> Ending {
    // Esc may be what has ended the commit, and must not end this too.
    let frontend = &performer.frontend.with_stop(CancellationToken::new());
    let not_done = &format!("nothing was committed ({error}), and the changes stay applied");
    let mut performer = Performer {
        transcript: performer.transcript,
        worktrees: performer.worktrees,
        frontend,
        not_done,
    };
    let (action, replaced) = match undo::take_back(apply, &mut performer).await {
        Ok(taken_back) => taken_back,
        Err(ending) => return ending,
    };
    let mut for_user = String::from("All is still staged.");
    if !replaced.is_empty() {
        for_user += &format!(
            " A hook or you had changed {} meanwhile; /redo applies that version.",
            list_paths(&replaced)
        );
    }
    let for_model =
        format!("[The user tried to commit the stage. All is still staged, because {error}]");
    performer
        .finish(FinishedAction {
            action,
            for_model,
            for_user,
        })
        .await;
    not_committed(error)
}
