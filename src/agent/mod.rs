//! The agent: one thread that owns the session, takes commands and reports events.

mod budget;
mod call;
mod compact;
mod consent;
mod delegate;
mod demo;
mod diagnose;
mod dispatch;
mod extensions;
mod first_run;
mod guard;
mod handle;
mod history;
mod hooks;
mod models;
mod protocol;
mod request;
mod response;
mod retry;
mod secrets;
mod serve;
mod sessions;
mod setup;
mod status_info;
mod turn;
mod typed;

use std::sync::Arc;

use delegate::Team;
pub use demo::Demo;
pub use handle::Handle;
use handle::{Controls, Inbox};
pub use protocol::*;
use setup::Setup;
pub use setup::{Launch, ProjectConfig};

use crate::apply::Applier;
use crate::config::ConfigError;
use crate::conversation::Message;
use crate::mcp::McpHub;
use crate::policy::Grant;
use crate::session::{Claimed, PromptHistory, Recalled, Session, SessionError, SessionStore};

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

impl From<SessionError> for Ending {
    fn from(error: SessionError) -> Self {
        Self::Failed(error.to_string())
    }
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
    /// The provider has refused the signatures in this many steps.
    unsealed_steps: usize,
    told_of_cut: bool,
    demo: Option<Demo>,
    hub: Arc<McpHub>,
    /// Those that have been reported.
    broken_hooks: Vec<String>,
    is_delegate: bool,
    team: Team,
}

/// An agent that has not started. Whatever can be wrong with a start has been found by now.
pub struct Ready {
    agent: Agent,
    handle: Handle,
    inbox: Inbox,
    warnings: Vec<String>,
    /// A long session, and its last messages to show while the rest loads.
    unloaded: Option<(Claimed, Vec<Arc<Message>>)>,
}

impl Ready {
    pub fn open(launch: Launch, start: &Start) -> Result<Self, OpenError> {
        let setup = Arc::new(Setup::load(&launch, &McpHub::default(), None)?);
        let catalog = SessionStore::new(&launch.folders, &launch.project);
        let ((session, warnings), unloaded) =
            match claim(&catalog, start)?.map(|claimed| (claimed.end_if_long(), claimed)) {
                Some((None, claimed)) => (claimed.load()?, None),
                long => ((catalog.create(), Vec::new()), long.and_then(|(end, claimed)| Some((claimed, end?)))),
            };
        let (handle, inbox) = Handle::new(launch.mode.unwrap_or(setup.settings.mode));
        let agent = Agent::new(launch, setup, session, Arc::clone(&handle.controls));
        Ok(Self { agent, handle, inbox, warnings, unloaded })
    }

    /// For a front end that has no screen to show early.
    pub fn loaded(mut self) -> Result<Self, OpenError> {
        if let Some((claimed, _)) = self.unloaded.take() {
            (self.agent.session, self.warnings) = claimed.load()?;
        }
        Ok(self)
    }

    pub fn demo(demo: Demo) -> Result<Self, OpenError> {
        let mut ready = Self::open(demo.launch.clone(), &Start::New)?;
        ready.agent.demo = Some(demo);
        Ok(ready)
    }

    /// Whether [`Command::Begin`] has anything to do.
    pub fn must_begin(&self) -> bool {
        self.agent.setup.provider.is_none() || self.agent.demo.is_some()
    }

