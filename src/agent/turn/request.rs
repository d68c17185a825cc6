//! Asks until an answer has ended properly, or there is no point in asking again.

use std::sync::Arc;
use std::time::Duration;

use super::compaction::Compactor;
use super::get_to_know;
use super::healing;
use super::response::{ReceiveError, Response};
use super::retry::{Retries, Retry, cannot_fit};
use super::streaming_call::Cut;
use super::trial::Trial;
use crate::agent::env::Setup;
use crate::agent::exec::Worker;
use crate::agent::protocol::Ending;
use crate::agent::state::{Budget, Transcript};
use crate::config::ModelFacts;
use crate::provider::{Provider, ProviderError, Remedy, Request, Stop};

/// Each compaction for one request halves the room that the one before aimed for.
const MAX_COMPACTIONS: u32 = 4;

/// How the last attempt of a request ended.
pub enum RequestEnd {
    Answered(Stop),
    /// The connection was lost far into a write. What came is kept, and the model is asked to go on
    /// after this wait.
    BrokeOff(Duration),
    TurnOver(Ending),
}

impl RequestEnd {
    /// Why the answer's calls may be incomplete.
    pub fn cut(&self) -> Option<Cut> {
        match self {
            Self::Answered(Stop::Finished) => None,
            Self::Answered(Stop::OutputLimit) => Some(Cut::OutputLimit),
            Self::TurnOver(Ending::Interrupted) => Some(Cut::Stopped),
            _ => Some(Cut::Lost),
        }
    }
}

/// What is to be done about a failed attempt.
enum Recovery {
    /// The conversation is compacted, and the model is asked again if that gained anything.
    Compact,
    AskAgain,
    /// Another model has taken over, for which the compactions so far were not made.
    StartAfresh,
    WaitAndRetry(Retry),
    End(RequestEnd),
}

/// Makes the requests of one turn. It knows which model is in use, and how many attempts have
/// failed.
pub struct Requester<'a> {
    worker: &'a Worker<'a>,
    budget: &'a Budget,
    chosen: Arc<Provider>,
    /// Once the fallback has taken over, it stays for the rest of the turn.
    fallback: Option<Arc<Provider>>,
    retries: Retries,
    /// The compactions that the present request has needed.
    compactions: u32,
    /// The present request is made from this, if it has been compacted.
    trial: Option<Trial>,
}

impl<'a> Requester<'a> {
    pub fn new(chosen: Arc<Provider>, worker: &'a Worker<'a>, budget: &'a Budget) -> Self {
        Self {
            worker,
            budget,
            chosen,
            fallback: None,
            retries: Retries::default(),
            compactions: 0,
            trial: None,
        }
    }

    pub fn provider(&self) -> Arc<Provider> {
        Arc::clone(self.fallback.as_ref().unwrap_or(&self.chosen))
    }

    /// Takes up the model of a setup that was loaded during the turn.
    pub fn follow(&mut self, setup: &Setup) {
        if let Some(provider) = &setup.provider {
            self.chosen = Arc::clone(provider);
        }
    }

    pub async fn request(
        &mut self,
        transcript: &mut Transcript,
        setup: &Arc<Setup>,
    ) -> (Response, RequestEnd) {
        let ended = self.ask_until_it_ends(transcript, setup).await;
        self.abandon_trial(transcript).await;
        ended
    }

    async fn abandon_trial(&mut self, transcript: &mut Transcript) {
        self.compactions = 0;
        if let Some(trial) = self.trial.take() {
            trial.abandon(transcript, &self.worker.frontend).await;
        }
    }

    async fn compact_if_due(
        &mut self,
        transcript: &Transcript,
        setup: &Arc<Setup>,
    ) -> Result<(), Ending> {
        if self.compactor(setup, &self.provider()).is_due(transcript) {
            self.compact(0, transcript, setup).await?;
        }
        Ok(())
    }

    async fn ask_until_it_ends(
        &mut self,
        transcript: &mut Transcript,
        setup: &Arc<Setup>,
    ) -> (Response, RequestEnd) {
        if let Err(ending) = self.compact_if_due(transcript, setup).await {
            return (
                self.new_response(transcript, setup),
                RequestEnd::TurnOver(ending),
            );
        }
        loop {
            let mut response = self.new_response(transcript, setup);
            let error = match self.attempt(&mut response, transcript, setup).await {
                Ok(stop) => {
                    self.retries = Retries::default();
                    return (response, RequestEnd::Answered(stop));
                }
                Err(ReceiveError::Stopped) => {
                    // The next process asks for the whole answer again.
                    if self.worker.frontend.handing_over.is_asked() {
                        self.discard(&mut response, transcript).await;
                    }
                    return (response, RequestEnd::TurnOver(Ending::Interrupted));
                }
                Err(ReceiveError::Failed(error)) => error,
            };
            let recovery = match self.choose_recovery(&error, &response, transcript, setup) {
                Recovery::End(end) => return (response, end),
                recovery => recovery,
            };
            self.discard(&mut response, transcript).await;
            if let Err(ending) = self.recover(recovery, error, transcript, setup).await {
                return (response, RequestEnd::TurnOver(ending));
            }
        }
    }

