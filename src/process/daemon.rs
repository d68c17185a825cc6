use std::io;
use std::path::Path;
use std::process::Stdio;

use tokio::process::{ChildStdin, ChildStdout};

use super::Output;
use super::group::Group;

/// A child that is spoken to over its standard input and output for as long as it lives.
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
        let (mut command, (reader, writer)) = (super::command(words, folder, hidden)?, io::pipe()?);
        command.envs(variables).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(writer);
        // Unread, a full pipe would stop it.
        let errors = Output::fill(reader, 4000, tokio::sync::mpsc::channel(1).0)?;
        let mut group = Group::spawn(command)?;
        let (output, input) = group.take_pipes().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { group, errors }, output, input))
    }

    pub fn last_words(&self) -> String {
        self.errors.lock().tail(2)
    }

    pub async fn end(daemon: Option<Self>) {
        if let Some(mut daemon) = daemon {
            daemon.group.stop().await;
        }
    }
}
