//! Asks until an answer has ended properly, or there is no point in asking again.

use std::sync::Arc;
use std::time::Duration;

use super::response::Response;
use super::setup::Setup;
use super::turn::Turn;
use super::{Agent, Ending, Event};
use crate::config::ModelFacts;
use crate::conversation::window::Window;
use crate::provider::{Provider, ProviderError, Remedy, Request, Stop};

/// Each halves the room that the one before aimed for.
const MAX_COMPACTIONS: u32 = 4;

pub enum End {
    Proper(Stop),
    /// The connection was lost far into a write. What came is kept, and the model is asked to go on after this wait.
    Broken(Duration),
    OfTurn(Ending),
}

impl From<Ending> for End {
    fn from(ending: Ending) -> Self {
        Self::OfTurn(ending)
    }
}

impl Agent {
    pub(super) async fn request(&mut self, setup: &Arc<Setup>, turn: &mut Turn<'_>) -> (Response, End) {
        let mut compactions = 0;
        loop {
            let provider = turn.provider();
            let mut response = Response::new(setup, &provider, self.context(setup, turn), Arc::clone(&self.emit));
            let (system, tools) = setup.brief(&provider);
            let request =
                Request { system: &system, tools: &tools, window: self.window(), cache_key: self.session.id() };
            let failure = match response.receive(&request, turn.stop).await {
                None => return (response, Ending::Interrupted.into()),
                Some(Ok(stop)) => {
                    turn.retries = Default::default();
                    return (response, End::Proper(stop));
                }
                Some(Err(failure)) => failure,
            };
            if let Err(end) = self.remedy(failure, setup, turn, &mut compactions, &mut response).await {
                return (response, end);
            }
        }
    }

    pub(super) fn window(&self) -> Window<'_> {
        let mut window = Window::of(self.session.recent());
        window.intact_from = window.intact_from.max(self.unsealed_steps);
        window
    }

    /// Makes another attempt worth while, or says how this ends. `response` is voided if there is to be one.
    async fn remedy(
        &mut self,
        failure: ProviderError,
        setup: &Setup,
        turn: &mut Turn<'_>,
        compactions: &mut u32,
        response: &mut Response,
    ) -> Result<(), End> {
        let provider = turn.provider();
        match failure.remedy {
            Remedy::Shorten(context_window) if *compactions < MAX_COMPACTIONS => {
                response.void();
                provider.learn(ModelFacts { context_window, ..ModelFacts::default() });
                *compactions += 1;
                if self.compact(&provider, *compactions - 1, "", turn).await? {
                    return Ok(());
                }
            }
            Remedy::DropSignatures if self.window().intact_from < self.window().steps.len() => {
                self.unsealed_steps = self.window().steps.len();
                response.void();
                return Ok(());
            }
            Remedy::DropImages if provider.facts().images != Some(false) => {
                provider.learn(ModelFacts { images: Some(false), ..ModelFacts::default() });
                self.warn(format!(
                    "images are left out, because {}. Choose another model to use them",
                    failure.message
                ));
                response.void();
                return Ok(());
            }
            _ => {}
        }
        let passing = matches!(failure.remedy, Remedy::Retry(_));
        match turn.retries.after(failure, &setup.settings.limits) {
            Ok(retry) if response.is_worth_keeping() => Err(End::Broken(retry.wait)),
            Ok(retry) => {
                response.void();
                (self.emit)(retry.event);
                turn.stop.run_until_cancelled(tokio::time::sleep(retry.wait)).await.ok_or(Ending::Interrupted.into())
            }
            Err(message) => {
                let fallback: &Arc<Provider> = setup
                    .fallback
                    .as_ref()
                    .filter(|_| passing && turn.fallback.is_none())
                    .ok_or(Ending::Failed(message.clone()))?;
                response.void();
                (self.emit)(Event::Notice(format!("{} takes over for this turn: {message}", fallback.model().name())));
                (turn.fallback, turn.retries) = (Some(Arc::clone(fallback)), Default::default());
                Ok(())
            }
        }
    }
}
