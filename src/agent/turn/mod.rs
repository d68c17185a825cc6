//! Runs a turn: asks the model, runs its calls, and asks again until it has nothing left to do.

mod call_as_text;
pub mod compaction;
mod diagnose;
mod healing;
mod loop_guard;
pub mod notes;
mod request;
mod response;
mod retry;
pub mod side_request;
pub mod situation;
mod stage_quota;
mod streaming_call;
mod trial;

use std::sync::Arc;

use call_as_text::Finding;
use loop_guard::LoopGuard;
use request::{RequestEnd, Requester};
use stage_quota::StageQuota;
use streaming_call::StreamingCall;

use super::env::{CurrentSetup, Setup};
use super::exec::{CompletedCall, TaskRunner, ToolRunner, Worker, diagnostics};
use super::protocol::{Answer, CutOff, Ending, Event, Frontend, Topic};
use super::state::{Budget, Transcript};
use crate::conversation::{Message, open_calls};
use crate::provider::{Provider, Stop};

/// What lasts from one step of a turn to the next. The transcript is given to each step.
pub struct Turn<'a> {
    setup: CurrentSetup,
    worker: &'a Worker<'a>,
    budget: &'a Budget,
    task_runner: &'a dyn TaskRunner,
    requester: Requester<'a>,
    loop_guard: LoopGuard,
    stage_quota: StageQuota,
    /// The model has been told that it wrote a call as text, and has made no real one since.
    has_nudged: bool,
}

/// What follows a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    AskAgain,
    Done,
}

impl<'a> Turn<'a> {
    /// Checks that the model can be used. The caller records the prompt next.
    pub async fn begin(
        setup: CurrentSetup,
        worker: &'a Worker<'a>,
        budget: &'a Budget,
        task_runner: &'a dyn TaskRunner,
    ) -> Result<Self, Ending> {
        let provider = setup.get().require_provider()?;
        get_to_know(&provider, budget, &worker.frontend).await?;
        Ok(Self {
            setup,
            worker,
            budget,
            task_runner,
            requester: Requester::new(provider, worker, budget),
            loop_guard: LoopGuard::default(),
            stage_quota: StageQuota::default(),
            has_nudged: false,
        })
    }

    /// The model that the next request goes to.
    pub fn provider(&self) -> Arc<Provider> {
        self.requester.provider()
    }

    /// Gets one answer, and runs its calls.
    pub async fn step(&mut self, transcript: &mut Transcript) -> Result<Next, Ending> {
        let Worker {
            worktree, frontend, ..
        } = self.worker;
        let setup = self.setup.get();
        self.get_ready(transcript, &setup).await?;
        let (response, end) = self.requester.request(transcript, &setup).await;
        let (reply, calls) = response.finish(end.cut()).await;
        match end {
            RequestEnd::Answered(_) => self.budget.pay_for_whole_answer(reply.usage),
            _ => self.budget.pay(reply.usage),
        }
        diagnose::warn_if_prompt_was_cut(&reply, transcript, &setup, &self.provider(), frontend);

        // This index is taken after the last chance of a compaction, which would shift it.
        let start = transcript.recent().len();
        let text = reply.text();
        let has_calls = !calls.is_empty();
        if !reply.parts.is_empty() || reply.usage.input_tokens > 0 {
            transcript.record(Message::Assistant(reply), frontend).await;
        }
        self.run_calls(calls, transcript, &setup).await;
        if frontend.handing_over.is_asked() {
            // No message may come between a call that is left and its result.
            return Err(Ending::Interrupted);
        }
        notes::add_nested_instructions(transcript, start, setup.secrets(), worktree, frontend)
            .await;
        transcript.show_status(frontend);

        match end {
            RequestEnd::TurnOver(ending) => return Err(ending),
            RequestEnd::BrokeOff(wait) => frontend.unless_stopped(tokio::time::sleep(wait)).await?,
            RequestEnd::Answered(Stop::Refused(by)) => {
                frontend.emit(Event::CutOff(CutOff::Refused));
                return Err(Ending::Failed(format!(
                    "the answer was stopped by {by}; reword the request"
                )));
            }
            RequestEnd::Answered(stop) if !has_calls => {
                return self.after_last_answer(&stop, &text, transcript).await;
            }
            RequestEnd::Answered(_) if frontend.stop.is_cancelled() => {
                return Err(Ending::Interrupted);
            }
            RequestEnd::Answered(_) => self.has_nudged = false,
        }
        match self
            .loop_guard
            .check(&transcript.recent()[start..], &setup.settings().limits)
        {
            Some(reason) => self.ask_to_go_on(reason).await,
            None => Ok(Next::AskAgain),
        }
    }

