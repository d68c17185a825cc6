//! Runs a turn: asks the model, runs its calls, and asks again until it has nothing left to do.

pub mod compaction;
mod diagnose;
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

use super::exec::{TaskRunner, ToolRunner};
use super::protocol::{Answer, Ending, Topic};
use super::state::{Scope, Transcript};
use crate::conversation::Message;
use crate::provider::{Provider, Stop};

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
        let provider = scope.env.provider()?;
        // A stop is left for the caller to find, which can then give the prompt back.
        let _ = scope.frontend.unless_stopped(provider.look_up()).await;
        if scope.budget.limits_cost() && provider.facts().price.is_none() {
            let name = provider.model().name();
            return Err(Ending::Unusable(format!(
                "--max-cost needs a price, and {name} has none; give it one under \
                 [models.\"{name}\"]"
            )));
        }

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
        let setup = scope.env.setup();
        self.requester.follow(&setup);
        scope.budget.take_request()?;
        compaction::compact_if_full(transcript, &self.provider(), scope).await?;
        situation::announce(transcript, scope).await;
        notes::add_job_endings(transcript, scope).await;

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

        match end {
            RequestEnd::TurnOver(ending) => return Err(ending),
            RequestEnd::BrokeOff(wait) => {
                scope
                    .frontend
                    .unless_stopped(tokio::time::sleep(wait))
                    .await?
            }
            RequestEnd::Answered(Stop::Refused(by)) => {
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
