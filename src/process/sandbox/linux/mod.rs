//! Confines a process on Linux, with Landlock for files and seccomp for system calls.

mod capabilities;
mod files;
pub mod i386;
mod seam;
mod system_calls;

use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

pub use capabilities::drop_capabilities;
pub use files::{
    can_guard_ports, can_guard_unix_sockets, guard_unix_sockets, is_available, restrict_to_folder,
};
pub use seam::{Pretence, SEAM_VARIABLE};
pub use system_calls::{
    FCHMODAT2, FILE_SETATTR, METADATA_CALLS, REMOVEXATTRAT, SETXATTRAT, Sockets, X32_CALL,
};

use crate::process::access::{Access, Network, Purpose};
use crate::text::cause;

/// With this first argument, redraft confines itself and becomes another program.
pub const LAUNCH: &str = "--sandbox-launch";

/// A shell gives this exit code when it cannot start a program.
pub const NOT_STARTED: u8 = 127;

/// Confines the calling thread, and so all that it starts, inside a container.
pub fn restrict_in_container(access: &Access, sockets: Sockets) -> io::Result<()> {
    files::restrict_in_container(access).map_err(io::Error::other)?;
    system_calls::restrict(sockets, access.purpose).map_err(io::Error::other)
}

/// With no container, any socket but that to the proxy would lead to the user's own services.
fn restrict_alone(access: &Access) -> io::Result<()> {
    files::restrict_alone(access).map_err(io::Error::other)?;
    if access.purpose != Purpose::Anything {
        drop_capabilities()?;
    }
    let sockets = match (access.purpose, access.network) {
        (_, Network::Private) if access.proxy.is_some() => Sockets::OutgoingTcp,
        (Purpose::Look, _) | (_, Network::Private) => Sockets::None,
        (_, Network::Shared) => Sockets::Internet,
        (_, Network::Open) => Sockets::All,
    };
    system_calls::restrict(sockets, access.purpose).map_err(io::Error::other)
}

/// This path leads to the running program even after an upgrade has replaced its file.
pub fn own_program() -> String {
    let process = std::fs::read_link("/proc/self").unwrap_or_default();
    format!("/proc/{}/exe", process.display())
}

pub fn launcher(access: &Access) -> io::Result<Vec<OsString>> {
    let access = serde_json::to_string(access)?;
    Ok(vec![own_program().into(), LAUNCH.into(), access.into()])
}

/// Runs the command that follows a [`launcher`]. This returns only if that cannot be done.
pub fn launch(arguments: &[OsString]) -> ExitCode {
    let Err(error) = confine_and_become(arguments);
    eprintln!("{error}");
    ExitCode::from(NOT_STARTED)
}

fn confine_and_become(arguments: &[OsString]) -> io::Result<Infallible> {
    let [access, program, arguments @ ..] = arguments else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    restrict_alone(&serde_json::from_slice(access.as_encoded_bytes())?)
        .map_err(|error| io::Error::other(format!("the sandbox cannot be set up: {error}")))?;
    // An orphan then stays among redraft's descendants, into which alone Yama lets the broker look.
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let error = Command::new(program).args(arguments).exec();
    Err(io::Error::other(format!(
        "{} cannot be started: {}",
        program.display(),
        cause(&error)
    )))
}
