//! Opens an agent, and starts its thread.

use std::io;

use super::env::{Demo, Environment, Launch};
use super::protocol::{Event, Frontend, Handle, Inbox};
use super::router::Agent;
use super::state::{OpenSession, Start};
use crate::config::ConfigError;
use crate::session::{SessionError, SessionStore};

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
        let (handle, inbox) = Handle::new();
        let env = Environment::open(launch, demo, handle.controls())?;
        env.use_starting_mode();
        let (session, warnings) = OpenSession::open(&SessionStore::of(&env.project), start)?;
        Ok(Self {
            session,
            env,
            warnings,
            handle,
            inbox,
        })
    }

    /// Whether [`super::Command::Welcome`] has anything to do.
    pub fn must_begin(&self) -> bool {
        self.env.setup().provider.is_none() || self.env.demo.is_some()
    }

    pub fn session_id(&self) -> &str {
        self.session.state.id()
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
            inbox,
            ..
        } = self;
        let frontend = Frontend::new(emit);
        session
            .transcript
            .announce_as(session.transcript.recent().to_vec(), &env, &frontend);
        frontend.warn_of_all(warnings);
        env.announce_config(&frontend);

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let serve = move || {
            runtime.block_on(
                Agent {
                    session,
                    env,
                    frontend: frontend.clone(),
                }
                .serve(inbox),
            );
            // A read that hangs on a dead mount must not hold up the exit.
            runtime.shutdown_background();
            frontend.emit(Event::Closed);
        };
        std::thread::Builder::new()
            .name("agent".into())
            .spawn(serve)?;
        Ok(())
    }
}
