//! Starts a command and follows it to its end.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::access::{Access, Network};
use super::broker::{Broker, HeldCommand, Witness};
use super::container::Container;
use super::group::Group;
use super::output::{Output, Streams};
use super::ports::{FailedConnections, Forward};
use super::proxy::{Gate, Proxy};
use super::{programs, sandbox};
use crate::files::Respelling;

/// A process that left the group may hold the pipes for ever, so their end is awaited only this
/// long.
const DRAIN: Duration = Duration::from_millis(300);

/// A spec says what to run, where, and within which bounds.
pub struct Spec {
    pub command: Vec<OsString>,
    pub folder: PathBuf,
    pub input: Input,
    pub hidden_variables: Vec<String>,
    pub variables: Vec<(String, OsString)>,
    /// The way from the project's path to the one at which the child finds its files.
    pub respelling: Respelling,
    pub bounds: Bounds,
    /// It hears of the changes of a child that is sandboxed.
    pub witness: Option<Box<dyn Witness>>,
    /// This runs for as long as the child does.
    pub proxy: Option<Proxy>,
    pub output_bytes: usize,
}

impl Spec {
    /// This program gets all of our variables, and nothing holds it back.
    pub fn unconfined(
        command: Vec<OsString>,
        folder: PathBuf,
        input: Input,
        output_bytes: usize,
    ) -> Self {
        Self {
            command,
            folder,
            input,
            hidden_variables: Vec::new(),
            variables: Vec::new(),
            respelling: Respelling::default(),
            bounds: Bounds::None,
            witness: None,
            proxy: None,
            output_bytes,
        }
    }
}

/// What a child reads.
pub enum Input {
    Nothing,
    /// A child that is given a text answers with its output, so its errors are kept apart from
    /// that.
    Text(String),
    /// The pipe stays open, as [`Child::input`].
    Later,
    /// That pipe stays open, and the child's output is [`Child::answers`]. Only its errors are
    /// collected.
    Dialogue,
}

/// What holds a child back.
pub enum Bounds {
    None,
    /// The system confines this child by itself.
    Alone(Access),
    /// The child sees the container's mounts, and is not confined.
    Inside(Arc<Container>),
    Contained {
        access: Access,
        container: Arc<Container>,
        /// The user's ports stay open inside for as long as the child runs.
        forwards: Vec<Arc<Forward>>,
    },
}

/// How a child was confined, for telling later whether that has blocked it.
#[derive(Clone)]
pub struct Confined {
    pub access: Access,
    pub is_contained: bool,
    pub held: HeldCommand,
    pub gate: Option<Arc<Gate>>,
    /// These are counted only in a container's private network.
    pub failed_connections: Option<FailedConnections>,
}

/// This says how a child came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Ended {
        status: ExitStatus,
        /// It left processes running, which were stopped.
        leftovers: bool,
    },
    TimedOut(Duration),
    Stopped,
}

impl Exit {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Ended { status, .. } if status.success())
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ended { status, .. } => match status.code() {
                Some(code) => write!(f, "exit code {code}"),
                None => write!(f, "{status}"),
            },
            Self::TimedOut(limit) => write!(f, "timed out after {} s", limit.as_secs_f32()),
            Self::Stopped => f.write_str("stopped"),
        }
    }
}

/// A child is a running command, whose output is being collected.
pub struct Child {
    group: Group,
    pub output: Output,
    pub errors: Option<Output>,
    pub input: Option<io::PipeWriter>,
    pub answers: Option<io::PipeReader>,
    pub confined: Option<Confined>,
    /// This is the container, if the child listens and connects in its network.
    pub private_network: Option<Arc<Container>>,
    _forwards: Vec<Arc<Forward>>,
    _proxy: Option<Proxy>,
    /// This channel closes when every pipe has.
    pipes: mpsc::Receiver<()>,
}

