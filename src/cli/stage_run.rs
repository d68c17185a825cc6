//! Implements `redraft stage run`.
//!
//! If the session is open in another redraft, that one opens the view. Otherwise this process starts
//! an agent to do so. The way in is the same.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::common::{say, warn};
use super::driver;
use crate::agent::{Command, Ending, Event, Handle, Launch, OpenError, StageCommand, Start};
use crate::process::{exit_code_like, leave_interrupts_to_child};
use crate::session::SessionError;
use crate::stage::{StageFolder, Visit};

const POLL: Duration = Duration::from_millis(20);
/// The user is told of a longer wait.
const QUIET_WAIT: Duration = Duration::from_secs(2);

pub fn run(session: &str, command: &[OsString], here: &Launch) -> Result<ExitCode> {
    let folder = StageFolder::of_session(&here.project, session);
    let require_stage = || {
        if !folder.exists() {
            bail!("that session has no stage; `redraft stage list` shows those that have");
        }
        Ok(())
    };
    require_stage()?;
    let visit = Visit::begin(&folder).context("the stage cannot be entered")?;
    let mut host = Host::start(session)?;
    let mut tell_at = Some(Instant::now() + QUIET_WAIT);
    let entrance = loop {
        if let Some(entrance) = visit.entrance() {
            break entrance;
        }
        if host.is_some() {
            bail!("the stage cannot be entered; check that redraft's data folder has room");
        }
        if tell_at.take_if(|at| *at < Instant::now()).is_some() {
            say("Waiting for the redraft that has this session to end its turn.");
        }
        std::thread::sleep(POLL * 5);
        require_stage()?;
        host = Host::start(session)?;
    };

    if command.is_empty() {
        say("This shell is in the stage. What you change here is staged too. `exit` leaves it.");
    }
    leave_interrupts_to_child()?;
    let ended = visit.run(entrance, command);
    if visit.entrance().is_none() {
        say("warning: the stage was closed meanwhile");
    }
    drop(visit);
    match host {
        Some(host) => host.close(&folder),
        // The session records the changes in a moment, and a `redraft stage diff` may follow at once.
        None => drop(wait_until(
            || !folder.is_visited() || folder.has_visitor(),
            QUIET_WAIT,
        )),
    }
    let program = command
        .first()
        .map_or("your shell".into(), |program| program.to_string_lossy());
    Ok(exit_code_like(ended.with_context(|| {
        format!("{program} cannot be started in the stage")
    })?))
}

/// An agent of this process that keeps the view open.
struct Host {
    agent: Handle,
    events: Receiver<Event>,
}

impl Host {
    /// Returns `None` if another redraft has the session.
    fn start(session: &str) -> Result<Option<Self>> {
        let ready = match driver::open(&Start::Session(session.into())) {
            Err(error)
                if matches!(
                    error.downcast_ref(),
                    Some(OpenError::Session(
                        SessionError::InUse(_) | SessionError::Detached(_)
                    ))
                ) =>
            {
                return Ok(None);
            }
            opened => opened?,
        };
        let (sender, events) = mpsc::channel();
        let host = Self {
            agent: ready.handle(),
            events,
        };
        // A question that is dropped has nobody to answer it.
        ready.spawn(move |event| match event {
            Event::Warning(warning) => warn(warning),
            Event::Ended { .. } | Event::Closed => drop(sender.send(event)),
            _ => {}
        })?;
        host.agent.send(Command::Stage(StageCommand::Open));
        match host.events.recv()? {
            Event::Ended {
                ending: Ending::Failed(why) | Ending::Unusable(why),
                ..
            } => bail!(why),
            _ => Ok(Some(host)),
        }
    }

    /// To close the view would kill whoever else has come in.
    fn close(self, folder: &StageFolder) {
        if !wait_until(|| !folder.has_visitor(), QUIET_WAIT) {
            say("Waiting for another `redraft stage run` to end, which needs this one.");
            wait_until(|| !folder.has_visitor(), Duration::MAX);
        }
        self.agent.send(Command::Quit);
        let _ = self
            .events
            .iter()
            .find(|event| matches!(event, Event::Closed));
    }
}

/// Returns whether it has come true in time.
fn wait_until(holds: impl Fn() -> bool, longest: Duration) -> bool {
    let began = Instant::now();
    while !holds() {
        if began.elapsed() > longest {
            return false;
        }
        std::thread::sleep(POLL);
    }
    true
}
