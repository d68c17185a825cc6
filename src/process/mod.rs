//! Starts and supervises processes. Nothing else in redraft starts one.
//!
//! Every child gets its own session, no terminal and drained pipes, and its whole group is stopped
//! with it.

mod child;
mod daemon;
mod group;
mod jobs;
mod output;
mod programs;
mod sandbox;

use std::io;
use std::process::ExitStatus;

pub use child::{Child, Exit, Spec, spawn};
pub use daemon::Daemon;
pub use group::kill_all;
pub use jobs::Jobs;
pub use programs::{shell, shell_name, words};
pub use sandbox::Sandbox;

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
