//! Starts and supervises processes. Nothing else in redraft starts one.
//!
//! Every child gets its own session, no terminal and drained pipes, and its whole group is stopped
//! with it. Only the user's editor, their shell in a stage and a commit that is signed keep the
//! terminal.

mod access;
mod broker;
mod child;
mod container;
mod daemon;
mod drives;
mod foreground;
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
mod visitor;
mod watchdog;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

pub use access::{
    Access, Cache, ClosedHome, GIT_PROGRAMS, HiddenFiles, Network, Purpose, StandIn,
    existing_ancestor, missing_caches, opened_in_home, refillable_caches, scratch_places,
    secret_variables, temporary_folders,
};
pub use broker::{FileCall, HeldCommand, Ruling, Witness, can_hold_calls};
pub use child::{Bounds, Child, Confined, Exit, Input, Spec, spawn};
pub use container::{Container, Mount, path_in, remedy};
pub use daemon::Daemon;
pub use foreground::{exit_code_like, leave_interrupts_to_child, shell_code};
pub use group::kill_all;
pub use helper::{leave_terminal, run_as_helper, start_detached, start_in_background};
pub use jobs::{Job, JobCounter, JobError, JobSpec, Jobs};
pub use output::Output;
pub use ports::{FailedConnections, UsersPorts, users_listening_ports};
pub use programs::{installed, words};
pub use proxy::{HostAnswer, HostQuestion, HostRules, Proxy};
pub use shell::Shell;
pub use surroundings::Surroundings;
pub use visitor::Visitor;

/// Runs a program that may open the terminal, as one does that asks for a passphrase. Returns all that
/// it has printed. This blocks.
pub fn run_near_terminal(
    words: &[OsString],
    folder: &Path,
    variables: Vec<(String, OsString)>,
) -> io::Result<(ExitStatus, String)> {
    let mut command = programs::command(words, folder, &[])?;
    command
        .envs(std::env::var_os("TERM").map(|kind| ("TERM", kind)))
        .envs(variables);
    let output = command.output()?;
    Ok((
        output.status,
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
    ))
}

/// Runs the user's own editor, which gets the terminal. `command` may have arguments of its own.
pub fn run_in_terminal(command: &str, file: &Path) -> io::Result<ExitStatus> {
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
