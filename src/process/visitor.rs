//! Runs the user's own program in a stage, with their terminal and no sandbox.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use super::programs;
use crate::files::Respelling;

/// Where such a program runs.
pub struct Visitor {
    /// It runs in the namespaces of this process.
    pub container: Option<u32>,
    pub folder: PathBuf,
    pub variables: Vec<(String, OsString)>,
    pub respelling: Respelling,
}

impl Visitor {
    /// With no words, it runs the user's shell.
    pub fn run(self, words: &[OsString]) -> io::Result<ExitStatus> {
        let shell = [users_shell()];
        let words = if words.is_empty() { &shell } else { words };
        let mut command = match self.container {
            #[cfg(target_os = "linux")]
            Some(container) => {
                super::container::linux::enter::command(container, &self.folder, words)
            }
            _ => {
                let mut command = Command::new(programs::startable(&words[0]));
                command.args(&words[1..]).current_dir(&self.folder);
                command
            }
        };
        programs::respell_environment(&mut command, &self.respelling);
        command
            .envs(self.variables)
            .env("REDRAFT_STAGE", "1")
            .status()
    }
}

fn users_shell() -> OsString {
    let (name, usual) = if cfg!(windows) {
        ("COMSPEC", "cmd")
    } else {
        ("SHELL", "/bin/sh")
    };
    std::env::var_os(name).unwrap_or(usual.into())
}
