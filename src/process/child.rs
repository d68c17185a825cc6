//! Starts a command and follows it to its end.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::group::Group;
use super::output::Output;
use super::programs;
use super::sandbox::Sandbox;

/// A process that left the group may hold the pipes for ever, so their end is awaited only this
/// long.
const DRAIN: Duration = Duration::from_millis(300);

/// A spec says what to run, where, and within which bounds.
pub struct Spec {
    pub command: Vec<OsString>,
    pub folder: PathBuf,
    /// With input, errors are kept apart from the output. Without, both come in the order that they
    /// were written.
    pub input: Option<String>,
    pub hidden_variables: Vec<String>,
    pub sandbox: Option<Sandbox>,
    pub output_bytes: usize,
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
    /// This channel closes when every pipe has.
    pipes: mpsc::Receiver<()>,
}

pub fn spawn(spec: Spec) -> io::Result<Child> {
    let mut words = spec
        .sandbox
        .as_ref()
        .map(Sandbox::launcher)
        .unwrap_or_default();
    words.extend(spec.command);
    let mut command = programs::command(&words, &spec.folder, &spec.hidden_variables)?;
    if let Some(sandbox) = &spec.sandbox
        && let Some(temporary) = &sandbox.temporary
    {
        command.env("TMPDIR", temporary);
    }

    let (open, pipes) = mpsc::channel(1);
    let (reader, writer) = io::pipe()?;
    command.stderr(writer.try_clone()?).stdout(writer);
    let output = Output::fill(reader, spec.output_bytes, open.clone())?;
    let mut errors = None;
    if let Some(input) = spec.input {
        let (input_reader, mut input_writer) = io::pipe()?;
        let (reader, writer) = io::pipe()?;
        // Python would write its caches beside a project's tool, and so end the trust in it.
        command
            .stdin(input_reader)
            .stderr(writer)
            .env("PYTHONDONTWRITEBYTECODE", "1");
        errors = Some(Output::fill(reader, spec.output_bytes / 10, open)?);
        // A tool need not read its input.
        std::thread::Builder::new()
            .name("input".into())
            .spawn(move || drop(input_writer.write_all(input.as_bytes())))?;
    }
    let group = match &spec.sandbox {
        Some(sandbox) => sandbox.confine(|| Group::spawn(command))?,
        None => Group::spawn(command)?,
    };
    Ok(Child {
        group,
        output,
        errors,
        pipes,
    })
}

impl Child {
    /// When this returns, nothing of the group runs any more, and the output is complete.
    pub async fn finish(mut self, timeout: Option<Duration>, stop: &CancellationToken) -> Exit {
        let limit = timeout.unwrap_or(Duration::MAX);
        let exit = match stop
            .run_until_cancelled(tokio::time::timeout(limit, self.group.leader_exit()))
            .await
        {
            Some(Ok(Ok(status))) => {
                // The `tee` of a process substitution ends just after its shell.
                let _ = tokio::time::timeout(DRAIN, self.pipes.recv()).await;
                Exit::Ended {
                    status,
                    leftovers: self.group.has_members(),
                }
            }
            Some(Err(_)) => Exit::TimedOut(limit),
            Some(Ok(Err(_))) | None => Exit::Stopped,
        };
        self.group.stop().await;
        let _ = tokio::time::timeout(DRAIN, self.pipes.recv()).await;
        exit
    }
}
