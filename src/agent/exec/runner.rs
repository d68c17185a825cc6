//! Runs the calls of one answer, and records their results in the calls' order.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::future::join_all;

use super::call::{CompletedCall, Invocation, Ticket};
use super::consent::Consent;
use super::effects::EffectLoop;
use super::hooks::{HookOutcome, HookVerdict, Hooks};
use super::long_output;
use super::tasks::{TaskRunner, change_channel};
use super::worker::Worker;
use crate::agent::env::{FinishedCall, Masker, Setup};
use crate::agent::state::{Budget, Transcript};
use crate::conversation::{CallId, Message, Report, Status};
use crate::stage::OpenStage;
use crate::text::{excerpt, shorten};
use crate::tools::{Context, Proposal, Task, ToolKind};

const MAX_READS_AT_ONCE: usize = 8;
const MAX_TASKS_AT_ONCE: usize = 4;

/// What one answer's calls are run with.
pub struct ToolRunner<'a> {
    transcript: &'a mut Transcript,
    worker: &'a Worker<'a>,
    setup: &'a Arc<Setup>,
    budget: &'a Budget,
    task_runner: &'a dyn TaskRunner,
    /// The model wrote all the calls before it saw any of their results, so this learns only of its
    /// own writes.
    context: Context,
    consent: Consent<'a>,
    /// The calls that have not begun.
    waiting: VecDeque<CompletedCall>,
    /// What the first change that was not made was about.
    failed_change: Option<String>,
    has_read: bool,
    was_interrupted: bool,
}

/// A call whose `before_tool` hooks have run.
struct StartedCall {
    ticket: Ticket,
    invocation: Result<Invocation, Box<Report>>,
    before: HookOutcome,
}

impl StartedCall {
    async fn propose(&self, context: &Context) -> Proposal {
        match &self.invocation {
            Ok(invocation) => invocation.propose(context).await,
            Err(report) => Proposal::Done(report.clone()),
        }
    }
}

impl<'a> ToolRunner<'a> {
    pub fn new(
        transcript: &'a mut Transcript,
        worker: &'a Worker<'a>,
        setup: &'a Arc<Setup>,
        budget: &'a Budget,
        context: Context,
        task_runner: &'a dyn TaskRunner,
    ) -> Self {
        let consent = Consent::new(worker, setup);
        Self {
            transcript,
            worker,
            setup,
            budget,
            task_runner,
            context,
            consent,
            waiting: VecDeque::new(),
            failed_change: None,
            has_read: false,
            was_interrupted: false,
        }
    }

    /// Reads that stand together run together, and so do tasks. Everything else runs alone.
    pub async fn run(mut self, calls: Vec<CompletedCall>) {
        self.waiting = calls.into();
        let change_order = self.worker.worktree.change_order();
        while let Some(kind) = self.waiting.front().map(|call| call.kind) {
            match kind {
                ToolKind::Read => self.run_group(kind, MAX_READS_AT_ONCE).await,
                ToolKind::Delegate => self.run_group(kind, MAX_TASKS_AT_ONCE).await,
                ToolKind::Change => {
                    let _alone = change_order.write().await;
                    self.run_group(kind, 1).await;
                }
                // Commands of sub-agents may run beside this, but no file tool may.
                ToolKind::Command | ToolKind::Other => {
                    let _beside_other_commands = change_order.read().await;
                    self.run_group(kind, 1).await;
                }
            }
        }
    }

    /// Runs the next calls that are of this kind, up to `at_once` of them.
    async fn run_group(&mut self, kind: ToolKind, at_once: usize) {
        // A stage that has ended fails the calls themselves.
        let _ = self.worker.worktree.in_stage(OpenStage::begin_calls).await;
        let mut started = Vec::new();
        while started.len() < at_once
            && let Some(call) = self.waiting.pop_front_if(|call| call.kind == kind)
        {
            started.push(self.start(call).await);
        }
        let mut proposals = join_all(started.iter().map(|call| call.propose(&self.context))).await;
        if kind == ToolKind::Delegate {
            self.run_tasks(&mut started, &mut proposals).await;
        }
        for (call, proposal) in started.into_iter().zip(proposals) {
            let report = self.finish(&call, proposal).await;
            if self.is_left_for_next_process(kind, &report) {
                continue;
            }
            self.was_interrupted |= report.status == Status::Interrupted;
            self.has_read |= kind == ToolKind::Read && report.for_model.seen.is_some();
            if kind != ToolKind::Read {
                Arc::make_mut(&mut self.context.read_state).learn(&report);
            }
            if kind == ToolKind::Change
                && matches!(report.status, Status::Failed | Status::Rejected)
            {
                self.failed_change
                    .get_or_insert_with(|| call.ticket.subject.clone());
            }
            let outcome = call.ticket.into_outcome(report);
            self.worker
                .record(Message::ToolResult(Box::new(outcome)), self.transcript)
                .await;
        }
    }

