//! The turn: ask the model, run its calls, and ask again until it has nothing left to do.

use std::sync::Arc;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::call::Cut;
use super::guard::Guard;
use super::hooks::Hooked;
use super::request::End;
use super::retry::Retries;
use super::setup::Setup;
use super::{Agent, Answer, Ending, Topic, diagnose};
use crate::config::{Api, HookEvent, Mode};
use crate::conversation::{Message, Prompt, Reply, Usage};
use crate::provider::{Provider, Stop};
use crate::tools::Context;

const PLAN_BEGINS: &str = "[Plan mode is on: edits are refused. Look into it, then propose a plan.]";
const PLAN_ENDS: &str = "[Plan mode is off: you may edit files.]";

/// What lasts for one turn.
pub struct Turn<'a> {
    pub stop: &'a CancellationToken,
    usage: &'a mut Usage,
    chosen: Arc<Provider>,
    /// It has taken over.
    pub fallback: Option<Arc<Provider>>,
    pub retries: Retries,
    guard: Guard,
    nudged: bool,
    sent_back: u32,
}

impl<'a> Turn<'a> {
    pub fn new(chosen: Arc<Provider>, stop: &'a CancellationToken, usage: &'a mut Usage) -> Self {
        Self {
            stop,
            usage,
            chosen,
            fallback: None,
            retries: Retries::default(),
            guard: Guard::default(),
            nudged: false,
            sent_back: 0,
        }
    }

    pub fn provider(&self) -> Arc<Provider> {
        Arc::clone(self.fallback.as_ref().unwrap_or(&self.chosen))
    }

    pub fn count(&mut self, usage: Usage) {
        *self.usage += usage;
    }
}

impl Agent {
    pub(super) async fn turn(
        &mut self,
        prompt: Prompt,
        typed: bool,
        stop: &CancellationToken,
        usage: &mut Usage,
    ) -> Result<(), Ending> {
        if !self.is_delegate {
            self.team = Default::default();
            self.reload();
            self.wait_for_servers(stop).await;
            self.reload_if_asked();
        }
        let mut turn = Turn::new(self.provider(stop).await?, stop, usage);
        stop.run_until_cancelled(turn.chosen.look_up()).await;
        if self.launch.max_cost.is_some() && turn.chosen.facts().price.is_none() {
            let name = turn.chosen.model().name();
            return Err(Ending::Unusable(format!(
                "--max-cost needs a price, and {name} has none; give it one under [models.\"{name}\"]"
            )));
        }
        self.applier.begin_turn(self.blobs());
        self.announce_mode();
        self.take_prompt(prompt, typed, &turn).await?;
        #[cfg(debug_assertions)]
        assert!(std::env::var_os("REDRAFT_TEST_PANIC").is_none(), "a test asked for this");
        while self.step(&mut turn).await? || self.is_sent_back(&mut turn).await {
            if self.is_delegate {
                continue;
            }
            self.reload_if_asked();
            turn.chosen = self.setup.provider.clone().unwrap_or(turn.chosen);
            while let Some(prompt) = self.controls.next_steering() {
                self.take_prompt(Prompt { steers: true, ..prompt }, true, &turn).await?;
            }
            self.announce_mode();
        }
        Ok(())
    }

    async fn take_prompt(&mut self, prompt: Prompt, typed: bool, turn: &Turn<'_>) -> Result<(), Ending> {
        let (setup, start) = (Arc::clone(&self.setup), self.session.recent().len());
        let context = self.context(&setup, turn);
        if typed {
            self.remember_prompt(&prompt.text);
        }
        let mut prompt =
            turn.stop.run_until_cancelled(self.expand_command(prompt)).await.ok_or(Ending::Interrupted)??;
        if typed {
            turn.stop.run_until_cancelled(self.attach_resources(&mut prompt)).await;
            prompt = self.attach(prompt, &context);
        }
        let hooked = match self.is_delegate {
            true => Default::default(),
            false => self.run_hooks(HookEvent::Prompt, || json!({ "prompt": prompt.text }), "", &setup, &context).await,
        };
        if let Some(objection) = hooked.objection {
            (self.emit)(super::Event::Compose(prompt.text));
            return Err(Ending::Failed(format!("the prompt was not sent: {objection}")));
        }
        self.record(Message::User(prompt));
        self.record_hooks(hooked.report, &context);
        self.add_nested_instructions(start);
        Ok(())
    }

    /// Whether a hook has objected to the end of the turn, so that the model goes on.
    async fn is_sent_back(&mut self, turn: &mut Turn<'_>) -> bool {
        const MAX_TIMES: u32 = 3;
        if self.is_delegate {
            return false;
        }
        let (setup, times) = (Arc::clone(&self.setup), turn.sent_back);
        let context = self.context(&setup, turn);
        let Hooked { mut report, objection } =
            self.run_hooks(HookEvent::TurnEnd, || json!({ "objections": times }), "", &setup, &context).await;
        report.for_model.output.extend(objection.iter().map(|objection| format!("\n[{objection}]")));
        self.record_hooks(report, &context);
        turn.sent_back += 1;
        if let Some(objection) = objection.as_ref().filter(|_| times == MAX_TIMES) {
            self.warn(format!("the turn ends, though {objection}"));
        }
        objection.is_some() && times < MAX_TIMES
    }

