//! Takes each call from proposal, through consent, to its outcome.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::call::{Ticket, Whole};
use super::consent::Batch;
use super::setup::Setup;
use super::{Agent, Event, Launch};
use crate::apply::{Applied, Progress, Stage};
use crate::config::Moment;
use crate::conversation::{CallId, KeptDraft, Message, Report, Status};
use crate::tools::{Context, Failure, Proposal, Tool, rework};

pub(super) const NOT_RUN: &str = "Not run: the user stopped the turn.";
const TASKS_AT_ONCE: usize = 4;
const READS_AT_ONCE: usize = 8;
/// Merges with a file that is saved again each time, before giving up.
const MOST_REBASES: usize = 50;

/// A proposal that is being worked out on another thread.
struct Attempt {
    tool: Arc<dyn Tool>,
    /// Kept by a reading call, which is made again once it has leave.
    arguments: Option<Value>,
    /// The path with a kept draft that this call writes to, and whether it continues the draft.
    drafted: Option<(String, bool)>,
    proposal: JoinHandle<Result<Proposal, Failure>>,
}

impl Attempt {
    fn begin(tool: Arc<dyn Tool>, arguments: Value, context: Context) -> Self {
        let path = arguments["path"]
            .as_str()
            .filter(|_| tool.draft().is_some())
            .and_then(|path| context.workspace.locate(path).ok());
        let drafted = path
            .filter(|path| context.knowledge.draft(&path.shown).is_some())
            .map(|path| (path.shown, arguments["continues"] == true));
        let (kept, worker) = (tool.only_reads().then(|| arguments.clone()), Arc::clone(&tool));
        Self {
            tool,
            arguments: kept,
            drafted,
            proposal: tokio::task::spawn_blocking(move || worker.propose(arguments, &context)),
        }
    }

    async fn proposal(&mut self, context: &Context) -> Result<Proposal, Box<Report>> {
        let joined =
            context.stop.run_until_cancelled(&mut self.proposal).await.filter(|_| !context.stop.is_cancelled());
        Ok(joined.ok_or_else(|| Report::interrupted(NOT_RUN))?.map_err(Report::failed)??)
    }

    /// Any other write drops the draft. A continuation that never got its verdict can be tried again.
    fn settle_draft(self, report: Report) -> Report {
        let dropped =
            self.drafted.filter(|(_, continues)| !continues || matches!(report.status, Status::Ok | Status::Rejected));
        Report { draft: dropped.map(|(path, _)| KeptDraft { path, text: None }), ..report }
    }
}

impl Agent {
    /// Reads that stand together run together, and so do tasks. Everything else runs alone, and results keep the calls' order.
    pub(super) async fn dispatch(&mut self, calls: Vec<Whole>, setup: &Setup, mut context: Context) {
        let reads = |call: &Whole| call.work.as_ref().is_ok_and(|(tool, _)| tool.only_reads());
        let writes = calls.iter().filter(|call| call.work.as_ref().is_ok_and(|(tool, _)| tool.draft().is_some()));
        let mut batch = Batch { changes: writes.map(|call| call.ticket.label()).collect(), all_approved: false };
        let mut calls = VecDeque::from(calls);
        while let Some(first) = calls.front() {
            // A hook may change or forbid what a call would read, so such a call is not begun early.
            let is_hooked = |call: &Whole| {
                setup.settings.hooks.iter().any(|hook| {
                    hook.fits(Moment::BeforeTool, call.ticket.name())
                        || hook.fits(Moment::AfterTool, call.ticket.name())
                })
            };
            let (reading, delegating) = (reads(first), first.ticket.name() == "delegate");
            let alike = |call: &&Whole| {
                !is_hooked(call)
                    && if delegating { call.ticket.name() == "delegate" && call.work.is_ok() } else { reads(call) }
            };
            let group = match calls
                .iter()
                .take(if delegating { TASKS_AT_ONCE } else { READS_AT_ONCE })
                .take_while(alike)
                .count()
            {
                0 | 1 => calls.drain(..1).collect(),
                together => calls.drain(..together).collect(),
            };
            for (ticket, report) in self.run_group(group, &mut batch, setup, &context).await {
                batch.changes.retain(|(call, _)| call != ticket.id());
                // The model wrote these calls before it saw any of their results, so only its own writes count.
                if !reading {
                    Arc::make_mut(&mut context.knowledge).learn(&report);
                }
                self.record(Message::ToolResult(Box::new(ticket.redeem(report))));
            }
        }
    }

