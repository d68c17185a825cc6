//! Runs a long-lived child, such as an MCP server.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{ChildStdin, ChildStdout};

use super::group::Group;
use super::output::Output;
use super::programs;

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
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let mut command = programs::command(words, folder, hidden)?;
        let (reader, writer) = io::pipe()?;
        command
            .envs(variables)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(writer);
        // The errors have to be read, since a full pipe would stop the child.
        let errors = Output::fill(reader, 4000, tokio::sync::mpsc::channel(1).0)?;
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