    /// Runs the calls that the process before this one has left.
    pub async fn run_open_calls(&self, transcript: &mut Transcript) {
        let setup = self.setup.get();
        let context = self
            .worker
            .tool_context(transcript, &setup, &self.provider());
        let mut calls = Vec::new();
        for call in open_calls(transcript.recent()) {
            self.worker
                .frontend
                .emit(Event::CallGoesOn(call.id.clone()));
            calls.push(StreamingCall::completed(
                call,
                &setup.config.tools,
                &context,
            ));
        }
        self.run_calls(calls, transcript, &setup).await;
    }

    async fn run_calls(
        &self,
        calls: Vec<CompletedCall>,
        transcript: &mut Transcript,
        setup: &Arc<Setup>,
    ) {
        let Self {
            worker,
            budget,
            task_runner,
            ..
        } = *self;
        let context = worker.tool_context(transcript, setup, &self.provider());
        let runner = ToolRunner::new(transcript, worker, setup, budget, context, task_runner);
        runner.run(calls).await;
    }

    /// Checks the limits, and tells the model what has happened since its last answer.
    async fn get_ready(
        &mut self,
        transcript: &mut Transcript,
        setup: &Arc<Setup>,
    ) -> Result<(), Ending> {
        let Self { worker, budget, .. } = *self;
        let Worker {
            worktree, frontend, ..
        } = worker;
        self.requester.follow(setup);
        // The user may have switched the model or the effort since the last step.
        if let Some(provider) = &setup.provider {
            get_to_know(provider, budget, frontend).await?;
        }
        let quota = setup.settings().limits.stage_bytes;
        if let Some(note) = self.stage_quota.check(worktree, quota, frontend).await? {
            transcript.record(Message::Note(note), frontend).await;
        }
        budget.take_request()?;
        situation::announce(transcript, setup, worker).await;
        notes::add_job_endings(transcript, worktree, frontend).await;
        diagnostics::add_late_errors(transcript, worktree, frontend).await;
        Ok(())
    }

    /// Warns of an answer that ends the turn in a way that the model hardly meant.
    async fn after_last_answer(
        &mut self,
        stop: &Stop,
        text: &str,
        transcript: &mut Transcript,
    ) -> Result<Next, Ending> {
        let frontend = &self.worker.frontend;
        if *stop == Stop::OutputLimit {
            frontend.emit(Event::CutOff(CutOff::OutputLimit));
            frontend
                .warn("the answer was cut off at the model's output limit; ask it to go on".into());
            return Ok(Next::Done);
        }
        if text.trim().is_empty() {
            frontend.warn("the model answered with nothing; ask again, or in other words".into());
        }
        let setup = self.setup.get();
        match call_as_text::find(text, |name| setup.config.tools.find(name).is_ok()) {
            Some(_) if !self.has_nudged => {
                self.has_nudged = true;
                frontend.warn(call_as_text::WARNING.into());
                transcript
                    .record(Message::Note(call_as_text::NOTE.into()), frontend)
                    .await;
                Ok(Next::AskAgain)
            }
            Some(Finding::Certain) => Err(Ending::failed(call_as_text::FAILURE)),
            Some(Finding::Likely) | None => Ok(Next::Done),
        }
    }

    async fn ask_to_go_on(&self, reason: String) -> Result<Next, Ending> {
        match self
            .worker
            .frontend
            .ask(None, Topic::GoOn, vec![reason.clone()])
            .await
        {
            Some(Answer::Yes) => Ok(Next::AskAgain),
            Some(Answer::Nobody) => Err(Ending::Failed(format!(
                "stopped because {reason}; go on with --continue"
            ))),
            _ => Err(Ending::Interrupted),
        }
    }
}

/// Learns a model's limits if that is still to do, and checks that it can be used.
async fn get_to_know(
    provider: &Provider,
    budget: &Budget,
    frontend: &Frontend,
) -> Result<(), Ending> {
    // A stop is left for the caller to find, which can then give the prompt back.
    let _ = frontend.unless_stopped(provider.look_up()).await;
    if budget.limits_cost() && provider.facts().price.is_none() {
        let name = provider.model().name();
        return Err(Ending::Unusable(format!(
            "--max-cost needs a price, and {name} has none; give it one under \
             [models.\"{name}\"]"
        )));
    }
    if let Some(notice) = provider.explain_effort()
        && frontend.is_first_warning_of(&notice)
    {
        frontend.notify(notice);
    }
    Ok(())
}
