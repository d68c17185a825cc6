//! Sub-agents: the same agent, with an empty conversation that is not kept, and its parent's mode and reviewer.

use std::sync::{Arc, Mutex, PoisonError};

use tokio_util::sync::CancellationToken;

use super::{Agent, Ending, Event};
use crate::conversation::{CallId, Message, Prompt, Report, Status, Usage};
use crate::session::Session;
use crate::text::{count, excerpt, shorten};

const BRIEF: &str = "[You are a sub-agent. Your last answer is all that the agent who sent you will read.]";

impl Agent {
    pub(super) async fn delegate(&self, task: &str, call: &CallId, stop: &CancellationToken) -> Report {
        if self.is_delegate {
            return Report::failed("a sub-agent cannot delegate; do it yourself");
        }
        let mut child =
            Self::new(self.launch.clone(), Arc::clone(&self.setup), Session::unkept(), Arc::clone(&self.controls));
        (child.is_delegate, child.hub, child.asking, child.visited) =
            (true, Arc::clone(&self.hub), Arc::clone(&self.asking), self.visited.clone());
        child.emit = self.relay(call.clone());
        let mut usage = Usage::default();
        let ending = Box::pin(child.turn(Prompt::new(format!("{task}\n\n{BRIEF}")), false, stop, &mut usage)).await;
        child.applier.jobs.stop_all().await;

        let (mut done, mut answer, mut calls) = (Report::default(), String::new(), 0);
        for message in child.session.messages() {
            match &**message {
                Message::Assistant(reply) => answer = reply.text(),
                Message::ToolResult(outcome) | Message::Hook(outcome) => {
                    (done, calls) = (outcome.report.clone().following(Some(done)), calls + 1)
                }
                _ => {}
            }
        }
        let (status, output) = match ending {
            Ok(()) | Err(Ending::Finished) => {
                (Status::Ok, shorten(&answer, self.setup.settings.limits.result_bytes()).into_owned())
            }
            Err(Ending::Interrupted) => {
                (Status::Interrupted, "The user stopped it. What it had changed stays changed.".into())
            }
            Err(Ending::Failed(why) | Ending::Unusable(why)) => {
                (Status::Failed, format!("The sub-agent failed: {why}"))
            }
        };
        let summary = if status == Status::Ok { count(calls, "call") } else { String::new() };
        Report { status, usage: Some(usage), ..Report::ok(output, summary) }.following(Some(done))
    }

    /// Its questions and warnings go to the user as they are. Its work shows as a few lines under its row.
    fn relay(&self, call: CallId) -> super::Sink {
        let (emit, recent) = (Arc::clone(&self.emit), Mutex::new(Vec::new()));
        Arc::new(move |event| match event {
            Event::Ask(_) | Event::Warning(_) => emit(event),
            Event::Call { name, subject, .. } if !subject.is_empty() => {
                let mut recent = recent.lock().unwrap_or_else(PoisonError::into_inner);
                recent.push(format!("{name} {}", excerpt(&subject, 200)));
                emit(Event::Output(call.clone(), recent[recent.len().saturating_sub(3)..].join("\n")));
            }
            _ => {}
        })
    }
}
