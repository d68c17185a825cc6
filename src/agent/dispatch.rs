//! Takes each call from proposal, through consent, to its outcome.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::call::{CompletedCall, Ticket};
use super::consent::Batch;
use super::hooks::Hooked;
use super::setup::Setup;
use super::{Agent, Event, Launch};
use crate::apply::{Applied, ApplyContext, ApplyEvent};
use crate::config::HookEvent;
use crate::conversation::{CallId, Draft, Message, Report, Status};
use crate::tools::{Context, Proposal, Tool, ToolError, rework};

pub(super) use crate::conversation::NOT_RUN;
/// Merges with a file that is saved again each time, before giving up.
const MAX_REBASES: usize = 50;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Read,
    Task,
    Change,
    Other,
}

impl Kind {
    fn of(call: &CompletedCall) -> Self {
        match &call.work {
            Ok((tool, _)) if tool.only_reads() => Self::Read,
            Ok((tool, _)) if tool.previewer().is_some() => Self::Change,
            Ok(_) if call.ticket.name() == "delegate" => Self::Task,
            _ => Self::Other,
        }
    }

    fn at_once(self) -> usize {
        match self {
            Self::Read => 8,
            Self::Task => 4,
            Self::Change | Self::Other => 1,
        }
    }
}

/// A proposal that is being worked out on another thread.
struct Attempt {
    tool: Arc<dyn Tool>,
    /// Kept by a reading call, which is made again once it has leave.
    arguments: Option<Value>,
    /// The path with a kept draft that this call writes to, and whether it continues the draft.
    drafted: Option<(String, bool)>,
    proposal: JoinHandle<Result<Proposal, ToolError>>,
}

impl Attempt {
    fn begin(tool: Arc<dyn Tool>, arguments: Value, context: Context) -> Self {
        let path = arguments["path"]
            .as_str()
            .filter(|_| tool.previewer().is_some())
            .and_then(|path| context.workspace.locate(path).ok());
        let drafted = path
            .filter(|path| context.read_state.draft(&path.shown).is_some())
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
        let mut report = report;
        report.for_model.draft = dropped.map(|(path, _)| Draft { path, text: None });
        report
    }
}

/// A call that has begun, and what has come of it so far.
struct Begun {
    attempt: Attempt,
    /// What its hooks said and did before it.
    before: Report,
    /// The arguments, if a hook will want them afterwards.
    arguments: Option<Value>,
    proposal: Result<Proposal, Box<Report>>,
}

impl Agent {
    /// Reads that stand together run together, and so do tasks. Everything else runs alone. Results keep the calls' order.
    pub(super) async fn dispatch(&mut self, calls: Vec<CompletedCall>, setup: &Setup, mut context: Context) {
        let changes = calls.iter().filter(|call| Kind::of(call) == Kind::Change).map(|call| call.ticket.label());
        let mut batch = Batch { changes: changes.collect(), all_approved: false };
        let (mut calls, changing) = (VecDeque::from(calls), Arc::clone(&self.team.changing));
        while let Some(kind) = calls.front().map(Kind::of) {
            let together = calls.iter().take(kind.at_once()).take_while(|call| Kind::of(call) == kind).count();
            let _turn = match kind {
                Kind::Change => (Some(changing.write().await), None),
                Kind::Other => (None, Some(changing.read().await)),
                Kind::Read | Kind::Task => (None, None),
            };
            for (ticket, begun) in self.begin_all(calls.drain(..together).collect(), setup, &context).await {
                let report = match begun {
                    Ok(begun) => self.complete(&ticket, begun, &mut batch, setup, &context).await,
                    Err(report) => *report,
                };
                batch.changes.retain(|(call, _)| call != ticket.id());
                // The model wrote these calls before it saw any of their results, so only its own writes count.
                if kind != Kind::Read {
                    Arc::make_mut(&mut context.read_state).learn(&report);
                }
                self.record(Message::ToolResult(Box::new(ticket.redeem(report))));
            }
        }
    }