    pub fn session_id(&self) -> &str {
        self.agent.session.id()
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    pub fn spawn(self, emit: impl Fn(Event) + Send + Sync + 'static) -> std::io::Result<()> {
        self.introduce(emit)()
    }

    /// Emits what a first screen shows, and returns what starts the agent's thread.
    pub fn introduce(self, emit: impl Fn(Event) + Send + Sync + 'static) -> impl FnOnce() -> std::io::Result<()> {
        let Self { mut agent, inbox, warnings, unloaded, .. } = self;
        agent.emit = Arc::new(emit);
        agent.announce(warnings);
        let (unloaded, end) = unloaded.unzip();
        if let Some(history) = end {
            (agent.emit)(Event::Opened { session: None, history });
        }
        agent.show_surroundings();
        move || agent.spawn(inbox, unloaded)
    }
}

/// `None` for a new session.
fn claim(catalog: &SessionStore, start: &Start) -> Result<Option<Claimed>, SessionError> {
    match start {
        Start::New => Ok(None),
        Start::Newest => catalog.claim(None).map(Some),
        Start::Session(id) => catalog.claim(Some(id)).map(Some),
    }
}

impl Agent {
    fn new(launch: Launch, setup: Arc<Setup>, session: Session, controls: Arc<Controls>) -> Self {
        Self {
            launch,
            setup,
            session,
            controls,
            emit: Arc::new(drop),
            unsaved: false,
            applier: Applier::default(),
            visited: Vec::new(),
            problems: Vec::new(),
            unsealed_steps: 0,
            told_of_cut: false,
            demo: None,
            hub: Arc::default(),
            broken_hooks: Vec::new(),
            is_delegate: false,
            team: Team::default(),
        }
    }

    /// Every message, at the cost of reading those that are shelved.
    fn recall(&self) -> Recalled {
        let all = self.session.recall();
        all.warning.iter().for_each(|warning| self.warn(warning.clone()));
        all
    }

    fn announce(&self, warnings: Vec<String>) {
        let session = self.demo.is_none().then(|| self.session.id().into());
        (self.emit)(Event::Opened { session, history: self.recall().messages });
        self.show_status();
        for warning in warnings {
            self.warn(warning);
        }
    }

    fn show_surroundings(&self) {
        let (Launch { folders, project, .. }, settings) = (&self.launch, &self.setup.settings);
        let (commands, resources) = self.own_commands_and_resources();
        (self.emit)(Event::Configured(Arc::new(UiConfig {
            ui: settings.ui.clone(),
            keys: settings.keys.clone(),
            themes: folders.themes(),
            scratch: folders.data().into(),
            workspace: Arc::clone(&self.setup.workspace),
            prompts: PromptHistory::new(folders, project),
            commands,
            resources,
        })));
    }

    fn reload_if_asked(&mut self) {
        if self.hub.take_news() {
            self.reload();
        }
        if self.controls.take_reload() && self.reload() {
            (self.emit)(Event::Notice(format!(
                "Reloaded: {}.",
                crate::text::count(self.setup.tools.specs().len(), "tool")
            )));
        }
    }

    /// Whether that worked. If not, the last good setup stays.
    fn reload(&mut self) -> bool {
        let loaded = Setup::load(&self.launch, &self.hub, Some(&self.setup)).map(|setup| self.setup = Arc::new(setup));
        let failure = loaded.as_ref().err().map(|error| format!("the last good configuration stays in use: {error}"));
        self.connect_servers();
        self.report_problems(self.setup.warnings().into_iter().chain(failure).collect());
        self.show_status();
        self.show_surroundings();
        loaded.is_ok()
    }

    fn report_problems(&mut self, problems: Vec<String>) {
        problems
            .iter()
            .filter(|problem| !self.problems.contains(problem))
            .for_each(|problem| self.warn(problem.clone()));
        self.problems = problems;
    }

    fn notify(&self, text: String) -> Result<(), Ending> {
        (self.emit)(Event::Notice(text));
        Ok(())
    }

    /// The one way that a message joins the conversation. It is stored before anyone hears of it.
    fn record(&mut self, mut message: Message) {
        self.hide_keys(&mut message);
        let seen: Vec<_> = match &mut message {
            Message::ToolResult(outcome) | Message::Hook(outcome) => {
                let report = &mut outcome.report;
                report.for_model.seen.iter_mut().chain(&mut report.for_model.also_seen).collect()
            }
            Message::User(prompt) => prompt.attachments.iter_mut().flat_map(|file| &mut file.seen).collect(),
            _ => Vec::new(),
        };
        seen.into_iter().filter_map(|seen| seen.content.take()).for_each(|text| self.applier.remember(text.text()));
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