    /// A turn that is handed over gives no result to a call that has done nothing yet, such as one that
    /// waits for consent. The next process carries it out, unless it may rest on a call that was cut
    /// short, or would pass for a change of a file that the model has seen.
    fn is_left_for_next_process(&self, kind: ToolKind, report: &Report) -> bool {
        // A hook may have changed files before the call was stopped.
        let has_done_nothing = report.is_not_run && report.for_undo.is_empty();
        self.worker.frontend.handing_over.is_asked()
            && has_done_nothing
            && !self.was_interrupted
            && !(self.has_read && kind == ToolKind::Change)
    }

    async fn start(&self, call: CompletedCall) -> StartedCall {
        let CompletedCall {
            ticket,
            kind,
            mut invocation,
        } = call;
        if let (ToolKind::Command | ToolKind::Delegate, Ok(_), Some(path)) =
            (kind, &invocation, &self.failed_change)
        {
            let why = format!(
                "Not run: the change to {} before it was not made. Settle that, \
                 and call this again.",
                excerpt(path, 200)
            );
            invocation = Err(Report::rejected(why)
                .with_summary("not run: a change before it was not made")
                .into());
        }
        let before = match &invocation {
            Ok(invocation) => self.hooks().before_tool(&ticket.name, invocation).await,
            Err(_) => HookOutcome::default(),
        };
        match &before.verdict {
            HookVerdict::Pass => {}
            HookVerdict::Objection(why) => {
                invocation = Err(Report::rejected(format!("Not run: {why}")).into())
            }
            HookVerdict::Stopped => invocation = Err(Report::not_run().into()),
        }
        StartedCall {
            ticket,
            invocation,
            before,
        }
    }

    /// Has the tasks done side by side, and puts each sub-agent's answer in the place of its task.
    async fn run_tasks(&mut self, started: &mut [StartedCall], proposals: &mut [Proposal]) {
        let _at_work = self.worker.frontend.handing_over.calls.add_one();
        let (landed, changes) = change_channel();
        let mut tasks = Vec::new();
        for (call, proposal) in started.iter_mut().zip(proposals) {
            let Proposal::Task(task) = proposal else {
                continue;
            };
            // What its hooks changed came before all that the sub-agent will change.
            landed.send(std::mem::take(&mut call.before.changed));
            let work =
                self.task_runner
                    .run(call.ticket.call.clone(), Task::clone(task), landed.clone());
            tasks.push(async move { *proposal = work.await.into() });
        }
        drop(landed);
        tokio::join!(
            join_all(tasks),
            changes.record_all(self.transcript, &self.worker.frontend)
        );
    }

    async fn finish(&mut self, call: &StartedCall, proposal: Proposal) -> Report {
        let invocation = match &call.invocation {
            Ok(invocation) => invocation,
            Err(report) => return report.clone().with_undo(call.before.changed.clone()),
        };
        let effects = EffectLoop {
            call: &call.ticket.call,
            invocation,
            later_changes: self.later_changes(),
            context: self.context.clone(),
            worker: self.worker,
            setup: self.setup,
            budget: self.budget,
        };
        let mut report = effects.settle(proposal, &mut self.consent).await;
        if let Some(draft) = invocation.affected_draft(&self.context).await {
            report.for_model.draft = draft.after(report.status);
        }
        let room = self.context.limits.result_bytes();
        let hooks = self.hooks();
        let after = match report.status {
            Status::Ok => {
                hooks
                    .after_tool(
                        &call.ticket.name,
                        invocation,
                        &shorten(&report.for_model.output, room),
                    )
                    .await
            }
            _ => HookOutcome::default(),
        };
        let kind = invocation.tool.kind();
        let is_search = kind == ToolKind::Read && report.for_model.seen.is_none();
        if kind == ToolKind::Command || is_search {
            // The ticket has only the start of a long command.
            let command = invocation.arguments[invocation.tool.subject()].as_str();
            report = self
                .masked(report, command.unwrap_or_default().into())
                .await;
        }
        if kind == ToolKind::Command {
            long_output::shorten(&mut report, room, self.setup, self.worker.session_id).await;
        }
        hooks.add_to_report(report, &call.before, after).await
    }

    /// Output is masked before it is cut or saved. It may show a secret that the call has just written, or
    /// has read from a file that is not known yet.
    async fn masked(&self, mut report: Report, command: String) -> Report {
        let (setup, workspace) = (Arc::clone(self.setup), self.worker.worktree.workspace());
        crate::blocking(move || {
            let changes = report.for_undo.changes();
            let changed = changes.map(|(_, change)| workspace.real_path(&change.path));
            let call = FinishedCall {
                workspace: &workspace,
                command: &command,
                output: &report.for_model.output,
                changed: changed.collect(),
            };
            Masker::after(&call, &setup).mask(&mut report.for_model.output);
            report
        })
        .await
    }

    fn later_changes(&self) -> Vec<(CallId, Invocation)> {
        let changes = self
            .waiting
            .iter()
            .filter(|call| call.kind == ToolKind::Change);
        changes
            .filter_map(|call| {
                Some((
                    call.ticket.call.clone(),
                    call.invocation.as_ref().ok()?.clone(),
                ))
            })
            .collect()
    }

    fn hooks(&self) -> Hooks<'_> {
        Hooks::new(self.worker, self.setup, &self.context)
    }
}
