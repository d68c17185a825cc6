//! Starts and supervises processes. Nothing else in redraft starts one.
//!
//! Every child gets its own session, no terminal and drained pipes, and its whole group is stopped
//! with it.

mod access;
mod broker;
mod child;
mod container;
mod daemon;
mod drives;
mod group;
mod helper;
mod jobs;
mod output;
mod ports;
mod programs;
mod proxy;
pub mod sandbox;
mod session;
mod shell;
mod surroundings;
mod watchdog;

use std::io;
use std::process::{ExitStatus, Stdio};

pub use access::{
    Access, Cache, ClosedHome, GIT_PROGRAMS, HiddenFiles, Network, Purpose, StandIn,
    existing_ancestor, missing_caches, opened_in_home, refillable_caches, scratch_places,
    secret_variables, temporary_folders,
};
pub use broker::{FileCall, HeldCommand, Ruling, Witness, can_hold_calls};
pub use child::{Bounds, Child, Confined, Exit, Input, Spec, spawn};
pub use container::{Container, Mount, remedy};
pub use daemon::Daemon;
pub use group::kill_all;
pub use helper::{run_as_helper, start_detached};
pub use jobs::{Job, JobCounter, JobError, JobSpec, Jobs};
pub use ports::{FailedConnections, UsersPorts, users_listening_ports};
pub use programs::{installed, words};
pub use proxy::{HostAnswer, HostQuestion, HostRules, Proxy};
pub use shell::Shell;
pub use surroundings::Surroundings;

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

/// Opens a page if this machine has a desktop. The user is shown its address either way.
pub fn open_in_browser(page: &str) {
    let is_set = |name| crate::config::variable(name).is_some();
    let mut words = match crate::config::variable("BROWSER") {
        Some(browser) => programs::words(&browser),
        None if is_set("SSH_CONNECTION") => return,
        None if cfg!(windows) => vec!["rundll32".into(), "url.dll,FileProtocolHandler".into()],
        None if cfg!(target_os = "macos") => vec!["open".into()],
        None if is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") => vec!["xdg-open".into()],
        None => return,
    };
    words.push(page.into());
    let Ok(mut command) = programs::command(&words, &std::env::temp_dir(), &[]) else {
        return;
    };
    command.stdout(Stdio::null()).stderr(Stdio::null());
    // The browser may outlive redraft, so it is not supervised.
    std::thread::spawn(move || command.status());
}

/// Stops this process as Ctrl+Z would, until the shell lets it go on.
pub fn suspend() {
    #[cfg(unix)]
    let _ = signal_hook::low_level::raise(signal_hook::consts::SIGTSTP);
}
