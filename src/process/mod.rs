//! Starts and supervises processes. Nothing else in redraft starts one.
//!
//! Every child gets its own session, no terminal and drained pipes, and its whole group is stopped
//! with it.

mod access;
mod child;
mod container;
mod daemon;
mod group;
mod helper;
mod jobs;
mod output;
mod ports;
mod programs;
pub mod sandbox;
mod session;
mod watchdog;

use std::io;
use std::process::ExitStatus;

pub use access::{
    Access, Cache, GIT_PROGRAMS, Network, Purpose, existing_ancestor, missing_caches,
    temporary_folders,
};
pub use child::{Bounds, Child, Confined, Exit, Input, Spec, spawn};
pub use container::{Container, remedy};
pub use daemon::Daemon;
pub use group::kill_all;
pub use helper::run_as_helper;
pub use jobs::{Job, JobError, JobSpec, Jobs};
pub use ports::{FailedConnections, UsersPorts, users_listening_ports};
pub use programs::{installed, shell, shell_name, words};

/// Runs the one child that gets the terminal: the user's own editor. `command` may have arguments
/// of its own.
pub fn run_in_terminal(command: &str, file: &std::path::Path) -> io::Result<ExitStatus> {
    let words = programs::words(command);
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    std::process::Command::new(programs::startable(program.as_ref()))
        .args(arguments)
        .arg(file)
        .status()
}

/// Stops this process as Ctrl+Z would, until the shell lets it go on.
pub fn suspend() {
    #[cfg(unix)]
    let _ = signal_hook::low_level::raise(signal_hook::consts::SIGTSTP);
}
