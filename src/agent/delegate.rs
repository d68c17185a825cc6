//! Sub-agents: the same agent, with an empty conversation that is not kept, and its parent's mode and reviewer.

use std::sync::{Arc, Mutex};

use tokio::sync::{RwLock, mpsc};
use tokio_util::sync::CancellationToken;

use super::budget::Budget;
use super::{Agent, Ending, Event, Question};
use crate::conversation::ledger::DELEGATED;
use crate::conversation::{CallId, Message, Prompt, Report, Usage};
use crate::session::Session;
use crate::text::{count, excerpt, shorten};

const BRIEF: &str = "[You are a sub-agent. Your last answer is all that the agent who sent you will read.]";

/// What an agent shares with its sub-agents.
#[derive(Clone, Default)]
pub struct Team {
    pub budget: Budget,
    /// Held while a question is open, so that they ask one at a time.
    pub asking: Arc<tokio::sync::Mutex<()>>,
    /// A file tool holds it alone until its change is recorded, so that changes are recorded in the order they land.
    pub changing: Arc<RwLock<()>>,
}

impl Agent {
    /// Runs the tasks side by side. What they change is stored as it lands, so that undo has it after a crash too.
    pub(super) async fn delegate(&mut self, tasks: Vec<(CallId, String)>, stop: &CancellationToken) -> Vec<Report> {
        if self.is_delegate {
            return vec![Report::failed("a sub-agent cannot delegate; do it yourself"); tasks.len()];
        }
        let (landed, mut changes) = mpsc::unbounded_channel();
        let start = |(call, task)| Box::pin(self.sub_agent(call, landed.clone()).work_on(task, stop));
        let work = futures_util::future::join_all(tasks.into_iter().map(start));
        drop(landed);
        let record = async {
            while let Some(mut report) = changes.recv().await {
                self.record_changes(&mut report);
            }
        };
        tokio::join!(work, record).0
    }

    /// Takes the changes out of a report that has to wait for its turn, and stores them now.
    pub(super) fn record_changes(&mut self, report: &mut Report) {
        if !report.for_undo.is_empty() {
            self.record(Message::aside(DELEGATED, Report::default().with_undo(std::mem::take(&mut report.for_undo))));
        }
    }

    /// Its questions and warnings go to the user as they are. Its work shows as a few lines under its row.
    fn sub_agent(&self, call: CallId, landed: mpsc::UnboundedSender<Report>) -> Self {
        let (emit, recent) = (Arc::clone(&self.emit), Mutex::new(Vec::new()));
        let relay = move |event| match event {
            Event::Ask(question) => emit(Event::Ask(Question { call: Some(call.clone()), ..question })),
            Event::Warning(_) => emit(event),
            Event::Message(ref message) if let Some(outcome) = message.outcome() => {
                drop(landed.send(outcome.report.clone()))
            }
            Event::Call { name, subject, .. } if !subject.is_empty() => {
                let mut recent = crate::lock(&recent);
                recent.push(format!("{name} {}", excerpt(&subject, 200)));
                emit(Event::Output(call.clone(), recent[recent.len().saturating_sub(3)..].join("\n")));
            }
            _ => {}
        };
        Self {
            is_delegate: true,
            emit: Arc::new(relay),
            applier: self.applier.for_sub_agent(),
            hub: Arc::clone(&self.hub),
            team: self.team.clone(),
            visited: self.visited.clone(),
            ..Self::new(self.launch.clone(), Arc::clone(&self.setup), Session::unkept(), Arc::clone(&self.controls))
        }
    }

    async fn work_on(mut self, task: String, stop: &CancellationToken) -> Report {
        let mut usage = Usage::default();
        let ending = self.turn(Prompt::new(format!("{task}\n\n{BRIEF}")), false, stop, &mut usage).await;
        self.applier.jobs.stop_all().await;
        let messages = self.session.recent();
        let report = match ending {
            Ok(()) | Err(Ending::Finished) => {
                let said =
                    |message: &Message| if let Message::Assistant(reply) = message { Some(reply.text()) } else { None };
                let answer = messages.iter().rev().find_map(|message| said(message)).unwrap_or_default();
                let calls = messages.iter().filter_map(|message| message.outcome()).count();
                Report::ok(shorten(&answer, self.setup.settings.limits.result_bytes()), count(calls, "call"))
            }
            Err(Ending::Interrupted) => Report::interrupted("The user stopped it. What it had changed stays changed."),
            Err(Ending::Failed(why) | Ending::Unusable(why)) => Report::failed(format!("The sub-agent failed: {why}")),
        };
        Report { usage: Some(usage), ..report }
    }
}
