//! Treats a child and all that it starts as one.

use std::io;
use std::process::ExitStatus;
use std::sync::Mutex;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};

/// A group gets this long between the request to end and the kill.
const GRACE: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The running groups are listed for the ways out that run no destructor.
static RUNNING: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// A group is a child with its descendants: a session on Unix, and a job object on Windows.
pub struct Group {
    child: Box<dyn ChildWrapper>,
    id: u32,
}

impl Group {
    pub fn spawn(command: tokio::process::Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let child = command.wrap(KillOnDrop).spawn()?;
        let id = child.id().ok_or(io::ErrorKind::NotFound)?;
        crate::lock(&RUNNING).push(id);
        Ok(Self { child, id })
    }

    pub fn take_pipes(
        &mut self,
    ) -> Option<(tokio::process::ChildStdout, tokio::process::ChildStdin)> {
        self.child.stdout().take().zip(self.child.stdin().take())
    }

    pub async fn leader_exit(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    pub fn has_members(&self) -> bool {
        signal(self.id, Signal::Probe)
    }

    pub async fn stop(&mut self) {
        if signal(self.id, Signal::End) {
            let ended = async {
                let _ = self.leader_exit().await;
                while self.has_members() {
                    tokio::time::sleep(POLL_INTERVAL).await;
                }
            };
            if tokio::time::timeout(GRACE, ended).await.is_err() {
                signal(self.id, Signal::Kill);
            }
        }
        // This fails when nothing is left to kill.
        let _ = self.child.start_kill();
        let _ = tokio::time::timeout(GRACE, self.leader_exit()).await;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.child.start_kill();
        crate::lock(&RUNNING).retain(|&id| id != self.id);
    }
}

pub fn kill_all() {
    for &id in crate::lock(&RUNNING).iter() {
        signal(id, Signal::Kill);
    }
}

/// A signal asks whether a group is there, asks it to end, or kills it.
enum Signal {
    Probe,
    End,
    Kill,
}

/// Returns whether there was anyone to receive the signal.
#[cfg(unix)]
fn signal(session: u32, signal: Signal) -> bool {
    use rustix::process::{self, Pid, kill_process_group, test_kill_process_group};
    let mut received = false;
    for group in groups_in(session.cast_signed())
        .into_iter()
        .filter_map(Pid::from_raw)
    {
        let sent = match signal {
            Signal::Probe => test_kill_process_group(group),
            Signal::End => kill_process_group(group, process::Signal::TERM),
            Signal::Kill => kill_process_group(group, process::Signal::KILL),
        };
        received |= sent.is_ok();
    }
    received
}

/// `timeout` and shells with job control start groups of their own inside the session.
#[cfg(unix)]
fn groups_in(session: i32) -> std::collections::BTreeSet<i32> {
    let Ok(processes) = std::fs::read_dir("/proc") else {
        return groups_by_ps(session);
    };
    processes
        .flatten()
        .filter_map(|entry| group_of_member(&entry, session))
        .collect()
}

/// Returns the group of the process behind an entry of `/proc`, if that process is alive and in
/// `session`.
#[cfg(unix)]
fn group_of_member(entry: &std::fs::DirEntry, session: i32) -> Option<i32> {
    entry.file_name().to_str()?.parse::<u32>().ok()?;
    let status = std::fs::read(entry.path().join("stat")).ok()?;
    // The name is followed by the state, the parent, the group and the session.
    let mut fields = str::from_utf8(status.rsplit(|&byte| byte == b')').next()?)
        .ok()?
        .split_whitespace();
    let state = fields.next()?;
    let group = fields.nth(1)?.parse().ok()?;
    let its_session: i32 = fields.next()?.parse().ok()?;
    if state != "Z" && its_session == session {
        Some(group)
    } else {
        None
    }
}

/// This serves where there is no `/proc`, as on macOS.
#[cfg(unix)]
fn groups_by_ps(session: i32) -> std::collections::BTreeSet<i32> {
    // rustix cannot give the session 0 of the kernel's own processes.
    use nix::unistd::{Pid, getpgid, getsid};
    let Ok(listing) = std::process::Command::new("/bin/ps")
        .args(["-A", "-o", "pid=", "-o", "stat="])
        .output()
    else {
        return [session].into();
    };
    let mut groups = std::collections::BTreeSet::new();
    for line in String::from_utf8_lossy(&listing.stdout).lines() {
        let Some((id, state)) = line.trim().split_once(' ') else {
            continue;
        };
        let Ok(id) = id.parse() else { continue };
        let process = Some(Pid::from_raw(id));
        let is_member =
            !state.trim().starts_with('Z') && getsid(process) == Ok(Pid::from_raw(session));
        if is_member && let Ok(group) = getpgid(process) {
            groups.insert(group.as_raw());
        }
    }
    groups
}

/// A job object has no gentle end, and is killed when its handle closes.
#[cfg(not(unix))]
fn signal(_: u32, _: Signal) -> bool {
    false
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn both_listings_find_a_group_that_a_child_has_started() {
        let mut command = tokio::process::Command::new("bash");
        command
            .args(["-c", "set -m; sleep 99 & echo; wait"])
            .stdin(std::process::Stdio::piped())
            .stdout(std::process::Stdio::piped());
        let mut group = Group::spawn(command).unwrap();
        group.take_pipes().unwrap().0.read_u8().await.unwrap();
        let found = [groups_in, groups_by_ps].map(|list| list(group.id.cast_signed()).len());
        group.stop().await;
        assert_eq!(found, [2, 2]);
    }
}
