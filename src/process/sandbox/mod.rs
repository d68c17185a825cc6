//! Holds one process, and all that it starts, to an [`Access`]. Each system has its own means.

#[cfg(target_os = "linux")]
pub mod linux;
#[cfg(any(target_os = "macos", test))]
mod macos;

use std::ffi::OsString;
use std::io;

use super::access::{Access, Purpose};
use super::programs;

/// This says why this machine has no sandbox.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no sandbox here: {0}")]
pub struct Unavailable(&'static str);

/// What a user of Linux can do about the lack of a sandbox.
pub const LINUX_REMEDY: &str = "If `uname -r` is new enough, add landlock to the kernel's `lsm=` \
    option. In a machine that is a sandbox itself, such as gVisor, use --mode full";

/// Checks that this machine has a sandbox.
pub fn check() -> Result<(), Unavailable> {
    #[cfg(target_os = "linux")]
    let (is_there, why_not) = (
        linux::is_available(),
        "it needs Linux 6.2 or later, with Landlock on",
    );
    #[cfg(target_os = "macos")]
    let (is_there, why_not) = (macos::is_available(), "/usr/bin/sandbox-exec is missing");
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    let (is_there, why_not) = (false, "only Linux and macOS have one");

    if is_there {
        Ok(())
    } else {
        Err(Unavailable(why_not))
    }
}

/// Whether the system can tell a command's own Unix sockets from the user's. If not, a container's
/// broker does that for stream sockets.
pub fn allows_all_own_sockets() -> bool {
    #[cfg(target_os = "linux")]
    return linux::can_guard_unix_sockets();
    #[cfg(not(target_os = "linux"))]
    true
}

/// Whether a command with no container can be let reach one port of loopback, and nothing else.
pub fn can_open_one_port() -> bool {
    #[cfg(target_os = "linux")]
    return linux::can_guard_ports() && super::can_hold_calls();
    #[cfg(not(target_os = "linux"))]
    true
}

/// Says why commands get no loopback, on a Mac where that is so. This blocks.
pub fn lacks_loopback() -> Option<&'static str> {
    #[cfg(target_os = "macos")]
    if macos::users_ports().is_none() {
        return Some(
            "netstat lists no ports, so the sandbox cannot tell your servers from its own, and its \
             commands can start none. One that needs a server has to run outside the sandbox",
        );
    }
    None
}

/// Returns the words that confine the command which follows them.
pub fn launcher(access: &Access) -> io::Result<Vec<OsString>> {
    check().map_err(io::Error::other)?;
    #[cfg(target_os = "linux")]
    let mut words = linux::launcher(access)?;
    #[cfg(target_os = "macos")]
    let mut words = macos::launcher(access, macos::users_ports());
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    let mut words = Vec::new();

    if access.purpose == Purpose::Look {
        words.extend(programs::with_bare_environment());
        #[cfg(target_os = "macos")]
        words.extend(macos::path_for_looking().cloned());
    }
    Ok(words)
}
