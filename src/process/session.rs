//! Finds and signals the processes of one Unix session. On Windows, a job object does that.

/// A signal asks whether a session is there, asks it to end, or kills it.
pub enum Signal {
    Probe,
    /// This is what Ctrl+C sends.
    Interrupt,
    End,
    Kill,
}

/// A live process of a session.
#[cfg(unix)]
pub struct Member {
    #[cfg_attr(
        not(target_os = "linux"),
        allow(dead_code, reason = "only Linux looks for a process's ports")
    )]
    pub process: i32,
    group: i32,
}

/// Returns whether there was anyone to receive the signal.
#[cfg(unix)]
pub fn signal(session: u32, signal: Signal) -> bool {
    use rustix::process::{self, Pid, kill_process_group, test_kill_process_group};

    // `timeout` and shells with job control start groups of their own inside the session.
    let groups: std::collections::BTreeSet<i32> =
        members(session).iter().map(|member| member.group).collect();
    let mut received = false;
    for group in groups.into_iter().filter_map(Pid::from_raw) {
        let sent = match signal {
            Signal::Probe => test_kill_process_group(group),
            Signal::Interrupt => kill_process_group(group, process::Signal::INT),
            Signal::End => kill_process_group(group, process::Signal::TERM),
            Signal::Kill => kill_process_group(group, process::Signal::KILL),
        };
        received |= sent.is_ok();
    }
    received
}

/// A job object has no gentle end, and is killed when its handle closes.
#[cfg(not(unix))]
pub fn signal(_: u32, _: Signal) -> bool {
    false
}

#[cfg(target_os = "linux")]
pub fn members(session: u32) -> Vec<Member> {
    let session = session.cast_signed();
    match std::fs::read_dir("/proc") {
        Ok(processes) => processes
            .flatten()
            .filter_map(|entry| member_at(&entry, session))
            .collect(),
        Err(_) => members_by_ps(session),
    }
}

#[cfg(all(unix, not(target_os = "linux")))]
pub fn members(session: u32) -> Vec<Member> {
    members_by_ps(session.cast_signed())
}

/// Returns the process behind an entry of `/proc`, if it is alive and in `session`.
#[cfg(target_os = "linux")]
fn member_at(entry: &std::fs::DirEntry, session: i32) -> Option<Member> {
    use nix::unistd::{Pid, getsid};
    use procfs::FromRead;

    let process = entry.file_name().to_str()?.parse().ok()?;
    // A desktop has hundreds of processes, and this rules one out without opening a file.
    if getsid(Some(Pid::from_raw(process))).ok()?.as_raw() != session {
        return None;
    }
    let stat = procfs::process::Stat::from_file(entry.path().join("stat")).ok()?;
    (stat.state != 'Z' && stat.session == session).then_some(Member {
        process,
        group: stat.pgrp,
    })
}

/// This serves where there is no `/proc`, as on macOS.
#[cfg(unix)]
fn members_by_ps(session: i32) -> Vec<Member> {
    // rustix cannot give the session 0 of the kernel's own processes.
    use nix::unistd::{Pid, getpgid, getsid};

    let mut ps = std::process::Command::new("/bin/ps");
    let Ok(listing) = ps.args(["-A", "-o", "pid=", "-o", "stat="]).output() else {
        return vec![Member {
            process: session,
            group: session,
        }];
    };
    let mut members = Vec::new();
    for line in String::from_utf8_lossy(&listing.stdout).lines() {
        let Some((id, state)) = line.trim().split_once(' ') else {
            continue;
        };
        let Ok(process) = id.parse() else { continue };
        let id = Some(Pid::from_raw(process));
        let is_member = !state.trim().starts_with('Z') && getsid(id) == Ok(Pid::from_raw(session));
        if is_member && let Ok(group) = getpgid(id) {
            members.push(Member {
                process,
                group: group.as_raw(),
            });
        }
    }
    members
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::{Command, Stdio};

    use process_wrap::std::{CommandWrap, ProcessSession};

    use super::*;

    #[test]
    fn both_listings_find_a_group_that_a_child_has_started() {
        let mut command = Command::new("bash");
        command
            .args(["-c", "set -m; sleep 99 & echo; wait"])
            .stdout(Stdio::piped());
        let mut child = CommandWrap::from(command)
            .wrap(ProcessSession)
            .spawn()
            .unwrap();
        child.stdout().take().unwrap().read_exact(&mut [0]).unwrap();
        let session = child.id();
        let found = [members(session), members_by_ps(session.cast_signed())];
        signal(session, Signal::Kill);
        for members in found {
            assert!(members.len() == 2 && members[0].group != members[1].group);
        }
    }
}
