//! Runs a turn: asks the model, runs its calls, and asks again until it has nothing left to do.

pub mod compaction;
mod diagnose;
mod healing;
mod loop_guard;
pub mod notes;
mod request;
mod response;
mod retry;
pub mod situation;
mod streaming_call;

use std::sync::Arc;

use loop_guard::LoopGuard;
use request::{RequestEnd, Requester};

use super::exec::{TaskRunner, ToolRunner, checks};
use super::protocol::{Answer, CutOff, Ending, Event, Topic};
use super::state::{Scope, Transcript};
use crate::conversation::Message;
use crate::provider::{Provider, Stop};
use crate::text::size;

/// What lasts from one step of a turn to the next. The transcript is given to each step.
pub struct Turn<'a> {
    scope: &'a Scope<'a>,
    task_runner: &'a dyn TaskRunner,
    requester: Requester,
    loop_guard: LoopGuard,
    /// The model is told only once that it wrote a call as text.
    has_nudged: bool,
}

/// What follows a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    AskAgain,
    Done,
}

impl<'a> Turn<'a> {
    /// Checks that the model can be used. The prompt is the caller's to
    /// record next.
    pub async fn begin(
        scope: &'a Scope<'a>,
        task_runner: &'a dyn TaskRunner,
    ) -> Result<Self, Ending> {
        let provider = scope
            .setup()
            .provider
            .clone()
            .ok_or_else(|| scope.env.no_model())?;
        get_to_know(&provider, scope).await?;
        let requester = Requester::new(provider);
        Ok(Self {
            scope,
            task_runner,
            requester,
            loop_guard: LoopGuard::default(),
            has_nudged: false,
        })
    }

    /// The model that the next request goes to.
    pub fn provider(&self) -> Arc<Provider> {
        self.requester.provider()
    }

    /// Gets one answer, and runs its calls.
    pub async fn step(&mut self, transcript: &mut Transcript) -> Result<Next, Ending> {
        let scope = self.scope;
        let setup = scope.setup();
        self.requester.follow(&setup);
        // The user may have switched the model or the effort since the last step.
        if let Some(provider) = &setup.provider {
            get_to_know(provider, scope).await?;
        }
        check_stage_quota(scope).await?;
        scope.budget.take_request()?;
        compaction::compact_if_full(transcript, &self.provider(), scope).await?;
        situation::announce(transcript, scope).await;
        notes::add_job_endings(transcript, scope).await;
        checks::add_late_errors(transcript, scope).await;

        let (response, end) = self.requester.request(transcript, &setup, scope).await;
        let (reply, calls) = response.finish(end.cut()).await;
        match end {
            RequestEnd::Answered(_) => scope.budget.pay_for_whole_answer(reply.usage),
            _ => scope.budget.pay(reply.usage),
        }
        diagnose::warn_if_prompt_was_cut(&reply, transcript, &setup, &self.provider(), scope);

        // This index is taken after the last chance of a compaction, which would shift it.
        let start = transcript.recent().len();
        let text = reply.text();
        let has_calls = !calls.is_empty();
        if !reply.parts.is_empty() || reply.usage.input_tokens > 0 {
            transcript.record(Message::Assistant(reply), scope).await;
        }
        let context = transcript.tool_context(&setup, &self.provider(), scope);
        ToolRunner::new(transcript, scope, &setup, context, self.task_runner)
            .run(calls)
            .await;
        notes::add_nested_instructions(transcript, start, scope).await;
        transcript.show_status(scope.env, &scope.frontend);
        if scope.runner.stage().is_some() {
            scope
                .session
                .stage
                .show_status(scope.env, &scope.frontend)
                .await;
        }

        match end {
            RequestEnd::TurnOver(ending) => return Err(ending),
            RequestEnd::BrokeOff(wait) => {
                scope
                    .frontend
                    .unless_stopped(tokio::time::sleep(wait))
                    .await?
            }
            RequestEnd::Answered(Stop::Refused(by)) => {
                scope.frontend.emit(Event::CutOff(CutOff::Refused));
                return Err(Ending::Failed(format!(
                    "the answer was stopped by {by}; reword the request"
                )));
            }
            RequestEnd::Answered(stop) if !has_calls => {
                return Ok(self.after_last_answer(&stop, &text, transcript).await);
            }
            RequestEnd::Answered(_) if scope.frontend.stop.is_cancelled() => {
                return Err(Ending::Interrupted);
            }
            RequestEnd::Answered(_) => {}
        }
        match self
            .loop_guard
            .check(&transcript.recent()[start..], &setup.settings().limits)
        {
            Some(reason) => self.ask_to_go_on(reason).await,
            None => Ok(Next::AskAgain),
        }
    }

    /// Warns of an answer that ends the turn in a way that the model hardly meant.
    async fn after_last_answer(
        &mut self,
        stop: &Stop,
        text: &str,
        transcript: &mut Transcript,
    ) -> Next {
        let frontend = &self.scope.frontend;
        if *stop == Stop::OutputLimit {
            frontend.emit(Event::CutOff(CutOff::OutputLimit));
            frontend
                .warn("the answer was cut off at the model's output limit; ask it to go on".into());
        } else if text.trim().is_empty() {
            frontend.warn("the model answered with nothing; ask again, or in other words".into());
        } else if !self.has_nudged && diagnose::has_call_as_text(text) {
            self.has_nudged = true;
            frontend.warn(diagnose::CALL_AS_TEXT_WARNING.into());
            transcript
                .record(
                    Message::Note(diagnose::CALL_AS_TEXT_NOTE.into()),
                    self.scope,
                )
                .await;
            return Next::AskAgain;
        }
        Next::Done
    }

    async fn ask_to_go_on(&self, reason: String) -> Result<Next, Ending> {
        match self
            .scope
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
async fn get_to_know(provider: &Provider, scope: &Scope<'_>) -> Result<(), Ending> {
    // A stop is left for the caller to find, which can then give the prompt back.
    let _ = scope.frontend.unless_stopped(provider.look_up()).await;
    if scope.budget.limits_cost() && provider.facts().price.is_none() {
        let name = provider.model().name();
        return Err(Ending::Unusable(format!(
            "--max-cost needs a price, and {name} has none; give it one under \
             [models.\"{name}\"]"
        )));
    }
    if let Some(notice) = provider.explain_effort()
        && scope.session.is_first_warning_of(&notice)
    {
        scope.frontend.notify(notice);
    }
    Ok(())
}

/// Ends the turn if its stage has outgrown the quota. All that is staged stays.
async fn check_stage_quota(scope: &Scope<'_>) -> Result<(), Ending> {
    let Some(stage) = scope.runner.stage().cloned() else {
        return Ok(());
    };
    let quota = scope.setup().settings().limits.stage_bytes;
    let growth = scope.frontend.blocking(move || stage.growth()).await?;
    if growth <= quota {
        return Ok(());
    }
    Err(Ending::Failed(format!(
        "the stage holds {}, over its quota of {}; apply or discard it, free room with a `!` \
         command, or raise limits.stage_bytes",
        size(growth),
        size(quota)
    )))
}