    fn new_response(&self, transcript: &Transcript, setup: &Arc<Setup>) -> Response {
        let provider = self.provider();
        let context = self.worker.tool_context(transcript, setup, &provider);
        Response::new(setup, &provider, context, self.worker.frontend.clone())
    }

    async fn attempt(
        &mut self,
        response: &mut Response,
        transcript: &mut Transcript,
        setup: &Arc<Setup>,
    ) -> Result<Stop, ReceiveError> {
        let provider = self.provider();
        let sent = self
            .trial
            .as_ref()
            .map_or(&*transcript, |trial| &trial.transcript);
        let request = Request {
            system: &setup.system_prompt(&provider),
            tools: &setup.offered_tools(&provider, transcript.session()),
            window: sent.window(),
            cache_key: self.worker.session_id,
        };
        let begun = response.begin(&request).await?;
        if begun.has_content()
            && let Some(trial) = self.trial.take()
        {
            trial
                .keep(transcript, &self.compactor(setup, &provider))
                .await;
        }
        response.read_on(begun).await
    }

    fn compactor<'b>(&self, setup: &'b Arc<Setup>, provider: &'b Arc<Provider>) -> Compactor<'b>
    where
        'a: 'b,
    {
        Compactor {
            setup,
            provider,
            worker: self.worker,
            budget: self.budget,
        }
    }

    /// Returns whether there was anything to gain.
    async fn compact(
        &mut self,
        halvings: u32,
        transcript: &Transcript,
        setup: &Arc<Setup>,
    ) -> Result<bool, Ending> {
        let provider = self.provider();
        let compactor = self.compactor(setup, &provider);
        let trial = self.trial.get_or_insert_with(|| Trial::of(transcript));
        trial.compact(&compactor, halvings).await
    }

    fn choose_recovery(
        &mut self,
        error: &ProviderError,
        response: &Response,
        transcript: &mut Transcript,
        setup: &Setup,
    ) -> Recovery {
        let provider = self.provider();
        let transcript = self
            .trial
            .as_mut()
            .map_or(transcript, |trial| &mut trial.transcript);
        if let Some(warning) = healing::heal(error, &provider, transcript) {
            self.worker.frontend.warn(warning);
            return Recovery::AskAgain;
        }
        match error.remedy {
            Remedy::Shorten(context_window) if self.compactions < MAX_COMPACTIONS => {
                provider.learn(ModelFacts {
                    context_window,
                    ..ModelFacts::default()
                });
                return Recovery::Compact;
            }
            Remedy::Unknown
                if self.compactions == 0 && healing::may_be_too_long(transcript, &provider) =>
            {
                return Recovery::Compact;
            }
            _ => {}
        }
        let given_up = match self.retries.after(error.clone(), &setup.settings().limits) {
            Ok(retry) if response.is_worth_keeping() => {
                return Recovery::End(RequestEnd::BrokeOff(retry.wait));
            }
            Ok(retry) => return Recovery::WaitAndRetry(retry),
            Err(given_up) => given_up,
        };
        match &setup.fallback {
            Some(fallback)
                if matches!(error.remedy, Remedy::Retry(_) | Remedy::SlowDown)
                    && self.fallback.is_none() =>
            {
                let name = fallback.model().name();
                self.worker.frontend.notify(format!(
                    "{name} takes over for this turn: {}",
                    given_up.message
                ));
                self.fallback = Some(Arc::clone(fallback));
                self.retries = Retries::default();
                Recovery::StartAfresh
            }
            _ if setup.launch.is_detached
                && let Some(retry) = Retry::after_limit(error) =>
            {
                self.retries = Retries::default();
                Recovery::WaitAndRetry(retry)
            }
            _ => Recovery::End(RequestEnd::TurnOver(Ending::Failed(given_up.message))),
        }
    }

    /// Does what has to come before the next attempt.
    async fn recover(
        &mut self,
        recovery: Recovery,
        error: ProviderError,
        transcript: &mut Transcript,
        setup: &Arc<Setup>,
    ) -> Result<(), Ending> {
        self.budget.check_cost()?;
        match recovery {
            Recovery::Compact => {
                let halvings = self.compactions;
                self.compactions += 1;
                if !self.compact(halvings, transcript, setup).await? {
                    let is_too_long = error.remedy != Remedy::Unknown;
                    return Err(Ending::Failed(if is_too_long {
                        cannot_fit(error).message
                    } else {
                        error.message
                    }));
                }
                Ok(())
            }
            Recovery::StartAfresh => {
                self.abandon_trial(transcript).await;
                get_to_know(&self.provider(), self.budget, &self.worker.frontend).await?;
                self.compact_if_due(transcript, setup).await
            }
            Recovery::WaitAndRetry(retry) => retry.wait_out(&self.worker.frontend).await,
            Recovery::AskAgain | Recovery::End(_) => Ok(()),
        }
    }

    /// Takes back what a failed attempt has streamed. What it has cost still counts, for the turn and
    /// for the session.
    async fn discard(&self, response: &mut Response, transcript: &mut Transcript) {
        let usage = response.discard();
        if usage.has_tokens() {
            self.budget.pay(usage);
        }
        transcript.record_spent(usage, &self.worker.frontend).await;
    }
}
