//! Runs a long-lived child, such as an MCP server.

use std::io;
#[cfg(unix)]
use std::os::fd::OwnedFd as OwnedPipe;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as OwnedPipe;
use std::path::Path;
use std::time::Duration;

use tokio::process::{ChildStdin, ChildStdout};
use tokio_util::sync::CancellationToken;

use super::child::{self, Child, Input, Spec};
use super::surroundings::Surroundings;

const MAX_ERROR_BYTES: usize = 4000;

/// A daemon is a child that is spoken to over its standard input and output for as long as it
/// lives.
pub struct Daemon(Child);

impl Daemon {
    pub fn spawn(
        words: &[String],
        folder: &Path,
        hidden: &[String],
        variables: Vec<(String, String)>,
        surroundings: &Surroundings,
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let mut all_variables = Vec::new();
        for (name, value) in &surroundings.variables {
            all_variables.push((name.to_string(), value.clone()));
        }
        for (name, value) in variables {
            all_variables.push((name, surroundings.respell(&value)));
        }
        let command = words
            .iter()
            .map(|word| surroundings.respell(word))
            .collect();
        let mut child = child::spawn(Spec {
            hidden_variables: hidden.to_vec(),
            variables: all_variables,
            respelling: surroundings.respelling.clone(),
            bounds: surroundings.bounds(),
            ..Spec::unconfined(command, folder.into(), Input::Dialogue, MAX_ERROR_BYTES)
        })?;
        let pipes = child.answers.take().zip(child.input.take());
        let (output, input) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let output = ChildStdout::from_std(OwnedPipe::from(output).into())?;
        let input = ChildStdin::from_std(OwnedPipe::from(input).into())?;
        Ok((Self(child), output, input))
    }

    pub fn stderr_tail(&self) -> String {
        self.0.output.lock().tail(2)
    }

    /// A child whose input has been closed gets `grace` to end by itself.
    pub async fn stop(self, grace: Duration) {
        self.0.finish(Some(grace), &CancellationToken::new()).await;
    }
}
