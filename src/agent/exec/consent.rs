//! Gets consent for effects: from the policy where that settles it, and else from the user.

use std::sync::{Arc, Mutex};

use super::call::Invocation;
use super::diagnostics::Diagnoser;
use super::grants::store_grants;
use super::refusal::Refusal;
use super::worker::Worker;
use crate::agent::env::Setup;
use crate::agent::protocol::{Amendment, Answer, Event, Topic};
use crate::conversation::CallId;
use crate::effect::{ChangeSet, Effect};
use crate::policy::{Approved, Grants, Pending, Policy, Verdict};
use crate::session::SavedOutput;
use crate::tools::{self, Context, Proposal};
use crate::worktree::Diagnostics;

/// Consent for the calls of one answer.
pub struct Consent<'a> {
    worker: &'a Worker<'a>,
    setup: &'a Arc<Setup>,
    /// The changes of later calls that the user was shown when they approved "all".
    approved_ahead: Vec<(CallId, Arc<ChangeSet>)>,
}

/// The call that an effect belongs to.
#[derive(Clone, Copy)]
pub struct ConsentRequest<'a> {
    pub call: &'a CallId,
    pub later_changes: &'a [(CallId, Invocation)],
    pub context: &'a Context,
    pub diagnoser: &'a Diagnoser<'a>,
}

impl<'a> Consent<'a> {
    pub fn new(worker: &'a Worker<'a>, setup: &'a Arc<Setup>) -> Self {
        Self {
            worker,
            setup,
            approved_ahead: Vec::new(),
        }
    }

    pub async fn obtain(
        &mut self,
        effect: Effect,
        request: ConsentRequest<'_>,
    ) -> Result<Approved, Refusal> {
        let pending = match self.judge(effect).await? {
            Verdict::Allow(approved) => return Ok(approved),
            Verdict::Refuse(why) => return Err(Refusal::Forbidden(why)),
            Verdict::Ask(pending) => pending,
        };
        if self.is_approved_ahead(&pending, request.call) {
            return Ok(pending.approve());
        }
        let copying = self
            .will_be_scanned(pending.effect())
            .then(|| self.worker.worktree.prepare_scan(&request.context.limits));
        let answer = self.ask(&pending, request).await?;
        // After a yes, the command's own scan goes on from there.
        drop(copying);
        // The mode may have been tightened while the question was open.
        if matches!(
            answer,
            Answer::Yes | Answer::All | Answer::Always | Answer::Outside | Answer::Amended(_)
        ) && let Verdict::Refuse(why) = self.judge(pending.effect().clone()).await?
        {
            return Err(Refusal::Forbidden(why));
        }
        let approved = match answer {
            Answer::Yes | Answer::All => pending.approve(),
            Answer::Outside if pending.effect().has_narrow_way() => pending.approve_unconfined(),
            Answer::Always => {
                let Worker {
                    worktree, frontend, ..
                } = self.worker;
                store_grants(
                    pending.asking.offer.clone(),
                    Grants::of(worktree.project()),
                    frontend,
                )
                .await;
                // This skips `Approvals::remember`, or the session would still allow what has been
                // revoked.
                return Ok(pending.approve());
            }
            Answer::Amended(amendments) => {
                approve_amended(pending, amendments, request.context).await?
            }
            Answer::No
            | Answer::Outside
            | Answer::Everywhere
            | Answer::Act(..)
            | Answer::Commit(_) => {
                return Err(Refusal::Rejected);
            }
            Answer::Words(note) => return Err(Refusal::RejectedWithNote(note)),
            Answer::Nobody => return Err(Refusal::Unanswered(self.why_it_asks(&pending))),
        };
        self.worker.approvals.remember(approved.effect());
        Ok(approved)
    }

    /// Whether undo needs copies before this effect, which can be made while the user decides.
    fn will_be_scanned(&self, effect: &Effect) -> bool {
        let is_watched = self.setup.launch.is_interactive;
        match effect {
            Effect::Run(_) => is_watched,
            Effect::Remote(call) => {
                is_watched && self.setup.settings().is_local_server(&call.server)
            }
            _ => false,
        }
    }

