//! Starts a container's commands, and tells redraft how each has ended.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use process_wrap::std::{CommandWrap, ProcessSession};
use rustix::process::{Pid, WaitOptions};
use signal_hook::consts::SIGCHLD;
use signal_hook::iterator::Signals;

use super::network::{PrivateNetwork, on_own_thread};
use super::protocol::{self, RunRequest};
use crate::process::access::Network;
use crate::process::sandbox::linux::{drop_capabilities, restrict_in_container};

/// A command to start, with its streams and the socket on which redraft waits.
pub struct Order {
    pub request: RunRequest,
    /// These are the output, the errors and, if there is one, the input.
    pub streams: Vec<OwnedFd>,
    pub socket: UnixStream,
}

/// Starts commands from whichever thread it is called on.
#[derive(Clone)]
pub struct Spawner {
    network: Arc<PrivateNetwork>,
    /// The lock is held while a command starts, so that none is reaped before it is listed here.
    running: Arc<Mutex<HashMap<Pid, UnixStream>>>,
}

impl Spawner {
    /// Also starts the thread that reaps the commands, and all orphans of the container.
    pub fn start(network: Arc<PrivateNetwork>) -> io::Result<Self> {
        let spawner = Self {
            network,
            running: Arc::default(),
        };
        let mut endings = Signals::new([SIGCHLD])?;
        let reaper = spawner.clone();
        std::thread::Builder::new().spawn(move || {
            for _ in &mut endings {
                reaper.reap();
            }
        })?;
        Ok(spawner)
    }

    pub fn carry_out(&self, order: Order) {
        let Order {
            request,
            streams,
            socket,
        } = order;
        let mut running = crate::lock(&self.running);
        // Confinement cannot be taken back, so each command gets a thread that ends with its start.
        match on_own_thread(|| self.confine_and_spawn(request, streams, &socket)) {
            Ok(process) => {
                let _ = protocol::send_descriptors(&socket, &[]);
                running.insert(process, socket);
            }
            Err(error) => protocol::send_error(&socket, &error),
        }
    }

    fn confine_and_spawn(
        &self,
        request: RunRequest,
        streams: Vec<OwnedFd>,
        socket: &UnixStream,
    ) -> io::Result<Pid> {
        // The broker cannot look into this process, and so refuses any open of it that is held.
        let no_input = File::open("/dev/null")?;
        if let Some(access) = &request.access {
            if access.network == Network::Private {
                self.network.enter()?;
            }
            restrict_in_container(access, request.sockets)?;
        }
        // The listener goes first, since this thread's own calls are held from here on.
        let listener = request.held.begin()?;
        protocol::send_descriptors(socket, listener.as_ref().map(AsFd::as_fd).as_slice())?;
        drop(listener);
        drop_capabilities()?;

        let mut streams = streams.into_iter().chain([no_input.into()]);
        let mut next_stream = || streams.next().map_or_else(Stdio::null, Stdio::from);
        let mut command = Command::new(request.program);
        command
            .args(request.arguments)
            .current_dir(request.folder)
            .env_clear()
            .envs(request.variables)
            .stdout(next_stream())
            .stderr(next_stream())
            .stdin(next_stream());
        protocol::report_process_id(&mut command, socket)?;
        let child = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
        Ok(Pid::from_raw(child.id().cast_signed()).ok_or(io::ErrorKind::NotFound)?)
    }

    fn reap(&self) {
        let mut running = crate::lock(&self.running);
        while let Ok(Some((process, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            if let Some(mut socket) = running.remove(&process) {
                let _ = socket.write_all(&status.as_raw().to_be_bytes());
            }
        }
    }
}
