//! Takes each call from proposal, through consent, to its outcome.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use tokio::task::JoinHandle;

use super::call::Whole;
use super::setup::Setup;
use super::{Agent, Event, Launch};
use crate::apply::{Applied, Progress, Stage};
use crate::conversation::effect::Effect;
use crate::conversation::{CallId, Message, Report};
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
    pub(super) async fn dispatch(&mut self, calls: Vec<Whole>, setup: &Setup, mut context: Context) {
        let reads = |call: &Whole| call.work.as_ref().is_ok_and(|(tool, _)| tool.only_reads());
        let (mut calls, stop) = (VecDeque::from(calls), context.stop.clone());
        while let Some(reading) = calls.front().map(reads) {
            let together = calls.iter().take(READS_AT_ONCE).take_while(|call| reads(call)).count().max(1);
            let begin = |Whole { ticket, work }| match work {
                Ok(_) if stop.is_cancelled() => (ticket, Err(Report::interrupted(NOT_RUN))),
                work => (ticket, work.map(|(tool, arguments)| Attempt::begin(tool, arguments, context.clone()))),
            };
            let begun: Vec<_> = calls.drain(..together).map(begin).collect();
            for (ticket, attempt) in begun {
                let report = match attempt {
                    Ok(attempt) => {
                        self.settle(attempt, ticket.id(), setup, &context).await.unwrap_or_else(|report| report)
                    }
                    Err(report) => report,
                };
                // The model wrote these calls before it saw any of their results, so only its own writes count.
                if !reading {
                    Arc::make_mut(&mut context.knowledge).learn(&report);
                }
                self.record(Message::ToolResult(ticket.redeem(report)));
            }
        }
    }

    async fn settle(
        &mut self,
        mut attempt: Attempt,
        call: &CallId,
        setup: &Setup,
        context: &Context,
    ) -> Result<Report, Report> {
        let stop = &context.stop;
        loop {
            let joined = stop.run_until_cancelled(attempt.proposal).await.filter(|_| !stop.is_cancelled());
            let effect = match joined.ok_or_else(|| Report::interrupted(NOT_RUN))?.map_err(Report::failed)?? {
                Proposal::Answer(report) => return Ok(report),
                Proposal::Question(choice) => return Ok(self.consult(choice, stop).await),
                Proposal::Effect(effect) => effect,
            };
            let granted = match self.carry_out(effect, call, setup, context).await {
                ControlFlow::Break(report) => return Ok(report),
                ControlFlow::Continue(place) => Some(place),
            };
            attempt = Attempt::begin(
                attempt.tool,
                attempt.arguments.unwrap_or_default(),
                Context { granted, ..context.clone() },
            );
        }
    }

    /// Ends in the call's report, unless it only gained leave to read a place.
    async fn carry_out(
        &mut self,
        mut effect: Effect,
        call: &CallId,
        setup: &Setup,
        context: &Context,
    ) -> ControlFlow<Report, PathBuf> {
        let Context { stop, limits, .. } = context;
        let emit = Arc::clone(&self.emit);
        let progress = |progress| match progress {
            Progress::Output(lines) => emit(Event::Output(call.clone(), lines)),
            Progress::Warning(warning) => emit(Event::Warning(warning)),
        };
        let mut without_consent = None;
        loop {
            let approved = match self.consent(effect, setup, stop).await {
                Ok(approved) => approved,
                Err(refusal) => return ControlFlow::Break(without_consent.unwrap_or(refusal)),
            };
            let Launch { folders, project, .. } = &self.launch;
            match self
                .applier
                .apply(
                    approved,
                    &Stage { folders, project, settings: &setup.settings, limits, stop, progress: &progress },
                )
                .await
            {
                Applied::Done(report) => return ControlFlow::Break(report),
                Applied::Granted(place) => return ControlFlow::Continue(place),
                Applied::Then(next, report) => (effect, without_consent) = (next, report),
            }
        }
    }
}
