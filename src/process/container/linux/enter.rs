//! Enters a container that another redraft has started.
//!
//! Only a process with one thread can change its namespaces, so redraft starts itself for that. The
//! network stays the user's own.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};

use nix::sched::{CloneFlags, setns};

use crate::process::foreground::{exit_code_like, leave_interrupts_to_child};
use crate::process::sandbox::linux::NOT_STARTED;
use crate::process::sandbox::linux::own_program;
use crate::text::cause;

/// With this first argument, redraft enters a container.
pub const ARGUMENT: &str = "--sandbox-enter";

pub fn command(keeper: u32, folder: &Path, words: &[OsString]) -> Command {
    let mut command = Command::new(own_program());
    command
        .arg(ARGUMENT)
        .arg(keeper.to_string())
        .arg(folder)
        .args(words);
    command
}

pub fn run(arguments: &[OsString]) -> ExitCode {
    let [keeper, folder, program, words @ ..] = arguments else {
        return ExitCode::FAILURE;
    };
    let ended = leave_interrupts_to_child()
        .and_then(|()| join(&Path::new("/proc").join(keeper).join("ns")))
        .and_then(|()| {
            Command::new(program)
                .args(words)
                .current_dir(folder)
                .status()
        });
    match ended {
        Ok(status) => exit_code_like(status),
        Err(error) => {
            eprintln!(
                "error: {} cannot be started in the stage: {}",
                program.display(),
                cause(&error)
            );
            ExitCode::from(NOT_STARTED)
        }
    }
}

fn join(namespaces: &Path) -> io::Result<()> {
    // All are opened first, since the container has a `/proc` of its own.
    let [users, processes, mounts] =
        ["user", "pid_for_children", "mnt"].map(|name| File::open(namespaces.join(name)));
    // Root's container has no user namespace of its own.
    if !same_file::is_same_file(namespaces.join("user"), "/proc/self/ns/user")? {
        setns(users?, CloneFlags::CLONE_NEWUSER)?;
    }
    setns(processes?, CloneFlags::CLONE_NEWPID)?;
    Ok(setns(mounts?, CloneFlags::CLONE_NEWNS)?)
}