/// This blocks for as long as the sandbox takes to start the child.
pub fn spawn(spec: Spec) -> io::Result<Child> {
    let mut words = match &spec.bounds {
        Bounds::Alone(access) => sandbox::launcher(access)?,
        Bounds::None | Bounds::Inside(_) | Bounds::Contained { .. } => Vec::new(),
    };
    words.extend(spec.command);
    let mut command = programs::command(&words, &spec.folder, &spec.hidden_variables)?;
    programs::respell_environment(&mut command, &spec.respelling);
    command.envs(spec.variables);
    let (open, pipes) = mpsc::channel(1);
    let (reader, writer) = io::pipe()?;
    let output = Output::fill(reader, spec.output_bytes, open.clone())?;
    let mut streams = Streams {
        input: None,
        errors: writer.try_clone()?,
        output: writer,
    };
    let mut errors = None;
    let mut input = None;
    let mut answers = None;
    if matches!(spec.input, Input::Dialogue) {
        let (reader, writer) = io::pipe()?;
        streams.output = writer;
        answers = Some(reader);
    }
    match spec.input {
        Input::Nothing => {}
        Input::Text(text) => {
            let (reader, writer) = io::pipe()?;
            errors = Some(Output::fill(reader, spec.output_bytes / 10, open)?);
            streams.errors = writer;
            streams.input = Some(pipe_with(text)?);
            // Python would write its caches beside a project's tool, and so end the trust in it.
            command.env("PYTHONDONTWRITEBYTECODE", "1");
        }
        Input::Later | Input::Dialogue => {
            let (reader, writer) = io::pipe()?;
            streams.input = Some(reader);
            input = Some(writer);
        }
    }

    let gate = spec.proxy.as_ref().map(|proxy| Arc::clone(&proxy.gate));
    let held = gate
        .as_ref()
        .map(|gate| gate.held.clone())
        .unwrap_or_default();
    let confined = match &spec.bounds {
        Bounds::None | Bounds::Inside(_) => None,
        Bounds::Alone(access) => Some(Confined {
            access: access.clone(),
            is_contained: false,
            held: held.clone(),
            gate,
            failed_connections: None,
        }),
        Bounds::Contained {
            access, container, ..
        } => Some(Confined {
            access: access.clone(),
            is_contained: true,
            held: held.clone(),
            gate,
            failed_connections: match access.network {
                Network::Private => FailedConnections::from_now_on(container),
                Network::Shared | Network::Open => None,
            },
        }),
    };
    let (group, private_network, _forwards) = match spec.bounds {
        Bounds::Contained {
            access,
            container,
            forwards,
        } => {
            let is_private = access.network == Network::Private;
            let broker = Broker::new(access, spec.witness, held);
            let group = container.spawn(&command, streams, broker)?;
            (group, is_private.then_some(container), forwards)
        }
        Bounds::Inside(container) => (
            container.spawn(&command, streams, Broker::default())?,
            None,
            Vec::new(),
        ),
        Bounds::Alone(access) => {
            let broker = Broker::new(access, spec.witness, held);
            (
                Group::spawn_with(streams.given_to(command), broker)?,
                None,
                Vec::new(),
            )
        }
        Bounds::None => (Group::spawn(streams.given_to(command))?, None, Vec::new()),
    };
    Ok(Child {
        group,
        output,
        errors,
        input,
        answers,
        confined,
        private_network,
        _forwards,
        _proxy: spec.proxy,
        pipes,
    })
}

/// A tool need not read its input, so a thread of its own does the writing.
fn pipe_with(text: String) -> io::Result<io::PipeReader> {
    let (reader, mut writer) = io::pipe()?;
    std::thread::Builder::new()
        .name("input".into())
        .spawn(move || drop(writer.write_all(text.as_bytes())))?;
    Ok(reader)
}

impl Child {
    pub fn id(&self) -> u32 {
        self.group.id()
    }

    /// When this returns, nothing of the group runs any more, and the output is complete.
    pub async fn finish(mut self, timeout: Option<Duration>, stop: &CancellationToken) -> Exit {
        let ended = self.wait(timeout, stop).await;
        self.clear_up(ended).await
    }

    /// Like [`Self::finish`], for a program that may have put the user's work aside and has to put it
    /// back. A stop gives it `grace` for that, and a kill of redraft leaves it alone.
    pub async fn finish_gently(mut self, grace: Duration, stop: &CancellationToken) -> Exit {
        self.group.let_outlive();
        let ended = self.wait(None, stop).await;
        if ended.is_err() {
            self.group.interrupt(grace).await;
        }
        self.clear_up(ended).await
    }

    /// Waits until the first process has ended, or until there is a reason to stop it. The wait can
    /// be dropped, and the child then goes on.
    pub async fn wait(
        &mut self,
        timeout: Option<Duration>,
        stop: &CancellationToken,
    ) -> Result<ExitStatus, Exit> {
        let limit = timeout.unwrap_or(Duration::MAX);
        let held = self.confined.as_ref().map(|confined| confined.held.clone());
        let held = held.unwrap_or_default();
        let time_is_up = async {
            tokio::time::sleep(limit).await;
            while held.take_has_waited() {
                tokio::time::sleep(limit).await;
            }
        };
        tokio::select! {
            biased;
            () = stop.cancelled() => Err(Exit::Stopped),
            () = held.stopped() => Err(Exit::Stopped),
            status = self.group.leader_exit() => status.map_err(|_| Exit::Stopped),
            () = time_is_up => Err(Exit::TimedOut(limit)),
        }
    }

    /// Stops all that is left of the group after [`Self::wait`], and completes the output.
    pub async fn clear_up(mut self, ended: Result<ExitStatus, Exit>) -> Exit {
        let exit = match ended {
            Ok(status) => {
                // The `tee` of a process substitution, or Python's resource tracker, ends just after
                // its parent, and closes its pipes just before it ends.
                let ended = async {
                    self.pipes.recv().await;
                    self.group.all_ended().await;
                };
                let _ = tokio::time::timeout(DRAIN, ended).await;
                Exit::Ended {
                    status,
                    leftovers: self.group.has_members(),
                }
            }
            Err(exit) => exit,
        };
        self.group.stop().await;
        let _ = tokio::time::timeout(DRAIN, self.pipes.recv()).await;
        exit
    }
}
