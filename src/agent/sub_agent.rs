//! A sub-agent is a turn over a transcript in memory. It has its parent's mode, budget and user.

use std::sync::{Arc, Mutex};

use super::env::{CurrentSetup, Environment, Setup};
use super::exec::{ChangeSender, TaskRunner, Worker, change_channel};
use super::protocol::{Ending, Event, Frontend};
use super::state::{Budget, Transcript, total_usage};
use super::turn::{Next, Turn, situation};
use crate::config::{Catalogue, Folders, ModelChoice};
use crate::conversation::{CallId, Message, Prompt, Report};
use crate::guidance::{CustomAgent, Origin};
use crate::session::Session;
use crate::text::{count, excerpt, shorten};
use crate::tools::Task;

const BRIEF: &str =
    "[You are a sub-agent. Your last answer is all that the agent who sent you will read.]";
/// This many of a sub-agent's newest calls show under its row.
const CALLS_SHOWN: usize = 3;

/// Starts a sub-agent for each task of a turn.
pub struct SubAgents<'a> {
    pub parent: &'a Worker<'a>,
    pub budget: &'a Budget,
    /// This is the parent's. A custom agent gets one of its own from `env`.
    pub setup: &'a CurrentSetup,
    pub env: &'a Environment,
}

impl SubAgents<'_> {
    /// Does a task that the user has set. What hooks change meanwhile is recorded in `transcript`.
    pub async fn look_into(
        &self,
        row: CallId,
        text: String,
        agent: CustomAgent,
        transcript: &mut Transcript,
    ) -> Report {
        let (landed, changes) = change_channel();
        let task = Task {
            text,
            agent: Some(agent),
        };
        tokio::join!(
            self.run(row, task, landed),
            changes.record_all(transcript, &self.parent.frontend)
        )
        .0
    }

    async fn work_on(
        &self,
        task: Task,
        worker: &Worker<'_>,
        landed: &ChangeSender,
        transcript: &mut Transcript,
    ) -> Result<(), Ending> {
        let max_requests = task
            .agent
            .as_ref()
            .and_then(|agent| agent.limits.max_requests);
        let setup = match task.agent {
            Some(agent) => CurrentSetup::new(
                setup_for(agent, &self.setup.get(), self.env, &worker.frontend).await?,
            ),
            None => self.setup.clone(),
        };
        let mut turn = Turn::begin(setup.clone(), worker, self.budget, &NoSubAgents).await?;
        situation::announce(transcript, &setup.get(), worker).await;
        let prompt = Prompt::new(format!("{}\n\n{BRIEF}", task.text));
        transcript
            .record(Message::User(prompt), &worker.frontend)
            .await;
        let mut requests = 0;
        while turn.step(transcript).await? == Next::AskAgain {
            landed.flush().await;
            requests += 1;
            if Some(requests) == max_requests {
                return Err(Ending::Failed(format!(
                    "its file allows it {}, and it was not done by then",
                    count(requests as usize, "step")
                )));
            }
        }
        Ok(())
    }
}

#[async_trait::async_trait(?Send)]
impl TaskRunner for SubAgents<'_> {
    async fn run(&self, call: CallId, task: Task, landed: ChangeSender) -> Report {
        let worker = self
            .parent
            .sub_agent(relay(&self.parent.frontend, call, landed.clone()));
        let mut transcript = Transcript::new(
            Session::in_memory(),
            self.env.current_setup().clone(),
            Arc::clone(worker.worktree.blobs()),
        );
        let ending = self.work_on(task, &worker, &landed, &mut transcript).await;
        worker.worktree.jobs().stop_all().await;

        let report = match ending {
            Ok(()) | Err(Ending::Finished) => last_answer(
                &transcript,
                self.env.setup().settings().limits.result_bytes(),
            ),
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
    async fn run(&self, _: CallId, _: Task, _: ChangeSender) -> Report {
        Report::failed("a sub-agent cannot delegate; do it yourself")
    }
}

async fn setup_for(
    agent: CustomAgent,
    parents: &Setup,
    env: &Environment,
    frontend: &Frontend,
) -> Result<Arc<Setup>, Ending> {
    let usual = parents.require_provider()?;
    let unknown = env.setup().config.tools.unknown_to(&agent).join(", ");
    if !unknown.is_empty() {
        frontend.warn_once(format!(
            "the agent {} names tools that redraft does not have: {unknown}",
            agent.name
        ));
    }
    let mut model = usual.model().name();
    if let Some(wanted) = &agent.model {
        match model_meant_by(wanted, agent.origin, usual.model(), env.project.folders()) {
            Some(found) => model = found,
            None => {
                let warning = format!(
                    "the agent {} runs on {model}, since its own model, {wanted}, is not one of \
                     this provider's",
                    agent.name
                );
                frontend.warn_once(warning);
            }
        }
    }
    env.setup_with(
        |launch| {
            launch.model = Some(model);
            launch.agent = Some(agent);
            launch.cores.clone_from(&parents.launch.cores);
        },
        frontend,
    )
    .await
}

/// A name such as `sonnet` means the provider's newest model of that family. A repository's file
/// may not send the project to another provider.
fn model_meant_by(
    wanted: &str,
    origin: Origin,
    usual: &ModelChoice,
    folders: &Folders,
) -> Option<String> {
    let provider = usual.provider.as_str();
    if let Some((named, _)) = wanted.split_once('/') {
        return (named == provider || origin != Origin::Repository).then(|| wanted.into());
    }
    let catalogue = Catalogue::load(folders);
    let family = format!("claude-{wanted}-");
    // On Bedrock the start of an id names the region, which has to stay the user's.
    let region = usual
        .id
        .split_once("claude-")
        .map_or("", |(start, _)| start);
    let id = catalogue
        .ids_of(provider)
        .filter(|id| *id == wanted || (id.starts_with(region) && id.contains(&family)))
        .max()?;
    Some(format!("{provider}/{id}"))
}

fn last_answer(transcript: &Transcript, room: usize) -> Report {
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
    Report::ok(shorten(&answer, room), count(calls, "call"))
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
        Event::Warning(_) | Event::QuestionChanged | Event::QuestionWithdrawn => user.emit(event),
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
