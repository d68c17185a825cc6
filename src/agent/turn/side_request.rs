//! Asks the model for one text, with no tools and outside the conversation.

use std::sync::Arc;

use super::response::{ReceiveError, Response};
use super::retry::Retries;
use crate::agent::env::Setup;
use crate::agent::exec::Worker;
use crate::agent::protocol::Ending;
use crate::agent::state::{Budget, Transcript};
use crate::conversation::Usage;
use crate::provider::{Provider, ProviderError, Request};

/// Such a request is retried like any other, and counts towards a cap on cost. The user does not watch it stream.
pub struct SideRequest<'a> {
    pub setup: &'a Arc<Setup>,
    pub provider: &'a Arc<Provider>,
    pub worker: &'a Worker<'a>,
    pub budget: &'a Budget,
}

impl SideRequest<'_> {
    /// Returns the answer, or the last attempt's error. Both texts have to be masked, and `usage` gets
    /// what all attempts have used.
    pub async fn ask(
        &self,
        system: &str,
        text: &str,
        transcript: &Transcript,
        usage: &mut Usage,
    ) -> Result<Result<String, ProviderError>, Ending> {
        let Self {
            setup,
            provider,
            worker,
            budget,
        } = *self;
        let request = Request::of_text(system, text, "summary");
        let mut retries = Retries::default();
        loop {
            let context = worker.tool_context(transcript, setup, provider);
            let mut response =
                Response::new(setup, provider, context, worker.frontend.with_sink(drop));
            let received = response.receive(&request).await;
            let (reply, _) = response.finish(None).await;
            *usage += reply.usage;
            match received {
                Ok(_) => budget.pay_for_whole_answer(reply.usage),
                Err(_) => budget.pay(reply.usage),
            }
            let error = match received {
                Ok(_) => return Ok(Ok(reply.text())),
                Err(ReceiveError::Stopped) => return Err(Ending::Interrupted),
                Err(ReceiveError::Failed(error)) => error,
            };
            match retries.after(error, &setup.settings().limits) {
                Ok(retry) => {
                    budget.check_cost()?;
                    retry.wait_out(&worker.frontend).await?;
                }
                Err(given_up) => {
                    tracing::warn!(given_up.message, "no answer to a side request");
                    return Ok(Err(given_up));
                }
            }
        }
    }
}
