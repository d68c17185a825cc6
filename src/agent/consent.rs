//! Puts to the user what the policy does not settle.

use tokio_util::sync::CancellationToken;

use super::dispatch::NOT_RUN;
use super::setup::Setup;
use super::{Agent, Answer, Ending, Event, Pick, Question, Topic};
use crate::conversation::effect::{Choice, Effect};
use crate::conversation::{CallId, Report};
use crate::policy::{Approved, Grant, Grants, Pending, Policy, Verdict};
use crate::text::cause;
use crate::tools::{Context, Proposal, rework};

/// The file changes of one answer.
pub struct Batch {
    /// Those that have no outcome yet, in order.
    pub changes: Vec<(CallId, String)>,
    pub all_approved: bool,
}

impl Agent {
    /// `None` if the turn is stopped first.
    pub(super) async fn ask(&self, topic: Topic, reasons: Vec<String>, stop: &CancellationToken) -> Option<Answer> {
        self.ask_about(None, topic, reasons, stop).await
    }

    async fn ask_about(
        &self,
        call: Option<&CallId>,
        topic: Topic,
        reasons: Vec<String>,
        stop: &CancellationToken,
    ) -> Option<Answer> {
        let _alone = stop.run_until_cancelled(self.team.asking.lock()).await?;
        let (reply, answer) = tokio::sync::oneshot::channel();
        (self.emit)(Event::Ask(Question { call: call.cloned(), topic, reasons, reply }));
        let answer = stop.run_until_cancelled(answer).await.filter(|_| !stop.is_cancelled())?;
        Some(answer.unwrap_or(Answer::Nobody))
    }

    pub(super) async fn pick(&self, pick: Pick, stop: &CancellationToken) -> Result<String, Ending> {
        match self.ask(Topic::Pick(pick), Vec::new(), stop).await {
            Some(Answer::Words(value)) => Ok(value),
            Some(Answer::Nobody) => Err(Ending::Unusable("there is nobody here to choose".into())),
            _ => Err(Ending::Interrupted),
        }
    }

    pub(super) fn grants(&self) -> Grants {
        Grants::new(&self.launch.folders, &self.launch.project)
    }

    fn judge(&self, effect: Effect, setup: &Setup) -> Verdict {
        let grants = [self.grants().list(), self.visited.clone()].concat();
        Policy { mode: self.controls.mode(), permissions: &setup.settings.permissions, grants: &grants }.judge(effect)
    }

    pub(super) async fn consent(
        &mut self,
        call: &CallId,
        effect: Effect,
        batch: &mut Batch,
        setup: &Setup,
        context: &Context,
    ) -> Result<Approved, Box<Report>> {
        let is_write = matches!(effect, Effect::Write(_));
        let pending = match self.judge(effect, setup) {
            Verdict::Allow(approved) => return Ok(approved),
            Verdict::Refuse(why) => return Err(Report::rejected(why).into()),
            Verdict::Ask(pending) => pending,
        };
        // "All" never covers a change that has a reason of its own to ask.
        let answer = if batch.all_approved && is_write && pending.reasons.is_empty() {
            Answer::Yes
        } else {
            let (effect, always) = (pending.effect().clone(), pending.offer.as_ref().map(Grant::to_string));
            let topic =
                Topic::Effect { effect, always, waiting: if is_write { batch.changes.clone() } else { Vec::new() } };
            let asked = self.ask_about(Some(call), topic, pending.reasons.clone(), &context.stop).await;
            asked.ok_or_else(|| Report::interrupted(NOT_RUN))?
        };
        // The mode may have been tightened while the question was open.
        if let Verdict::Refuse(why) = self.judge(pending.effect().clone(), setup) {
            return Err(Report::rejected(why).into());
        }
        match (answer, pending.effect()) {
            (Answer::Yes, _) => {
                self.visited.extend(pending.offer.clone().filter(|offer| matches!(offer, Grant::Site(_))))
            }
            (Answer::All, _) => batch.all_approved = true,
            (Answer::Always, _) => self.keep(pending.offer.clone()),
            (Answer::Amended(amendment), Effect::Write(change)) => match rework::amend(change, amendment, context)? {
                Proposal::Effect(Effect::Write(amended)) => return Ok(pending.approve_instead(amended)),
                _ => return Err(Report::rejected("The user took out all of the change, so nothing was done.").into()),
            },
            (Answer::No | Answer::Amended(_) | Answer::Act(..), _) => {
                return Err(Report::rejected(
                    "The user rejected this, and nothing was done. Do not repeat it as it is.",
                )
                .into());
            }
            (Answer::Words(note), _) => {
                return Err(Report::rejected(format!("The user rejected this, and says: {note}"))
                    .with_summary(format!("rejected: {note}"))
                    .into());
            }
            (Answer::Nobody, _) => return Err(self.unanswered(&pending).into()),
        }
        Ok(pending.approve())
    }

    fn keep(&self, grant: Option<Grant>) {
        if let Some(Err(error)) = grant.map(|grant| self.grants().add(grant)) {
            self.warn(format!("the rule was not stored, so this holds once only: {}", cause(&error)));
        }
    }

    fn unanswered(&self, pending: &Pending) -> Report {
        let why = match pending.reasons.is_empty() {
            true => format!("in {} mode", self.controls.mode().name()),
            false => format!("because {}", pending.reasons.join(", and ")),
        };
        Report::rejected(format!("Not done: this needs approval {why}, and nobody is here to give it."))
    }

    pub(super) async fn consult(&self, call: &CallId, choice: Choice, stop: &CancellationToken) -> Report {
        match self.ask_about(Some(call), Topic::Choice(choice), Vec::new(), stop).await {
            Some(Answer::Words(words)) => Report::ok(format!("The user answers: {words}"), words),
            Some(_) => Report::rejected("There is no answer. Choose for yourself, and say what you chose."),
            None => Report::interrupted(NOT_RUN),
        }
    }
}