    /// One answer and its calls. Whether the model has to be asked again.
    async fn step(&mut self, turn: &mut Turn<'_>) -> Result<bool, Ending> {
        self.team.budget.take_request(&self.launch)?;
        self.compact_if_full(turn).await?;
        let setup = Arc::clone(&self.setup);
        let (response, end) = self.request(&setup, turn).await;
        let (reply, calls) = response.finish(match &end {
            End::Proper(Stop::Finished) => None,
            End::Proper(Stop::OutputLimit) => Some(Cut::OutputLimit),
            End::OfTurn(Ending::Interrupted) => Some(Cut::Stopped),
            _ => Some(Cut::Lost),
        });
        self.team.budget.pay(reply.usage, matches!(end, End::Proper(_)));
        turn.count(reply.usage);
        self.check_for_cut_prompt(&reply, &turn.provider());
        // Taken after the last chance of a compaction, which would shift it.
        let (start, text, last) = (self.session.recent().len(), reply.text(), calls.is_empty());
        if !reply.parts.is_empty() || reply.usage.input_tokens > 0 {
            self.record(Message::Assistant(reply));
        }
        self.dispatch(calls, &setup, self.context(&setup, turn)).await;
        self.session.recent()[start..]
            .iter()
            .filter(|message| message.outcome().is_some())
            .for_each(|result| turn.count(result.usage()));
        self.add_nested_instructions(start);
        self.show_status();

        match end {
            End::OfTurn(ending) => return Err(ending),
            End::Broken(wait) => {
                turn.stop.run_until_cancelled(tokio::time::sleep(wait)).await.ok_or(Ending::Interrupted)?
            }
            End::Proper(Stop::Refused(by)) => {
                return Err(Ending::Failed(format!("the answer was stopped by {by}; reword the request")));
            }
            End::Proper(stop) if last => return Ok(self.after_last_answer(&stop, &text, turn)),
            _ if turn.stop.is_cancelled() => return Err(Ending::Interrupted),
            _ => {}
        }
        let Some(reason) = turn.guard.check(&self.session.recent()[start..], &setup.settings.limits) else {
            return Ok(true);
        };
        match self.ask(Topic::GoOn, vec![reason.clone()], turn.stop).await {
            Some(Answer::Yes) => Ok(true),
            Some(Answer::Nobody) => Err(Ending::Failed(format!("stopped because {reason}; go on with --continue"))),
            _ => Err(Ending::Interrupted),
        }
    }

    /// Whether to ask again all the same.
    fn after_last_answer(&mut self, stop: &Stop, text: &str, turn: &mut Turn<'_>) -> bool {
        if *stop == Stop::OutputLimit {
            self.warn("the answer was cut off at the model's output limit; ask it to go on".into());
        } else if text.trim().is_empty() {
            self.warn("the model answered with nothing; ask again, or in other words".into());
        } else if diagnose::has_call_as_text(text) && !std::mem::replace(&mut turn.nudged, true) {
            self.warn("the model wrote a tool call as text, so nothing ran. If it does so again, check the server's tool support (--jinja, for llama-server)".into());
            self.record(Message::Note(diagnose::NUDGE.into()));
            return true;
        }
        false
    }

    fn check_for_cut_prompt(&mut self, reply: &Reply, provider: &Provider) {
        let (estimated, counted) = (self.tokens_estimated(provider), reply.usage.input_tokens);
        // Ollama is told to refuse instead, and leaves cached tokens out of its count. Images cannot be estimated.
        let comparable = provider.model().api != Api::Ollama && !self.window().has_images();
        if comparable && diagnose::prompt_was_cut(estimated, counted) && !std::mem::replace(&mut self.told_of_cut, true)
        {
            self.warn(format!(
                "the server counted {counted} of about {estimated} tokens, so it seems to cut the prompt. Raise its context size, or set context_window to match"
            ));
        }
    }

    /// As a message and not in the system prompt, which must not change.
    pub(super) fn announce_mode(&mut self) {
        let told = self.window().steps.iter().rev().find_map(|step| match step {
            crate::conversation::Step::Note(note @ (PLAN_BEGINS | PLAN_ENDS)) => Some(*note == PLAN_BEGINS),
            _ => None,
        });
        let planning = self.controls.mode() == Mode::Plan;
        if told.unwrap_or(false) != planning {
            self.record(Message::Note(if planning { PLAN_BEGINS } else { PLAN_ENDS }.into()));
        }
    }

    pub(super) fn context(&self, setup: &Setup, turn: &Turn<'_>) -> Context {
        let (workspace, read_state) = (Arc::clone(&setup.workspace), Arc::clone(self.session.read_state()));
        let limits = setup.settings.limits.within(turn.provider().facts().context_window);
        Context {
            workspace,
            read_state,
            blobs: self.launch.folders.blobs(&self.launch.project),
            limits,
            granted: None,
            stop: turn.stop.clone(),
        }
    }
}
