//! Spawns and supervises. Nothing else in redraft starts a process.
//!
//! Every child gets its own session, no terminal and drained pipes, and its whole group is stopped with it.

mod daemon;
mod group;
mod jobs;
mod memory;
mod programs;
mod sandbox;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub use daemon::Daemon;
use group::Group;
pub use group::kill_all;
pub use jobs::Jobs;
pub use memory::return_free_memory;
pub use programs::{shell, shell_name, words};
pub use sandbox::Sandbox;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::text::output::Capture;

/// A process that left the group may hold the pipes for ever, so their end is awaited only this long.
const DRAIN: Duration = Duration::from_millis(300);
const NO_EDITOR: &str = "sh -c 'echo \"no editor can open here: pass the text with a flag or a file\" >&2; exit 1' --";
const ENVIRONMENT: [(&str, &str); 8] = [
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("EDITOR", NO_EDITOR),
    ("VISUAL", NO_EDITOR),
    ("GIT_EDITOR", NO_EDITOR),
    ("REDRAFT", "1"),
];

pub struct Spec {
    pub command: Vec<OsString>,
    pub folder: PathBuf,
    /// With input, errors are kept apart from the output. Without, both come in the order that they were written.
    pub input: Option<String>,
    pub hidden_variables: Vec<String>,
    pub sandbox: Option<Sandbox>,
    pub output_bytes: usize,
}

/// The one child that gets the terminal: the user's own editor. `command` may have arguments of its own.
pub fn run_in_terminal(command: &str, file: &std::path::Path) -> io::Result<ExitStatus> {
    let words = programs::words(command);
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    std::process::Command::new(programs::startable(program.as_ref())).args(arguments).arg(file).status()
}

/// Stops this process as Ctrl+Z would, until the shell lets it go on.
pub fn suspend() {
    #[cfg(unix)]
    let _ = signal_hook::low_level::raise(signal_hook::consts::SIGTSTP);
}

#[derive(Clone, Debug)]
pub struct Output(Arc<Mutex<Capture>>);

impl Output {
    pub fn lock(&self) -> MutexGuard<'_, Capture> {
        crate::lock(&self.0)
    }

    /// Reads until the pipe ends or nobody wants the output. `open` is dropped then.
    fn fill(mut pipe: io::PipeReader, bytes: usize, open: mpsc::Sender<()>) -> io::Result<Self> {
        let output = Self(Arc::new(Mutex::new(Capture::new(bytes))));
        let wanted = Arc::downgrade(&output.0);
        std::thread::Builder::new().name("output".into()).spawn(move || {
            let (_open, mut buffer) = (open, vec![0; 1 << 16]);
            loop {
                match (pipe.read(&mut buffer), wanted.upgrade()) {
                    (Ok(length @ 1..), Some(capture)) => Self(capture).lock().push(&buffer[..length]),
                    (Err(error), _) if error.kind() == io::ErrorKind::Interrupted => {}
                    _ => return,
                }
            }
        })?;
        Ok(output)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// `leftovers`: it left processes running, which were stopped.
    Ended {
        status: ExitStatus,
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

pub struct Child {
    group: Group,
    pub output: Output,
    pub errors: Option<Output>,
    /// Closes when every pipe has.
    pipes: mpsc::Receiver<()>,
}

fn command(
    words: &[impl AsRef<std::ffi::OsStr>],
    folder: &std::path::Path,
    hidden: &[String],
) -> io::Result<tokio::process::Command> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = tokio::process::Command::new(programs::startable(program.as_ref()));
    command.args(arguments).current_dir(folder).envs(ENVIRONMENT).stdin(Stdio::null());
    for name in hidden {
        command.env_remove(name);
    }
    Ok(command)
}

pub fn spawn(spec: Spec) -> io::Result<Child> {
    let words = [spec.sandbox.as_ref().map(Sandbox::launcher).unwrap_or_default(), spec.command].concat();
    let mut command = command(&words, &spec.folder, &spec.hidden_variables)?;
    command.envs(spec.sandbox.as_ref().and_then(|sandbox| Some(("TMPDIR", sandbox.temporary.as_ref()?))));

    let ((open, pipes), (reader, writer)) = (mpsc::channel(1), io::pipe()?);
    command.stderr(writer.try_clone()?).stdout(writer);
    let (output, mut errors) = (Output::fill(reader, spec.output_bytes, open.clone())?, None);
    if let Some(input) = spec.input {
        let ((input_reader, mut input_writer), (reader, writer)) = (io::pipe()?, io::pipe()?);
        // Python would write its caches beside a project's tool, and so end the trust in it.
        command.stdin(input_reader).stderr(writer).env("PYTHONDONTWRITEBYTECODE", "1");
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
    Ok(Child { group, output, errors, pipes })
}

impl Child {
    /// When this returns, nothing of the group runs any more, and the output is complete.
    pub async fn finish(mut self, timeout: Option<Duration>, stop: &CancellationToken) -> Exit {
        let limit = timeout.unwrap_or(Duration::MAX);
        let exit = match stop.run_until_cancelled(tokio::time::timeout(limit, self.group.leader_exit())).await {
            Some(Ok(Ok(status))) => {
                // The `tee` of a process substitution ends just after its shell.
                let _ = tokio::time::timeout(DRAIN, self.pipes.recv()).await;
                Exit::Ended { status, leftovers: self.group.has_members() }
            }
            Some(Err(_)) => Exit::TimedOut(limit),
            Some(Ok(Err(_))) | None => Exit::Stopped,
        };
        self.group.stop().await;
        let _ = tokio::time::timeout(DRAIN, self.pipes.recv()).await;
        exit
    }
}
