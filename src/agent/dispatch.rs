//! Takes each call from proposal, through consent, to its outcome.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::Value;
use tokio::task::JoinHandle;

use super::call::Whole;
use super::consent::Batch;
use super::setup::Setup;
use super::{Agent, Event, Launch};
use crate::apply::{Applied, Progress, Stage};
use crate::conversation::{CallId, KeptDraft, Message, Report, Status};
use crate::tools::{Context, Failure, Proposal, Tool, rework};

pub(super) const NOT_RUN: &str = "Not run: the user stopped the turn.";
const READS_AT_ONCE: usize = 8;
/// Merges with a file that is saved again each time, before giving up.
const MOST_REBASES: usize = 5;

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
    /// Reads that stand together run together. Everything else runs alone, and results keep the calls' order.
    pub(super) async fn dispatch(&mut self, calls: Vec<Whole>, setup: &Setup, mut context: Context) {
        let reads = |call: &Whole| call.work.as_ref().is_ok_and(|(tool, _)| tool.only_reads());
        let writes = calls.iter().filter(|call| call.work.as_ref().is_ok_and(|(tool, _)| tool.draft().is_some()));
        let mut batch = Batch { changes: writes.map(|call| call.ticket.label()).collect(), all_approved: false };
        let (mut calls, stop) = (VecDeque::from(calls), context.stop.clone());
        while let Some(reading) = calls.front().map(reads) {
            let together = calls.iter().take(READS_AT_ONCE).take_while(|call| reads(call)).count().max(1);
            let begin = |Whole { ticket, work }| match work {
                Ok(_) if stop.is_cancelled() => (ticket, Err(Report::interrupted(NOT_RUN).into())),
                work => (ticket, work.map(|(tool, arguments)| Attempt::begin(tool, arguments, context.clone()))),
            };
            let begun: Vec<_> = calls.drain(..together).map(begin).collect();
            for (ticket, attempt) in begun {
                let report = match attempt {
                    Ok(mut attempt) => {
                        let settled = self.settle(&mut attempt, ticket.id(), &mut batch, setup, &context).await;
                        attempt.settle_draft(settled.unwrap_or_else(|report| *report))
                    }
                    Err(report) => *report,
                };
                batch.changes.retain(|(call, _)| call != ticket.id());
                // The model wrote these calls before it saw any of their results, so only its own writes count.
                if !reading {
                    Arc::make_mut(&mut context.knowledge).learn(&report);
                }
                self.record(Message::ToolResult(Box::new(ticket.redeem(report))));
            }
        }
    }

    async fn settle(
        &mut self,
        attempt: &mut Attempt,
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
        let (mut proposal, mut earlier, mut rebases) = (attempt.proposal(context).await?, None::<Report>, 0);
        loop {
            let effect = match proposal {
                Proposal::Answer(report) => return Ok(*report),
                Proposal::Question(choice) => return Ok(self.consult(choice, stop).await),
                Proposal::Effect(effect) => effect,
            };
            let approved = self
                .consent(effect, batch, setup, context)
                .await
                .map_err(|refusal| earlier.clone().map_or(refusal, Box::new))?;
            let (Launch { folders, .. }, asked) = (&self.launch, approved.was_asked());
            let stage = Stage { folders, workspace, settings: &setup.settings, limits, stop, progress: &progress };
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
