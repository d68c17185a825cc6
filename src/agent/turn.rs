//! The turn: ask the model, run its calls, and ask again until it has nothing left to do.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::call::Cut;
use super::guard::Guard;
use super::response::Response;
use super::retry::Retries;
use super::setup::Setup;
use super::{Agent, Answer, Ending, Topic};
use crate::conversation::{Message, Prompt, Usage, paired};
use crate::provider::{Request, Stop};
use crate::tools::Context;

impl Agent {
    pub(super) async fn turn(&mut self, prompt: Prompt, stop: &CancellationToken, usage: &mut Usage) -> Ending {
        self.reload();
        self.record(Message::User(prompt));
        #[cfg(debug_assertions)]
        assert!(std::env::var_os("REDRAFT_TEST_PANIC").is_none(), "a test asked for this");
        let mut guard = Guard::default();
        loop {
            self.reload_if_asked();
            let (setup, start) = (Arc::clone(&self.setup), self.session.messages().len());
            let (response, end) = self.request(&setup, stop).await;
            let (reply, calls) = response.finish(match &end {
                Ok(Stop::Finished) => None,
                Ok(Stop::OutputLimit) => Some(Cut::OutputLimit),
                Err(Ending::Interrupted) => Some(Cut::Stopped),
                Ok(Stop::Refused(_)) | Err(_) => Some(Cut::Lost),
            });
            *usage += reply.usage;
            let (empty, last) = (reply.parts.is_empty(), calls.is_empty());
            if !empty {
                self.record(Message::Assistant(reply));
            }
            self.dispatch(calls, &setup, stop).await;

            match end {
                Err(ending) => return ending,
                Ok(Stop::Refused(by)) => {
                    return Ending::Failed(format!("the answer was stopped by {by}; reword the request"));
                }
                Ok(_) if !last => {}
                Ok(stop) => return self.last_answer(&stop, empty),
            }
            if stop.is_cancelled() {
                return Ending::Interrupted;
            }
            if let Some(reason) = guard.check(&self.session.messages()[start..], &setup.settings.limits) {
                match self.ask(Topic::GoOn, vec![reason.clone()], stop).await {
                    Some(Answer::Yes) => {}
                    Some(Answer::Nobody) => {
                        return Ending::Failed(format!("stopped because {reason}; go on with --continue"));
                    }
                    _ => return Ending::Interrupted,
                }
            }
        }
    }

    /// Asks until an answer has ended properly or there is no point in asking again.
    async fn request<'a>(&self, setup: &'a Setup, stop: &CancellationToken) -> (Response<'a>, Result<Stop, Ending>) {
        let steps = paired(self.session.messages());
        let request = Request { system: &setup.system, tools: setup.tools.specs(), steps: &steps };
        let fresh = || Response::new(setup, self.context(setup, stop), Arc::clone(&self.emit));
        let mut retries = Retries::default();
        loop {
            let mut response = fresh();
            let retry = match response.receive(&request, stop).await {
                None => return (response, Err(Ending::Interrupted)),
                Some(Ok(stop)) => return (response, Ok(stop)),
                Some(Err(failure)) => match retries.after(failure, &setup.settings.limits) {
                    Ok(retry) => retry,
                    Err(message) => return (response, Err(Ending::Failed(message))),
                },
            };
            drop(response);
            (self.emit)(retry.event);
            if stop.run_until_cancelled(tokio::time::sleep(retry.wait)).await.is_none() {
                return (fresh(), Err(Ending::Interrupted));
            }
        }
    }

    fn last_answer(&self, stop: &Stop, empty: bool) -> Ending {
        if *stop == Stop::OutputLimit {
            self.warn("the answer was cut off at the model's output limit; ask it to go on".into());
        } else if empty {
            self.warn("the model answered with nothing; ask again, or in other words".into());
        }
        Ending::Finished
    }

    pub(super) fn context(&self, setup: &Setup, stop: &CancellationToken) -> Context {
        let (workspace, knowledge) = (Arc::clone(&setup.workspace), Arc::clone(self.session.knowledge()));
        Context { workspace, knowledge, limits: setup.settings.limits, granted: None, stop: stop.clone() }
    }
}
