//! Asks until an answer has ended properly, or there is no point in asking again.

use std::sync::Arc;

use super::response::Response;
use super::retry::Retries;
use super::setup::Setup;
use super::turn::Turn;
use super::{Agent, Ending, Event};
use crate::config::ModelFacts;
use crate::conversation::window::Window;
use crate::provider::{Failure, Provider, Remedy, Request, Stop};

/// Each halves the room that the one before aimed for.
const MOST_COMPACTIONS: u32 = 4;

/// What has been tried for one answer.
#[derive(Default)]
struct Attempts {
    retries: Retries,
    compactions: u32,
}

impl Agent {
    pub(super) async fn request(
        &mut self,
        setup: &Arc<Setup>,
        turn: &mut Turn<'_>,
    ) -> (Response, Result<Stop, Ending>) {
        let mut attempts = Attempts::default();
        loop {
            let provider = turn.provider();
            let mut response = Response::new(setup, &provider, self.context(setup, turn), Arc::clone(&self.emit));
            let (system, tools) = setup.brief(&provider);
            let request =
                Request { system: &system, tools: &tools, window: self.window(), cache_key: self.session.id() };
            let failure = match response.receive(&request, turn.stop).await {
                None => return (response, Err(Ending::Interrupted)),
                Some(Ok(stop)) => return (response, Ok(stop)),
                Some(Err(failure)) => failure,
            };
            if let Err(ending) = self.remedy(failure, setup, turn, &mut attempts, &mut response).await {
                return (response, Err(ending));
            }
        }
    }

    pub(super) fn window(&self) -> Window<'_> {
        let mut window = Window::of(self.session.messages());
        window.intact_from = window.intact_from.max(self.unsealed_steps);
        window
    }

    /// Makes another attempt worth while, or says how the turn ends. `response` is voided if there is to be one.
    async fn remedy(
        &mut self,
        failure: Failure,
        setup: &Setup,
        turn: &mut Turn<'_>,
        attempts: &mut Attempts,
        response: &mut Response,
    ) -> Result<(), Ending> {
        let provider = turn.provider();
        match failure.remedy {
            Remedy::Shorten(context_window) if attempts.compactions < MOST_COMPACTIONS => {
                response.void();
                provider.learn(ModelFacts { context_window, ..ModelFacts::default() });
                attempts.compactions += 1;
                if self.compact(&provider, attempts.compactions - 1, "", turn).await? {
                    return Ok(());
                }
            }
            Remedy::Unseal if self.window().intact_from < self.window().steps.len() => {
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
        match attempts.retries.after(failure, &setup.settings.limits) {
            Ok(retry) => {
                response.void();
                (self.emit)(retry.event);
                turn.stop.run_until_cancelled(tokio::time::sleep(retry.wait)).await.ok_or(Ending::Interrupted)
            }
            Err(message) => {
                let fallback: &Arc<Provider> = setup
                    .fallback
                    .as_ref()
                    .filter(|_| passing && turn.fallback.is_none())
                    .ok_or(Ending::Failed(message.clone()))?;
                response.void();
                (self.emit)(Event::Notice(format!("{} takes over for this turn: {message}", fallback.model().name())));
                (turn.fallback, *attempts) = (Some(Arc::clone(fallback)), Attempts::default());
                Ok(())
            }
        }
    }
}
