//! Opens an agent, and starts its thread.

use std::io;
use std::sync::{Arc, Mutex, Weak};

use tokio::runtime::Runtime;

use super::checks::BackgroundChecks;
use super::env::{Demo, Environment, Launch, mask_event};
use super::protocol::{Command, Event, Frontend, Handle, Inbox};
use super::router::Agent;
use super::state::{DetachedTurn, OpenSession, Start, restore_mode};
use crate::config::{ConfigError, Effort};
use crate::project::Project;
use crate::provider::discovery;
use crate::session::{SessionError, SessionStore, follow_moved_project};

/// A sub-agent's turn runs inside its parent's, which takes more than the usual 2 MB in a debug
/// build. Only the part that is used takes memory.
const STACK_BYTES: usize = 8 << 20;

/// Why an agent cannot start.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Session(#[from] SessionError),
}

/// An agent that has not started. Whatever can be wrong with a start has been found by now.
pub struct Ready {
    session: OpenSession,
    env: Environment,
    /// These are the session's warnings, which wait until someone listens.
    warnings: Vec<String>,
    mode_notice: Option<String>,
    handle: Handle,
    inbox: Inbox,
}

impl Ready {
    pub fn open(launch: Launch, start: &Start) -> Result<Self, OpenError> {
        Self::new(launch, None, start)
    }

    pub fn demo(demo: Demo) -> Result<Self, OpenError> {
        Self::new(demo.launch.clone(), Some(demo), &Start::New)
    }

    fn new(launch: Launch, demo: Option<Demo>, start: &Start) -> Result<Self, OpenError> {
        if let Start::Session(id) | Start::SessionOrEmpty(id) = start {
            follow_moved_project(&launch.project, Some(id));
        }
        let (handle, inbox) = Handle::new();
        let env = Environment::open(launch, demo, handle.controls())?;
        env.use_starting_mode();
        let (session, warnings) = start.open(&SessionStore::of(&env.project))?;
        let session = OpenSession::new(session, &env);
        Ok(Self {
            mode_notice: restore_mode(&session.transcript, &env),
            session,
            env,
            warnings,
            handle,
            inbox,
        })
    }

    pub fn needs_welcome(&self) -> bool {
        self.env.setup().provider.is_none() || self.env.demo.is_some()
    }

    /// Whether [`Command::Rejoin`] has anything to do.
    pub fn has_detached_turn(&self) -> bool {
        DetachedTurn::of(&self.env.project, self.session_id()).is_some()
    }

    /// The user's own launch, also in the demo.
    pub fn users_launch(&self) -> Launch {
        match &self.env.demo {
            Some(demo) => demo.users_launch.clone(),
            None => self.env.setup().launch.clone(),
        }
    }

    pub fn project(&self) -> &Project {
        &self.env.project
    }

    pub fn session_id(&self) -> &str {
        &self.session.state.id
    }

    /// Lists the models that can be used as far as is known without asking a server. The one that a
    /// prompt would go to comes first.
    pub fn known_models(&self) -> Vec<String> {
        let setup = self.env.setup();
        let (settings, folders) = (setup.settings(), self.env.project.folders());
        let in_use = match &setup.provider {
            Some(provider) => Some(provider.model().name()),
            None => discovery::by_key(settings, folders).map(|(name, _)| name),
        };
        let Some(in_use) = in_use else {
            return Vec::new();
        };
        let mut others = discovery::known_offers(settings, folders, in_use.split('/').next());
        others.retain(|offer| offer.missing_key.is_none() && offer.name != in_use);
        std::iter::once(in_use)
            .chain(others.into_iter().map(|offer| offer.name))
            .collect()
    }

    /// The effort that the user has set.
    pub fn effort(&self) -> Option<Effort> {
        self.env.setup().settings().effort
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Starts the agent's thread. What a first screen shows has been emitted by the time that this
    /// returns.
    pub fn spawn(self, emit: impl Fn(Event) + Send + Sync + 'static) -> io::Result<()> {
        let Self {
            session,
            env,
            warnings,
            mode_notice,
            inbox,
            ..
        } = self;
        let setup = env.current_setup().clone();
        let mut frontend = Frontend::new(move |mut event| {
            mask_event(&mut event, setup.get().secrets());
            emit(event);
        });
        frontend.to_background = Arc::clone(&env.controls.to_background);
        frontend.handing_over = Arc::clone(&env.controls.handing_over);
        session
            .transcript
            .announce_as(session.transcript.recent().to_vec(), &frontend);
        frontend.warn_of_all(warnings);
        if let Some(notice) = mode_notice {
            frontend.notify(notice);
        }
        env.announce_config(&frontend);

        let runtime = shared_runtime()?;
        let serve = move || {
            runtime.block_on(
                Agent {
                    session,
                    env,
                    frontend: frontend.clone(),
                    inbox,
                    background_checks: BackgroundChecks::default(),
                }
                .serve(),
            );
            // A read that hangs on a dead mount must not hold up the exit.
            if let Some(runtime) = Arc::into_inner(runtime) {
                runtime.shutdown_background();
            }
            frontend.emit(Event::Closed);
        };
        std::thread::Builder::new()
            .name("agent".into())
            .stack_size(STACK_BYTES)
            .spawn(serve)?;
        Ok(())
    }

    /// Starts one command, and gives all the events until the agent has closed.
    pub fn run_one(self, command: Command) -> std::io::Result<impl Iterator<Item = Event>> {
        let handle = self.handle();
        let (sender, events) = std::sync::mpsc::channel();
        self.spawn(move |event| drop(sender.send(event)))?;
        handle.send(command);
        handle.send(Command::Quit);
        Ok(events
            .into_iter()
            .take_while(|event| !matches!(event, Event::Closed)))
    }
}

/// Each agent has a thread, but all have one runtime. So the task of a language server that they
/// share goes on when the agent that started it has closed.
fn shared_runtime() -> io::Result<Arc<Runtime>> {
    static RUNTIME: Mutex<Weak<Runtime>> = Mutex::new(Weak::new());
    let mut shared = crate::lock(&RUNTIME);
    if let Some(runtime) = shared.upgrade() {
        return Ok(runtime);
    }
    let runtime = Arc::new(
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?,
    );
    *shared = Arc::downgrade(&runtime);
    Ok(runtime)
}
