//! Takes each call from proposal, through consent, to its outcome.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::Value;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::call::Whole;
use super::setup::Setup;
use super::{Agent, Answer, Topic};
use crate::apply::{self, Applied};
use crate::conversation::effect::Effect;
use crate::conversation::{Message, Report};
use crate::policy::{self, Approved, Verdict};
use crate::tools::{Context, Failure, Proposal, Tool};

pub(super) const NOT_RUN: &str = "Not run: the user stopped the turn.";
const READS_AT_ONCE: usize = 8;

/// A proposal that is being worked out on another thread.
struct Attempt {
    tool: Arc<dyn Tool>,
    /// Kept by a reading call, which is made again once it has leave.
    arguments: Option<Value>,
    proposal: JoinHandle<Result<Proposal, Failure>>,
}

impl Attempt {
    fn begin(tool: Arc<dyn Tool>, arguments: Value, context: Context) -> Self {
        let (kept, worker) = (tool.only_reads().then(|| arguments.clone()), Arc::clone(&tool));
        Self {
            tool,
            arguments: kept,
            proposal: tokio::task::spawn_blocking(move || worker.propose(arguments, &context)),
        }
    }
}

impl Agent {
    /// Reads that stand together run together. Everything else runs alone, and results keep the calls' order.
    pub(super) async fn dispatch(&mut self, calls: Vec<Whole>, setup: &Setup, stop: &CancellationToken) {
        let reads = |call: &Whole| call.work.as_ref().is_ok_and(|(tool, _)| tool.only_reads());
        let mut calls = VecDeque::from(calls);
        while !calls.is_empty() {
            let together = calls.iter().take(READS_AT_ONCE).take_while(|call| reads(call)).count().max(1);
            let begin = |Whole { ticket, work }| match work {
                Ok(_) if stop.is_cancelled() => (ticket, Err(Report::interrupted(NOT_RUN))),
                work => (ticket, work.map(|(tool, arguments)| Attempt::begin(tool, arguments, self.context(setup)))),
            };
            let begun: Vec<_> = calls.drain(..together).map(begin).collect();
            for (ticket, attempt) in begun {
                let report = match attempt {
                    Ok(attempt) => self.settle(attempt, setup, stop).await.unwrap_or_else(|report| report),
                    Err(report) => report,
                };
                self.record(Message::ToolResult(ticket.redeem(report)));
            }
        }
    }

    async fn settle(
        &mut self,
        mut attempt: Attempt,
        setup: &Setup,
        stop: &CancellationToken,
    ) -> Result<Report, Report> {
        loop {
            let joined =
                stop.run_until_cancelled(attempt.proposal).await.ok_or_else(|| Report::interrupted(NOT_RUN))?;
            let effect = match joined.map_err(Report::failed)?.map_err(Report::failed)? {
                Proposal::Answer(report) => return Ok(report),
                Proposal::Effect(effect) => effect,
            };
            match apply::apply(self.consent(effect, stop).await?, &self.launch.folders) {
                Applied::Done(report) => return Ok(report),
                Applied::Granted(place) => {
                    let context = Context { granted: Some(place), ..self.context(setup) };
                    attempt = Attempt::begin(attempt.tool, attempt.arguments.unwrap_or_default(), context);
                }
            }
        }
    }

    async fn consent(&self, effect: Effect, stop: &CancellationToken) -> Result<Approved, Report> {
        let pending = match policy::judge(effect, self.controls.mode()) {
            Verdict::Allow(approved) => return Ok(approved),
            Verdict::Refuse(why) => return Err(Report::rejected(why)),
            Verdict::Ask(pending) => pending,
        };
        match self.ask(Topic::Effect(pending.effect().clone()), pending.reasons.clone(), stop).await {
            Some(Answer::Yes) => Ok(pending.approve()),
            Some(Answer::No) => {
                Err(Report::rejected("The user rejected this, and nothing was done. Do not repeat it as it is."))
            }
            Some(Answer::Nobody) => {
                let why = match pending.reasons.is_empty() {
                    true => format!("in {} mode", self.controls.mode().name()),
                    false => format!("because {}", pending.reasons.join(", and ")),
                };
                Err(Report::rejected(format!("Not done: this needs approval {why}, and nobody is here to give it.")))
            }
            None => Err(Report::interrupted(NOT_RUN)),
        }
    }
}
