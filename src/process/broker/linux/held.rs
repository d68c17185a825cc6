//! Chooses which of a command's calls wait for the broker, and has the kernel hold them.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::held_calls::HeldCalls;
use super::{caller, file_calls, sockets};
use crate::process::sandbox::linux::Pretence;

/// Which calls of a command are held.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    /// Landlock has no say over modes, owners, times and attributes.
    pub(super) metadata: bool,
    pub(super) changes: bool,
    /// Every open is held, which only a project with hidden files pays for.
    pub(super) reads: bool,
    pub(super) renames: bool,
    pub(super) unix_connections: bool,
    pub(super) loopback_sockets: bool,
}

/// Whether this machine lets redraft hold a command's calls, and read what they name.
pub fn can_hold_calls() -> bool {
    static IS_POSSIBLE: OnceLock<bool> = OnceLock::new();
    *IS_POSSIBLE.get_or_init(|| {
        // Past its first level, Yama keeps even a parent out of a process's memory.
        let yama = std::fs::read("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
        // This fails where redraft itself runs under a listener.
        let probe = || HeldCalls::begin(&[], &[]).is_ok() && caller::can_read_memory();
        !Pretence::NoListener.is_on()
            && !matches!(&yama[..], b"2\n" | b"3\n")
            && std::thread::spawn(probe).join().unwrap_or(false)
    })
}

impl Held {
    /// From now on, holds these calls of this thread and of all that it starts. Returns what a
    /// [`Broker`] has to serve.
    pub fn begin(self) -> io::Result<Option<OwnedFd>> {
        if self == Self::default() {
            return Ok(None);
        }
        let groups = [
            (self.metadata, file_calls::METADATA),
            (self.changes || self.reads, file_calls::CHANGES),
            (
                self.changes || self.reads || self.renames,
                file_calls::RENAMES,
            ),
            (self.unix_connections, &sockets::CALLS),
            (self.loopback_sockets, &[libc::SYS_socket]),
        ];
        let wanted = groups.into_iter().filter(|(is_held, _)| *is_held);
        let mut always = Vec::from_iter(wanted.flat_map(|(_, calls)| calls).copied());
        // Programs do this only to a file that they have just made, and they do it to every one.
        always.retain(|&call| call != libc::SYS_fchown);
        let mut opens = file_calls::OPENS;
        if self.reads {
            always.extend(opens.iter().map(|(call, _)| call));
        }
        if self.reads || !self.changes {
            opens = &[];
        }
        Ok(Some(HeldCalls::begin(&always, opens)?.into()))
    }
}