    /// Gets each call's proposal. That of a task is its sub-agent's answer.
    async fn begin_all(
        &mut self,
        group: Vec<CompletedCall>,
        setup: &Setup,
        context: &Context,
    ) -> Vec<(Ticket, Result<Begun, Box<Report>>)> {
        let (mut calls, mut tasks, mut answers) = (Vec::new(), Vec::new(), Vec::new());
        for CompletedCall { ticket, work } in group {
            let begun = async { self.begin(ticket.name(), work?, setup, context).await }.await;
            calls.push((ticket, begun));
        }
        for (ticket, begun) in calls.iter_mut().filter_map(|(ticket, begun)| Some((ticket, begun.as_mut().ok()?))) {
            match begun.attempt.proposal(context).await {
                Ok(Proposal::Task(task)) => {
                    self.record_changes(&mut begun.before);
                    tasks.push((ticket.id().clone(), task));
                    answers.push(&mut begun.proposal);
                }
                proposal => begun.proposal = proposal,
            }
        }
        let reports = self.delegate(tasks, &context.stop).await;
        answers.into_iter().zip(reports).for_each(|(answer, report)| *answer = Ok(report.into()));
        calls
    }

    async fn begin(
        &mut self,
        name: &str,
        (tool, arguments): (Arc<dyn Tool>, Value),
        setup: &Setup,
        context: &Context,
    ) -> Result<Begun, Box<Report>> {
        let details = || json!({ "tool": name, "arguments": arguments });
        let Hooked { report: before, objection } =
            self.run_hooks(HookEvent::BeforeTool, details, name, setup, context).await;
        if let Some(objection) = objection {
            return Err(Report::rejected(format!("Not run: {objection}")).with_undo(before.for_undo).into());
        }
        let kept =
            setup.settings.hooks.iter().any(|hook| hook.fits(HookEvent::AfterTool, name)).then(|| arguments.clone());
        let attempt = Attempt::begin(tool, arguments, context.clone());
        Ok(Begun { attempt, before, arguments: kept, proposal: Err(Report::interrupted(NOT_RUN).into()) })
    }

    async fn complete(
        &mut self,
        ticket: &Ticket,
        begun: Begun,
        batch: &mut Batch,
        setup: &Setup,
        context: &Context,
    ) -> Report {
        let Begun { mut attempt, before, arguments, proposal } = begun;
        let settled = async { self.settle(&mut attempt, proposal?, ticket.id(), batch, setup, context).await }.await;
        let (name, report) = (ticket.name(), attempt.settle_draft(settled.unwrap_or_else(|report| *report)));
        let details = || json!({ "tool": name, "arguments": arguments, "output": report.for_model.output });
        let after = match report.status {
            Status::Ok => self.run_hooks(HookEvent::AfterTool, details, name, setup, context).await,
            _ => Hooked::default(),
        };
        if setup.settings.hooks.is_empty() { report } else { self.with_hooks(report, before, after, context) }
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
            ApplyEvent::Output(lines) => emit(Event::Output(call.clone(), lines)),
            ApplyEvent::Written(change) => emit(Event::Written(call.clone(), change)),
            ApplyEvent::Warning(warning) => emit(Event::Warning(warning)),
        };
        let (mut earlier, mut rebases) = (None::<Report>, 0);
        loop {
            let effect = match proposal {
                Proposal::Answer(report) => return Ok(*report),
                Proposal::Question(choice) => return Ok(self.consult(call, choice, stop).await),
                Proposal::Task(_) => return Ok(Report::failed("only `delegate` can hand over a task")),
                Proposal::Effect(effect) => effect,
            };
            let approved = self
                .consent(call, effect, batch, setup, context)
                .await
                .map_err(|refusal| earlier.clone().map_or(refusal, Box::new))?;
            let (Launch { folders, .. }, asked) = (&self.launch, approved.was_asked());
            let stage = ApplyContext {
                folders,
                workspace,
                settings: &setup.settings,
                hub: &self.hub,
                limits,
                stop,
                progress: &progress,
            };
            proposal = match self.applier.apply(approved, &stage).await {
                Applied::Done(mut report) => {
                    report.for_undo.prepend(earlier.unwrap_or_default().for_undo);
                    return Ok(report);
                }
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
                Applied::Overtaken(change) if rebases == MAX_REBASES => {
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
