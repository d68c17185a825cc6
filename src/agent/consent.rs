//! Puts to the user what the policy does not settle.

use tokio_util::sync::CancellationToken;

use super::dispatch::NOT_RUN;
use super::setup::Setup;
use super::{Agent, Answer, Ending, Event, Pick, Question, Topic};
use crate::conversation::Report;
use crate::conversation::effect::{Choice, Effect};
use crate::policy::{Approved, Grant, Grants, Pending, Policy, Verdict};
use crate::text::cause;

impl Agent {
    /// `None` if the turn is stopped first.
    pub(super) async fn ask(&self, topic: Topic, reasons: Vec<String>, stop: &CancellationToken) -> Option<Answer> {
        let (reply, answer) = tokio::sync::oneshot::channel();
        (self.emit)(Event::Ask(Question { topic, reasons, reply }));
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
        effect: Effect,
        setup: &Setup,
        stop: &CancellationToken,
    ) -> Result<Approved, Report> {
        let pending = match self.judge(effect, setup) {
            Verdict::Allow(approved) => return Ok(approved),
            Verdict::Refuse(why) => return Err(Report::rejected(why)),
            Verdict::Ask(pending) => pending,
        };
        let topic =
            Topic::Effect { effect: pending.effect().clone(), always: pending.offer.as_ref().map(Grant::to_string) };
        match self.ask(topic, pending.reasons.clone(), stop).await {
            Some(Answer::Yes) => {
                self.visited.extend(pending.offer.clone().filter(|offer| matches!(offer, Grant::Site(_))))
            }
            Some(Answer::Always) => self.keep(pending.offer.clone()),
            Some(Answer::No) => {
                return Err(Report::rejected(
                    "The user rejected this, and nothing was done. Do not repeat it as it is.",
                ));
            }
            Some(Answer::Words(note)) => {
                return Err(Report::rejected(format!("The user rejected this, and says: {note}")));
            }
            Some(Answer::Nobody) => return Err(self.unanswered(&pending)),
            None => return Err(Report::interrupted(NOT_RUN)),
        }
        // The mode may have been tightened while the question was open.
        match self.judge(pending.effect().clone(), setup) {
            Verdict::Refuse(why) => Err(Report::rejected(why)),
            _ => Ok(pending.approve()),
        }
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

    pub(super) async fn consult(&self, choice: Choice, stop: &CancellationToken) -> Report {
        match self.ask(Topic::Choice(choice), Vec::new(), stop).await {
            Some(Answer::Words(words)) => Report::ok(format!("The user answers: {words}"), words),
            Some(_) => Report::rejected("There is no answer. Choose for yourself, and say what you chose."),
            None => Report::interrupted(NOT_RUN),
        }
    }
}
