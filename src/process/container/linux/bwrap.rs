//! Has the system's `bwrap` make a container's namespaces, in place of the keeper.
//!
//! From 25.04 on, Ubuntu lets that one program make them without root, and denies every capability to
//! what it starts. So `init` can mount nothing and cannot leave its network: such a container holds no
//! stage, and no command that is granted the real network.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Command;

use super::init;
use super::mounts::{SHARED_MEMORY, SSH_INCLUDES};
use crate::process::sandbox::linux::{Pretence, own_program};

/// Ubuntu allows the program only at this path.
const PROGRAM: &str = "/usr/bin/bwrap";

pub fn command(keeps_shared_memory: bool) -> io::Result<Command> {
    if Pretence::NoNamespaces.is_on() {
        return Err(rustix::io::Errno::PERM.into());
    }
    let mut command = Command::new(PROGRAM);
    command
        .args([
            "--unshare-user",
            "--unshare-pid",
            "--unshare-ipc",
            "--unshare-net",
        ])
        .args(["--as-pid-1", "--cap-drop", "ALL"])
        .args(["--dev-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]);
    if keeps_shared_memory {
        command.args(["--bind", SHARED_MEMORY, SHARED_MEMORY]);
    }
    if Path::new(SSH_INCLUDES).is_dir() {
        command.args(["--tmpfs", SSH_INCLUDES]);
    }
    // An upgrade may have replaced our file, and our own `/proc` is out of sight in there. So the
    // program goes in as a descriptor, in the place of an output that nobody reads.
    command.stdout(File::open(own_program())?);
    command.args(["--", "/proc/self/fd/1", init::ARGUMENT, init::UNDER_BWRAP]);
    Ok(command)
}
