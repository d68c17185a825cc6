//! The sandbox, and the commands that it lets run unasked.
//!
//! These need Landlock, and some need namespaces too. Where the machine lacks one, they check that
//! redraft says so.

mod domains;
mod fallback;
mod grants;
mod hidden;
mod home;
#[cfg(target_arch = "x86_64")]
mod i386;
mod jobs;
mod ports;
mod reach;
mod read_only;
mod site;
mod situation;

use std::net::TcpListener;
use std::path::PathBuf;

use crate::support::*;

/// A world whose sandbox has all its abilities.
pub fn contained() -> Option<World> {
    let world = sandboxed()?;
    let report = world.redraft(&["doctor"]).stdout;
    if report.contains("auto mode can use all of it") {
        return Some(world);
    }
    assert_has(report, "To mend that");
    skip_without_sandbox("namespaces are refused");
    None
}

/// A folder that no sandboxed command may write. Every world lies in the temporary folder, which
/// they may.
fn elsewhere() -> Option<(tempfile::TempDir, PathBuf)> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let path = folder.path().canonicalize().unwrap();
    let is_temporary = path.starts_with("/tmp") || path.starts_with("/var/tmp");
    (!is_temporary).then_some((folder, path))
}

fn in_auto(world: &World, answers: impl IntoIterator<Item = Answer>) -> Terminal {
    world.server.script(answers);
    world.terminal(&["--mode", "auto", "go"], size(200, 40))
}

/// A world that pretends to have a kernel with this lack. With "" it has the real one.
fn on_kernel_with(lack: &str) -> Option<World> {
    let mut world = contained()?;
    world
        .environment
        .push(("REDRAFT_TEST_SANDBOX", lack.into()));
    Some(world)
}

fn python(script: &str) -> Answer {
    shell(&format!("python3 - <<'END'\n{script}\nEND"))
}

/// Stands for a service of the user's own.
fn users_service() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn connect_to(port: u16) -> Answer {
    shell(&format!("exec 3<>/dev/tcp/127.0.0.1/{port}"))
}
