//! The agent: one thread that owns the session, takes commands and reports events.

mod call;
mod consent;
mod dispatch;
mod guard;
mod handle;
mod protocol;
mod response;
mod retry;
mod setup;
mod turn;

use std::sync::Arc;

pub use handle::Handle;
use handle::{Controls, Inbox};
pub use protocol::*;
use setup::Setup;
pub use setup::{Equipment, Launch};
use tokio_util::sync::CancellationToken;

use crate::apply::Applier;
use crate::config::ConfigError;
use crate::conversation::{Message, Status, Usage};
use crate::disk;
use crate::policy::{self, Grant};
use crate::session::{Catalog, Session, SessionError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    New,
    Newest,
    Session(String),
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Session(#[from] SessionError),
}

type Sink = Arc<dyn Fn(Event) + Send + Sync>;

pub struct Agent {
    launch: Launch,
    setup: Arc<Setup>,
    session: Session,
    controls: Arc<Controls>,
    emit: Sink,
    /// The front end has been told that saving fails.
    unsaved: bool,
    applier: Applier,
    /// Sites that were approved for this session.
    visited: Vec<Grant>,
    /// The problems of the last load. Each is told once, for as long as it lasts.
    problems: Vec<String>,
}

/// An agent that has not started. Whatever can be wrong with a start has been found by now.
pub struct Ready {
    agent: Agent,
    handle: Handle,
    inbox: Inbox,
    warnings: Vec<String>,
}

impl Ready {
    pub fn open(launch: Launch, start: &Start) -> Result<Self, OpenError> {
        let setup = Arc::new(Setup::load(&launch, None)?);
        let (session, warnings) = open_session(&launch, start)?;
        let (handle, inbox) = Handle::new(launch.mode.unwrap_or(setup.settings.mode));
        let controls = Arc::clone(&handle.controls);
        let (applier, visited, problems) = Default::default();
        let agent = Agent {
            launch,
            setup,
            session,
            controls,
            emit: Arc::new(drop),
            unsaved: false,
            applier,
            visited,
            problems,
        };
        Ok(Self { agent, handle, inbox, warnings })
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    pub fn spawn(self, emit: impl Fn(Event) + Send + Sync + 'static) -> std::io::Result<()> {
        let Self { mut agent, inbox, warnings, .. } = self;
        agent.emit = Arc::new(emit);
        agent.announce(warnings);
        agent.report_problems(agent.setup.warnings());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let work = move || {
            let _closing = Closing(Arc::clone(&agent.emit));
            runtime.block_on(agent.serve(inbox));
            // A read that hangs on a dead mount must not hold up the exit.
            runtime.shutdown_background();
        };
        std::thread::Builder::new().name("agent".into()).spawn(work).map(drop)
    }
}

/// Sends the last event, after a panic too.
struct Closing(Sink);

impl Drop for Closing {
    fn drop(&mut self) {
        (self.0)(Event::Closed);
    }
}

fn open_session(launch: &Launch, start: &Start) -> Result<(Session, Vec<String>), SessionError> {
    let catalog = Catalog::new(&launch.folders, &launch.project);
    match start {
        Start::New => Ok((catalog.create(), Vec::new())),
        Start::Newest => catalog.open(None),
        Start::Session(id) => catalog.open(Some(id)),
    }
}

impl Agent {
    async fn serve(mut self, mut inbox: Inbox) {
        disk::recover(&self.launch.folders.journal()).into_iter().for_each(|problem| self.warn(problem));
        while let Some((command, stop)) = self.next_command(&mut inbox).await {
            let mut usage = Usage::default();
            let ending = match command {
                Command::Prompt(prompt) => self.turn(prompt, &stop, &mut usage).await,
                Command::NewSession => self.switch(&Start::New),
                Command::Resume(id) => self.switch(&Start::Session(id)),
                Command::Job(action) => {
                    let report = self.applier.job(action).await;
                    self.tell(if report.status == Status::Ok { Ok(report.output) } else { Err(report.output) })
                }
                Command::Rules { revoke } => self.tell(self.rules(revoke.as_deref())),
                Command::Reload => {
                    self.reload_if_asked();
                    continue;
                }
                Command::Quit => break,
            };
            self.applier.check_watched(&self.launch.project).into_iter().for_each(|warning| self.warn(warning));
            self.save();
            (self.emit)(Event::Ended { ending, usage });
        }
        self.applier.jobs.stop_all().await;
        self.save();
    }

    async fn next_command(&mut self, inbox: &mut Inbox) -> Option<(Command, CancellationToken)> {
        const SAVE_AGAIN_AFTER: std::time::Duration = std::time::Duration::from_secs(2);
        while self.unsaved {
            match tokio::time::timeout(SAVE_AGAIN_AFTER, inbox.recv()).await {
                Ok(command) => return command,
                Err(_) => self.save(),
            }
        }
        inbox.recv().await
    }

    fn switch(&mut self, start: &Start) -> Ending {
        if let Err(why) = self.session.save() {
            return Ending::Failed(format!("this session stays open, because it is not saved yet: {why}"));
        }
        match open_session(&self.launch, start) {
            Ok((session, warnings)) => {
                self.session = session;
                self.visited.clear();
                self.announce(warnings);
                Ending::Finished
            }
            Err(SessionError::InUse(id)) if id == self.session.id() => Ending::Finished,
            Err(error) => Ending::Failed(error.to_string()),
        }
    }

    fn announce(&self, warnings: Vec<String>) {
        (self.emit)(Event::Opened { session: self.session.id().into(), history: self.session.messages().to_vec() });
        self.show_gauges();
        warnings.into_iter().for_each(|warning| self.warn(warning));
    }

    fn show_gauges(&self) {
        (self.emit)(Event::Gauges(Gauges { model: self.setup.provider.model().name() }));
    }

    fn reload_if_asked(&mut self) {
        if self.controls.take_reload() && self.reload() {
            (self.emit)(Event::Notice(format!(
                "Reloaded: {}.",
                crate::text::count(self.setup.tools.specs().len(), "tool")
            )));
        }
    }

    /// Whether that worked. If not, the last good setup stays.
    fn reload(&mut self) -> bool {
        let loaded = Setup::load(&self.launch, Some(&self.setup)).map(|setup| self.setup = Arc::new(setup));
        let failure = loaded.as_ref().err().map(|error| format!("the last good configuration stays in use: {error}"));
        self.report_problems(self.setup.warnings().into_iter().chain(failure).collect());
        self.show_gauges();
        loaded.is_ok()
    }

    fn report_problems(&mut self, problems: Vec<String>) {
        problems
            .iter()
            .filter(|problem| !self.problems.contains(problem))
            .for_each(|problem| self.warn(problem.clone()));
        self.problems = problems;
    }

    fn rules(&self, revoke: Option<&str>) -> Result<String, String> {
        revoke.map(|name| self.grants().revoke(name)).transpose()?;
        let rules = policy::list_rules(&self.setup.settings.permissions, &self.grants());
        let lines: Vec<_> = rules.iter().map(ToString::to_string).collect();
        Ok(if lines.is_empty() { "There are no rules.".into() } else { lines.join("\n") })
    }

    fn tell(&self, answer: Result<String, String>) -> Ending {
        answer.map(|text| (self.emit)(Event::Notice(text))).map_or_else(Ending::Failed, |()| Ending::Finished)
    }

    /// The one way that a message joins the conversation. It is stored before anyone hears of it.
    fn record(&mut self, message: Message) {
        let message = Arc::new(message);
        self.session.push(Arc::clone(&message));
        self.save();
        (self.emit)(Event::Message(message));
    }

    fn save(&mut self) {
        let problem = self.session.save().err();
        if std::mem::replace(&mut self.unsaved, problem.is_some()) != problem.is_some() {
            (self.emit)(Event::Unsaved(problem));
        }
    }

    fn warn(&self, message: String) {
        tracing::warn!(message);
        (self.emit)(Event::Warning(message));
    }
}
