//! Implements `init`: a container's first process, which sets it up and then serves redraft.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};

use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use super::mounts;
use super::network::PrivateNetwork;
use super::protocol::{self, Request};
use super::spawner::{Order, Spawner};
use crate::process::access::Network;
use crate::process::sandbox::linux::{can_guard_unix_sockets, guard_unix_sockets};

/// With this first argument, redraft is a container's `init`.
pub const ARGUMENT: &str = "--sandbox-init";

/// Runs until redraft has closed the control socket, or has died.
pub fn run(arguments: &[OsString]) -> io::Result<()> {
    // Anywhere but in a new container, the mounts would land on the user's own system.
    if !rustix::process::getpid().is_init() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let control = protocol::control_socket()?;
    mounts::set_up(arguments)?;
    let network = Arc::new(PrivateNetwork::create()?);
    // No command may look into this process, which is not confined as they are.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let spawner = Spawner::start(Arc::clone(&network))?;
    let guarded = start_guarded_thread(spawner.clone())?;
    let init = Init {
        network,
        spawner,
        guarded,
    };
    protocol::send_descriptors(&control, &[])?;

    while let Ok(attached) = protocol::receive(&control) {
        let mut descriptors = attached.descriptors.into_iter();
        let Some(socket) = descriptors.next().map(UnixStream::from) else {
            continue;
        };
        if let Err(error) = init.serve(&socket, descriptors.collect()) {
            protocol::send_error(&socket, &error);
        }
    }
    Ok(())
}

/// What `init` serves requests with.
struct Init {
    network: Arc<PrivateNetwork>,
    spawner: Spawner,
    guarded: mpsc::Sender<Order>,
}

impl Init {
    fn serve(&self, mut socket: &UnixStream, streams: Vec<OwnedFd>) -> io::Result<()> {
        let mut request = Vec::new();
        socket.read_to_end(&mut request)?;
        match serde_json::from_slice(&request)? {
            Request::Socket { is_ipv6 } => {
                let made = self.network.socket(is_ipv6)?;
                protocol::send_descriptors(socket, &[made.as_fd()])
            }
            Request::Run(request) => {
                // Landlock forbids mounting, so it is done on this thread, which has none.
                for path in &request.access.read_only {
                    mounts::make_read_only(path)?;
                }
                let order = Order {
                    request: *request,
                    streams,
                    socket: socket.try_clone()?,
                };
                if order.request.access.network == Network::Open {
                    self.spawner.carry_out(order);
                    Ok(())
                } else {
                    self.guarded
                        .send(order)
                        .map_err(|_| io::ErrorKind::BrokenPipe.into())
                }
            }
        }
    }
}

/// The commands that this thread starts share its Landlock domain, and so each other's Unix
/// sockets.
fn start_guarded_thread(spawner: Spawner) -> io::Result<mpsc::Sender<Order>> {
    let (orders, received) = mpsc::channel();
    let (report, outcome) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        // An older kernel cannot guard them, so its commands may make none at all.
        let guarded = if can_guard_unix_sockets() {
            guard_unix_sockets()
        } else {
            Ok(())
        };
        let _ = report.send(guarded);
        for order in received {
            spawner.carry_out(order);
        }
    })?;
    outcome
        .recv()
        .map_err(io::Error::other)?
        .map_err(io::Error::other)?;
    Ok(orders)
}
