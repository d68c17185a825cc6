//! Gets consent for a check: from the policy where that settles it, and else from the user.

use std::sync::Arc;

use crate::agent::env::Setup;
use crate::agent::exec::{ask_about_hosts, store_grants};
use crate::agent::protocol::{Answer, Frontend, Topic};
use crate::agent::state::Approvals;
use crate::check::{Checks, NotRun, ProjectChoices, Source};
use crate::config::Autonomy;
use crate::conversation::CallId;
use crate::effect::{Effect, Program, Rerun, Run};
use crate::policy::{ApprovedCheck, Grant, Grants, Pending, Policy, Verdict};
use crate::process::{HostAnswer, HostQuestion};

/// All that decides whether a check may run.
pub struct CheckConsent<'a> {
    pub source: Source,
    pub autonomy: Autonomy,
    pub may_ask: bool,
    pub approvals: &'a Approvals,
    pub setup: &'a Arc<Setup>,
    pub frontend: &'a Frontend,
}

impl CheckConsent<'_> {
    pub async fn for_command(
        &self,
        command: &str,
        row: Option<&CallId>,
    ) -> Result<ApprovedCheck, NotRun> {
        let not_run = |why: &str| NotRun::Because(format!("`{command}` {why}"));
        let run = Run {
            variables: Checks::variables(command, &self.setup.launch.project),
            is_unconfirmed: !self.is_confirmed(command).await,
            ..Run::new(Program::Shell(command.into()), None)
        };
        let approved = match self.judge(Effect::Run(Arc::new(run)), command).await {
            Verdict::Refuse(_) => return Err(not_run("is forbidden by a deny rule")),
            _ if let Some(earlier) = self.approvals.approved_check(command) => Some(earlier),
            Verdict::Allow(approved) => ApprovedCheck::of(approved),
            Verdict::Ask(pending) => self.ask(pending, command, row).await,
        };
        match approved {
            Some(approved) => Ok(approved),
            None if self.frontend.stop.is_cancelled() => Err(NotRun::Stopped),
            None => Err(not_run("needs your approval, or an allow rule")),
        }
    }

    /// Offers the narrow way past what has blocked a check. A yes also confirms the check.
    pub async fn past_block(
        &self,
        rerun: Rerun,
        command: &str,
        row: Option<&CallId>,
    ) -> Option<ApprovedCheck> {
        let Verdict::Ask(pending) = self.judge(Effect::Rerun(rerun), command).await else {
            return None;
        };
        let approved = self.ask(pending, command, row).await?;
        self.confirm(command).await;
        Some(approved)
    }

    /// Answers for a check that waits for hosts. A plain yes holds for the session, and any yes confirms
    /// the check.
    pub async fn for_hosts(&self, question: HostQuestion, row: Option<&CallId>) {
        let (hosts, command) = (question.hosts.clone(), question.command.clone());
        if hosts
            .iter()
            .all(|host| self.approvals.checks_may_reach(host))
        {
            let _ = question.reply.send(HostAnswer::Allowed);
            return;
        }
        if !self.may_ask {
            return;
        }
        match ask_about_hosts(question, row, &self.setup.launch.project, self.frontend).await {
            Some(Answer::Yes) => self.approvals.let_checks_reach(hosts),
            Some(Answer::Always | Answer::Everywhere) => {}
            _ => return,
        }
        self.confirm(&command).await;
    }

    async fn confirm(&self, command: &str) {
        if !self.is_confirmed(command).await {
            let (project, command) = (self.setup.launch.project.clone(), command.to_owned());
            // If this is not stored, the user is only asked again.
            let _ = crate::blocking(move || {
                ProjectChoices::change(&project, |choices| choices.confirmed.push(command))
            })
            .await;
        }
    }

    async fn is_confirmed(&self, command: &str) -> bool {
        let (project, command) = (self.setup.launch.project.clone(), command.to_owned());
        self.source != Source::ProjectFiles
            || crate::blocking(move || ProjectChoices::of(&project).confirmed.contains(&command))
                .await
    }

    async fn judge(&self, effect: Effect, command: &str) -> Verdict {
        let (setup, autonomy) = (Arc::clone(self.setup), self.autonomy);
        // To give a command with `--check` is to allow it.
        let is_allowed = self.source == Source::Flag || self.approvals.has_allowed_check(command);
        let given = is_allowed.then(|| Grant::Exact(command.into()));
        crate::blocking(move || {
            let mut grants = Grants::of(&setup.launch.project).list();
            grants.extend(given);
            Policy {
                autonomy,
                only_plans: false,
                settings: setup.settings(),
                folders: setup.launch.folders(),
                grants: &grants,
                workspace: setup.workspace(),
                project: setup.workspace(),
                opened_files: &[],
                saved_output: None,
            }
            .judge(effect)
        })
        .await
    }

    /// A plain yes holds for the session, since one change may need five runs.
    async fn ask(
        &self,
        pending: Pending,
        command: &str,
        row: Option<&CallId>,
    ) -> Option<ApprovedCheck> {
        if !self.may_ask {
            return None;
        }
        let topic = Topic::Effect {
            effect: pending.effect().clone(),
            is_in_stage: false,
            errors: Arc::default(),
            always: pending.asking.offer_label(),
            following: Vec::new(),
        };
        let mut reasons = vec!["it is the project's check".into()];
        reasons.extend(pending.asking.reasons.clone());
        let approved = match self.frontend.ask(row, topic, reasons).await? {
            Answer::Yes => pending.approve(),
            Answer::Outside if pending.effect().has_narrow_way() => pending.approve_unconfined(),
            Answer::Always => {
                let offer = pending.asking.offer.clone();
                store_grants(offer, Grants::of(&self.setup.launch.project), self.frontend).await;
                // The session does not remember this, or it would still allow what has been revoked.
                return ApprovedCheck::of(pending.approve());
            }
            _ => return None,
        };
        let approved = ApprovedCheck::of(approved)?;
        self.approvals.remember_check(command, approved.clone());
        Some(approved)
    }
}
