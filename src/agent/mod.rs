//! The agent: one thread that owns the session, takes commands and reports events.

mod call;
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
pub use setup::Launch;
use setup::Setup;
use tokio_util::sync::CancellationToken;

use crate::config::ConfigError;
use crate::conversation::{Message, Usage};
use crate::disk;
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
        let setup = Arc::new(Setup::load(&launch)?);
        let (session, warnings) = open_session(&launch, start)?;
        let (handle, inbox) = Handle::new(launch.mode.unwrap_or(setup.settings.mode));
        let controls = Arc::clone(&handle.controls);
        let agent = Agent { launch, setup, session, controls, emit: Arc::new(drop), unsaved: false };
        Ok(Self { agent, handle, inbox, warnings })
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    pub fn spawn(self, emit: impl Fn(Event) + Send + Sync + 'static) -> std::io::Result<()> {
        let Self { mut agent, inbox, warnings, .. } = self;
        agent.emit = Arc::new(emit);
        agent.announce(warnings);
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
                Command::Reload => {
                    self.reload_if_asked();
                    continue;
                }
                Command::Quit => break,
            };
            self.save();
            (self.emit)(Event::Ended { ending, usage });
        }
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
        if !self.controls.take_reload() {
            return;
        }
        match Setup::load(&self.launch) {
            Ok(setup) => {
                self.setup = Arc::new(setup);
                (self.emit)(Event::Notice("Reloaded the configuration.".into()));
                self.show_gauges();
            }
            Err(error) => self.warn(format!("the last good configuration stays in use: {error}")),
        }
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

    /// `None` if the turn is stopped first.
    async fn ask(&self, topic: Topic, reasons: Vec<String>, stop: &CancellationToken) -> Option<Answer> {
        let (reply, answer) = tokio::sync::oneshot::channel();
        (self.emit)(Event::Ask(Question { topic, reasons, reply }));
        let answer = stop.run_until_cancelled(answer).await.filter(|_| !stop.is_cancelled())?;
        Some(answer.unwrap_or(Answer::Nobody))
    }
}
