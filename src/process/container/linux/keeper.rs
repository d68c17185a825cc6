//! Implements the keeper: the process that makes a container's namespaces, and starts `init` in
//! them.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sched::{CloneFlags, unshare};
use rustix::process::{getegid, geteuid};
use rustix::thread::{self, CapabilitySet};

use super::init;
use crate::process::sandbox::linux::Pretence;

/// With this first argument, redraft is a keeper.
pub const ARGUMENT: &str = "--sandbox-keeper";

/// Runs until `init` has ended. The arguments are passed on to it.
pub fn run(arguments: &[OsString]) -> io::Result<()> {
    if Pretence::NoNamespaces.is_on() || Pretence::OnlyBwrap.is_on() {
        return Err(rustix::io::Errno::PERM.into());
    }
    let namespaces = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC;
    // Root needs no user namespace, and in one it would lose its way into other users' files.
    if unshare(namespaces).is_err() {
        enter_user_namespace()?;
        unshare(namespaces)?;
    }
    Command::new("/proc/self/exe")
        .arg0("redraft")
        .arg(init::ARGUMENT)
        .args(arguments)
        .status()?;
    Ok(())
}

/// The user keeps their own ids, and gains the right to make the other namespaces.
fn enter_user_namespace() -> io::Result<()> {
    let user = geteuid().as_raw();
    let group = getegid().as_raw();
    unshare(CloneFlags::CLONE_NEWUSER).map_err(|error| match error {
        // The kernel's words for this are those of a full disk.
        nix::Error::ENOSPC => io::Error::other("user.max_user_namespaces allows no more"),
        other => other.into(),
    })?;
    std::fs::write("/proc/self/setgroups", "deny")?;
    std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;

    // Only ambient capabilities last when an ordinary user starts a program.
    let needed = [
        CapabilitySet::SYS_ADMIN,
        CapabilitySet::NET_ADMIN,
        CapabilitySet::SYS_PTRACE,
        // An overlay works on its layers with the rights of whoever has mounted it.
        CapabilitySet::DAC_OVERRIDE,
        CapabilitySet::FOWNER,
        CapabilitySet::CHOWN,
        CapabilitySet::FSETID,
    ];
    let mut capabilities = thread::capabilities(None)?;
    capabilities.inheritable = needed.into_iter().collect();
    thread::set_capabilities(None, capabilities)?;
    for capability in needed {
        thread::configure_capability_in_ambient_set(capability, true)?;
    }
    Ok(())
}