    async fn run_group(
        &mut self,
        group: Vec<Whole>,
        batch: &mut Batch,
        setup: &Setup,
        context: &Context,
    ) -> Vec<(Ticket, Report)> {
        let group = match <[Whole; 1]>::try_from(group) {
            Ok([Whole { ticket, work: Ok(work) }]) => {
                let report = self.run_alone(&ticket, work, batch, setup, context).await;
                return vec![(ticket, report)];
            }
            Ok(failed) => failed.into(),
            Err(group) => group,
        };
        let begin = async |Whole { ticket, work }| {
            let mut attempt = match work {
                Ok((tool, arguments)) => Attempt::begin(tool, arguments, context.clone()),
                Err(report) => return (ticket, Err(report)),
            };
            let proposal = match attempt.proposal(context).await {
                Ok(Proposal::Task(task)) => Ok(self.delegate(&task, ticket.id(), &context.stop).await.into()),
                proposal => proposal,
            };
            (ticket, proposal.map(|proposal| (attempt, proposal)))
        };
        let mut reports = Vec::new();
        for (ticket, begun) in futures_util::future::join_all(group.into_iter().map(begin)).await {
            let settled = match begun {
                Ok((mut attempt, proposal)) => {
                    self.settle(&mut attempt, proposal, ticket.id(), batch, setup, context).await
                }
                Err(report) => Err(report),
            };
            reports.push((ticket, settled.unwrap_or_else(|report| *report)));
        }
        reports
    }

    async fn run_alone(
        &mut self,
        ticket: &Ticket,
        (tool, arguments): (Arc<dyn Tool>, Value),
        batch: &mut Batch,
        setup: &Setup,
        context: &Context,
    ) -> Report {
        let (name, wanted_after) =
            (ticket.name(), setup.settings.hooks.iter().any(|hook| hook.fits(Moment::AfterTool, ticket.name())));
        let before = self
            .run_hooks(Moment::BeforeTool, || json!({ "tool": name, "arguments": arguments }), name, setup, context)
            .await;
        if let Some(objection) = before.objection {
            return Report::rejected(format!("Not run: {objection}")).following(Some(before.report));
        }
        let kept = wanted_after.then(|| arguments.clone());
        let mut attempt = Attempt::begin(tool, arguments, context.clone());
        let settled = match attempt.proposal(context).await {
            Ok(proposal) => self.settle(&mut attempt, proposal, ticket.id(), batch, setup, context).await,
            Err(report) => Err(report),
        };
        let report = attempt.settle_draft(settled.unwrap_or_else(|report| *report));
        let after = match report.status {
            Status::Ok => {
                self.run_hooks(
                    Moment::AfterTool,
                    || json!({ "tool": name, "arguments": kept, "output": report.output }),
                    name,
                    setup,
                    context,
                )
                .await
            }
            _ => Default::default(),
        };
        if setup.settings.hooks.is_empty() { report } else { self.with_hooks(report, before.report, after, context) }
    }

    async fn settle(
        &mut self,
        attempt: &mut Attempt,
        mut proposal: Proposal,
        call: &CallId,
        batch: &mut Batch,
        setup: &Setup,
        context: &Context,
    ) -> Result<Report, Box<Report>> {
        let (Context { stop, limits, workspace, .. }, emit) = (context, Arc::clone(&self.emit));
        let progress = |progress| match progress {
            Progress::Output(lines) => emit(Event::Output(call.clone(), lines)),
            Progress::Warning(warning) => emit(Event::Warning(warning)),
        };
        let (mut earlier, mut rebases) = (None::<Report>, 0);
        loop {
            let effect = match proposal {
                Proposal::Answer(report) => return Ok(*report),
                Proposal::Question(choice) => return Ok(self.consult(choice, stop).await),
                Proposal::Task(task) => return Ok(self.delegate(&task, call, stop).await),
                Proposal::Effect(effect) => effect,
            };
            let approved = self
                .consent(effect, batch, setup, context)
                .await
                .map_err(|refusal| earlier.clone().map_or(refusal, Box::new))?;
            let (Launch { folders, .. }, asked) = (&self.launch, approved.was_asked());
            let stage = Stage {
                folders,
                workspace,
                settings: &setup.settings,
                hub: &self.hub,
                limits,
                stop,
                progress: &progress,
            };
            proposal = match self.applier.apply(approved, &stage).await {
                Applied::Done(report) => return Ok(report.following(earlier)),
                Applied::Then(next, report) => {
                    earlier = report;
                    Proposal::Effect(next)
                }
                Applied::Granted(place) => {
                    let granted = Context { granted: Some(place), ..context.clone() };
                    *attempt = Attempt::begin(
                        Arc::clone(&attempt.tool),
                        attempt.arguments.take().unwrap_or_default(),
                        granted,
                    );
                    attempt.proposal(context).await?
                }
                Applied::Overtaken(change) if rebases == MOST_REBASES => {
                    return Ok(Report::failed(format!(
                        "{} was not written: it keeps changing on disk",
                        change.location.shown
                    )));
                }
                Applied::Overtaken(change) => {
                    rebases += usize::from(!asked);
                    rework::rebase(&change, asked, context)?
                }
            };
        }
    }
}
