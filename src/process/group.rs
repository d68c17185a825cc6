//! Treats a child and all that it starts as one.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};

use super::broker::Broker;
use super::session::{Signal, signal};
use super::watchdog;

/// A group gets this long between the request to end and the kill.
const GRACE: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A group is a child with its descendants: a session on Unix, and a job object on Windows.
pub struct Group {
    leader: Leader,
    id: u32,
    status: Option<ExitStatus>,
}

/// The first process of a group.
enum Leader {
    Child(Box<dyn ChildWrapper>),
    /// A container has started it, and sends its exit status on this socket.
    #[cfg(target_os = "linux")]
    Contained(tokio::net::UnixStream),
}

impl Group {
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_with(command, Broker::default())
    }

    pub fn spawn_with(command: Command, broker: Broker) -> io::Result<Self> {
        let mut command = CommandWrap::from(tokio::process::Command::from(command));
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        #[cfg(windows)]
        {
            // With a console of its own, a child cannot read our keys, draw on our screen or change
            // its modes.
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            let flags = process_wrap::tokio::CreationFlags(CREATE_NO_WINDOW);
            command.wrap(flags).wrap(process_wrap::tokio::JobObject);
        }
        let child = broker.start_alone(move || command.wrap(KillOnDrop).spawn())?;
        let id = child.id().ok_or(io::ErrorKind::NotFound)?;
        Ok(Self::new(Leader::Child(child), id))
    }

    /// Takes charge of a session that a container has started.
    #[cfg(target_os = "linux")]
    pub fn follow(id: u32, status: std::os::unix::net::UnixStream) -> io::Result<Self> {
        status.set_nonblocking(true)?;
        let status = tokio::net::UnixStream::from_std(status)?;
        Ok(Self::new(Leader::Contained(status), id))
    }

    fn new(leader: Leader, id: u32) -> Self {
        watchdog::watch(id);
        Self {
            leader,
            id,
            status: None,
        }
    }

    /// The id of the leader, which is that of the session too.
    pub fn id(&self) -> u32 {
        self.id
    }

    pub async fn leader_exit(&mut self) -> io::Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        let status = match &mut self.leader {
            Leader::Child(child) => child.inner_mut().wait().await?,
            #[cfg(target_os = "linux")]
            Leader::Contained(socket) => {
                // When a container ends, the kernel kills all that is in it.
                let raw = tokio::io::AsyncReadExt::read_i32(socket)
                    .await
                    .unwrap_or(libc::SIGKILL);
                std::os::unix::process::ExitStatusExt::from_raw(raw)
            }
        };
        self.status = Some(status);
        Ok(status)
    }

    pub fn has_members(&self) -> bool {
        signal(self.id, Signal::Probe)
    }

    pub async fn all_ended(&self) {
        while self.has_members() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Keeps the group going if redraft is killed.
    pub fn let_outlive(&self) {
        watchdog::forget(self.id);
    }

    /// Does what Ctrl+C would, and waits up to this long for all to end. Windows can only wait.
    pub async fn interrupt(&mut self, longest: Duration) {
        signal(self.id, Signal::Interrupt);
        self.ends_within(longest).await;
    }

    async fn ends_within(&mut self, longest: Duration) -> bool {
        let ended = async {
            let _ = self.leader_exit().await;
            self.all_ended().await;
        };
        tokio::time::timeout(longest, ended).await.is_ok()
    }

    pub async fn stop(&mut self) {
        if signal(self.id, Signal::End) && !self.ends_within(GRACE).await {
            signal(self.id, Signal::Kill);
        }
        self.kill();
        let _ = tokio::time::timeout(GRACE, self.leader_exit()).await;
    }

    fn kill(&mut self) {
        match &mut self.leader {
            // This fails when nothing is left to kill.
            Leader::Child(child) => drop(child.start_kill()),
            #[cfg(target_os = "linux")]
            Leader::Contained(_) => {
                if self.status.is_none() {
                    signal(self.id, Signal::Kill);
                }
            }
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Nobody has waited for this one, and it may have started groups of its own.
        if self.status.is_none() {
            signal(self.id, Signal::Kill);
        }
        self.kill();
        watchdog::forget(self.id);
    }
}

pub fn kill_all() {
    for id in watchdog::sessions() {
        signal(id, Signal::Kill);
    }
}
