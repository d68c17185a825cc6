//! Runs a long-lived child, such as an MCP server.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{ChildStdin, ChildStdout};

use super::child::Bounds;
use super::group::Group;
use super::output::Output;
use super::surroundings::Surroundings;
use super::{programs, sandbox};

/// A daemon is a child that is spoken to over its standard input and output for as long as it
/// lives.
pub struct Daemon {
    group: Group,
    errors: Output,
}

impl Daemon {
    pub fn spawn(
        words: &[String],
        folder: &Path,
        hidden: &[String],
        variables: Vec<(String, String)>,
        surroundings: &Surroundings,
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let bounds = surroundings.bounds();
        let mut all_words = match &bounds {
            Bounds::Alone(access) => sandbox::launcher(access)?,
            _ => Vec::new(),
        };
        all_words.extend(words.iter().map(|word| surroundings.respell(word)));
        let mut command = programs::command(&all_words, folder, hidden)?;
        programs::respell_environment(&mut command, &surroundings.respelling);
        command.envs(surroundings.variables.clone());
        command.envs(
            variables
                .iter()
                .map(|(name, value)| (name, surroundings.respell(value))),
        );
        let (reader, writer) = io::pipe()?;
        // The errors have to be read, since a full pipe would stop the child.
        let errors = Output::fill(reader, 4000, tokio::sync::mpsc::channel(1).0)?;
        #[cfg(target_os = "linux")]
        if let Bounds::Inside(container) = bounds {
            use std::os::fd::OwnedFd;
            let ((output, its_output), (its_input, input)) = (io::pipe()?, io::pipe()?);
            let streams = super::output::Streams {
                input: Some(its_input),
                output: its_output,
                errors: writer,
            };
            let group = container.spawn(&command, streams, Default::default())?;
            let output = ChildStdout::from_std(OwnedFd::from(output).into())?;
            let input = ChildStdin::from_std(OwnedFd::from(input).into())?;
            return Ok((Self { group, errors }, output, input));
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(writer);
        let mut group = Group::spawn(command)?;
        let (output, input) = group.take_pipes().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { group, errors }, output, input))
    }

    pub fn stderr_tail(&self) -> String {
        self.errors.lock().tail(2)
    }

    /// A child whose input has been closed gets `grace` to end by itself.
    pub async fn stop(mut self, grace: Duration) {
        let _ = tokio::time::timeout(grace, self.group.leader_exit()).await;
        self.group.stop().await;
    }
}
