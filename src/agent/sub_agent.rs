//! A sub-agent is a turn over a transcript in memory. It has its parent's mode, budget and user.

use std::sync::Mutex;

use super::exec::{ChangeSender, TaskRunner};
use super::protocol::{Ending, Event, Frontend};
use super::state::{Scope, Transcript, total_usage};
use super::turn::{Next, Turn, situation};
use crate::conversation::{CallId, Message, Prompt, Report};
use crate::session::Session;
use crate::text::{count, excerpt, shorten};

const BRIEF: &str =
    "[You are a sub-agent. Your last answer is all that the agent who sent you will read.]";
/// This many of a sub-agent's newest calls show under its row.
const CALLS_SHOWN: usize = 3;

/// Starts a sub-agent for each task of a turn.
pub struct SubAgents<'a>(pub &'a Scope<'a>);

#[async_trait::async_trait(?Send)]
impl TaskRunner for SubAgents<'_> {
    async fn run(&self, call: CallId, task: String, landed: ChangeSender) -> Report {
        let parent = self.0;
        let runner = parent.runner.for_sub_agent();
        let scope = Scope {
            frontend: relay(&parent.frontend, call, landed.clone()),
            runner: &runner,
            ..parent.clone()
        };
        let mut transcript = Transcript::new(Session::in_memory());
        let ending = work_on(&task, &landed, &mut transcript, &scope).await;
        runner.stop_jobs().await;

        let report = match ending {
            Ok(()) | Err(Ending::Finished) => last_answer(&transcript, &scope),
            Err(Ending::Interrupted) => {
                Report::interrupted("The user stopped it. What it had changed stays changed.")
            }
            Err(Ending::Failed(why) | Ending::Unusable(why)) => {
                Report::failed(format!("The sub-agent failed: {why}"))
            }
        };
        Report {
            usage: Some(total_usage(transcript.session())),
            ..report
        }
    }
}

/// Takes the place of [`SubAgents`] in a sub-agent's own turn.
pub struct NoSubAgents;

#[async_trait::async_trait(?Send)]
impl TaskRunner for NoSubAgents {
    async fn run(&self, _: CallId, _: String, _: ChangeSender) -> Report {
        Report::failed("a sub-agent cannot delegate; do it yourself")
    }
}

async fn work_on(
    task: &str,
    landed: &ChangeSender,
    transcript: &mut Transcript,
    scope: &Scope<'_>,
) -> Result<(), Ending> {
    let mut turn = Turn::begin(scope, &NoSubAgents).await?;
    situation::announce(transcript, scope).await;
    transcript
        .record(
            Message::User(Prompt::new(format!("{task}\n\n{BRIEF}"))),
            scope,
        )
        .await;
    while turn.step(transcript).await? == Next::AskAgain {
        landed.flush().await;
    }
    Ok(())
}

fn last_answer(transcript: &Transcript, scope: &Scope<'_>) -> Report {
    let messages = transcript.recent();
    let answer = messages
        .iter()
        .rev()
        .find_map(|message| message.reply())
        .map(|reply| reply.text())
        .unwrap_or_default();
    let calls = messages
        .iter()
        .filter_map(|message| message.outcome())
        .count();
    Report::ok(
        shorten(&answer, scope.env.setup().settings().limits.result_bytes()),
        count(calls, "call"),
    )
}

/// A sub-agent's questions and warnings go to the user as they are. Its work shows as a few lines
/// under its row.
fn relay(parent: &Frontend, call: CallId, landed: ChangeSender) -> Frontend {
    let user = parent.clone();
    let newest_calls = Mutex::new(Vec::new());
    parent.with_sink(move |event| match event {
        Event::Ask(mut question) => {
            question.call = Some(call.clone());
            user.emit(Event::Ask(question));
        }
        Event::Warning(_) => user.emit(event),
        Event::Message(message) => {
            if let Some(outcome) = message.outcome() {
                landed.send(outcome.report.for_undo.clone());
            }
        }
        Event::Call { name, subject, .. } if !subject.is_empty() => {
            let mut lines = crate::lock(&newest_calls);
            if lines.len() == CALLS_SHOWN {
                lines.remove(0);
            }
            lines.push(format!("{name} {}", excerpt(&subject, 200)));
            user.emit(Event::Output(call.clone(), lines.join("\n")));
        }
        _ => {}
    })
}