    /// This reads the stored grants and parses a command, so it runs on another thread.
    async fn judge(&self, effect: Effect) -> Result<Verdict, Refusal> {
        let setup = Arc::clone(self.setup);
        let autonomy = self.worker.users_mode().autonomy();
        let workspace = self.worker.worktree.workspace();
        let mut grants = self.worker.approvals.approved_sites();
        let opened_files = self.worker.approvals.opened_files();
        let saved_output = SavedOutput::of(self.worker.worktree.project(), self.worker.session_id);
        let verdict = self.worker.frontend.blocking(move || {
            grants.extend(Grants::of(&setup.launch.project).list());
            Policy {
                autonomy,
                only_plans: setup.only_plans(),
                settings: setup.settings(),
                folders: setup.launch.folders(),
                grants: &grants,
                workspace: &workspace,
                project: setup.workspace(),
                opened_files: &opened_files,
                saved_output: Some(&saved_output.folder()),
            }
            .judge(effect)
        });
        verdict.await.map_err(|_| Refusal::Stopped)
    }

    /// "All" covers only what was shown, and never a change that has a reason of its own to ask.
    fn is_approved_ahead(&self, pending: &Pending, call: &CallId) -> bool {
        let Effect::Change(changes) = pending.effect() else {
            return false;
        };
        pending.asking.reasons.is_empty()
            && self
                .approved_ahead
                .iter()
                .any(|(id, shown)| id == call && changes.makes_same_edits_as(shown))
    }

    async fn ask(
        &mut self,
        pending: &Pending,
        request: ConsentRequest<'_>,
    ) -> Result<Answer, Refusal> {
        let mut following = Vec::new();
        let mut diagnostics = Diagnostics::default();
        if let Effect::Change(changes) = pending.effect() {
            following = look_ahead(request).await;
            diagnostics = request.diagnoser.diagnose(changes).await;
        }
        let found = || {
            diagnostics
                .errors()
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
        };
        let errors = Arc::new(Mutex::new(found()));

        let topic = Topic::Effect {
            effect: pending.effect().clone(),
            is_in_stage: self.worker.worktree.stage().is_some(),
            errors: Arc::clone(&errors),
            always: pending.asking.offer_label(),
            following: following
                .iter()
                .map(|(_, changes)| Arc::clone(changes))
                .collect(),
        };
        let frontend = &self.worker.frontend;
        let mut asking =
            std::pin::pin!(frontend.ask(Some(request.call), topic, pending.asking.reasons.clone()));
        let answer = tokio::select! {
            answer = &mut asking => answer,
            () = diagnostics.wait_until_over(), if !diagnostics.is_over() => {
                *crate::lock(&errors) = found();
                frontend.emit(Event::QuestionChanged);
                asking.await
            }
        };
        if answer == Some(Answer::All) {
            self.approved_ahead = following;
        }
        answer.ok_or(Refusal::Stopped)
    }

    fn why_it_asks(&self, pending: &Pending) -> String {
        if pending.asking.reasons.is_empty() {
            format!("in {} mode", self.worker.mode_under(self.setup).name())
        } else {
            format!("because {}", pending.asking.reasons.join(", and "))
        }
    }
}

/// Works out what the later calls would change if they ran now. One that cannot yet is left to ask
/// for itself.
async fn look_ahead(request: ConsentRequest<'_>) -> Vec<(CallId, Arc<ChangeSet>)> {
    let mut following = Vec::new();
    for (call, invocation) in request.later_changes {
        if let Proposal::Effect(Effect::Change(changes)) = invocation.propose(request.context).await
        {
            following.push((call.clone(), changes));
        }
    }
    following
}

async fn approve_amended(
    pending: Pending,
    amendments: Vec<Amendment>,
    context: &Context,
) -> Result<Approved, Refusal> {
    let Effect::Change(proposed) = pending.effect().clone() else {
        return Err(Refusal::Rejected);
    };
    let context = context.clone();
    match crate::blocking(move || tools::amend(&proposed, &amendments, &context)).await {
        Ok(amended) if amended.files().is_empty() => Err(Refusal::NothingLeft),
        Ok(amended) => Ok(pending.approve_instead(amended)),
        Err(error) => Err(Refusal::BadAmendment(error)),
    }
}
