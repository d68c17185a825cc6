//! Implements `init`: a container's first process, which sets it up and then serves redraft.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};

use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use super::network::PrivateNetwork;
use super::protocol::{self, ContainerRequest};
use super::spawner::{Order, Spawner};
use super::{mounts, stage_mounts};
use crate::process::sandbox::linux::{Sockets, guard_unix_sockets};

/// With this first argument, redraft is a container's `init`.
pub const ARGUMENT: &str = "--sandbox-init";
/// This argument says that the mounts and the network have been made.
pub const UNDER_BWRAP: &str = "--under-bwrap";

/// Runs until redraft has closed the control socket, or has died.
pub fn run(arguments: &[OsString]) -> io::Result<()> {
    // Anywhere but in a new container, the mounts would land on the user's own system.
    if !rustix::process::getpid().is_init() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let control = protocol::control_socket()?;
    let network = if arguments.iter().any(|argument| argument == UNDER_BWRAP) {
        PrivateNetwork::Inherited
    } else {
        mounts::set_up(arguments)?;
        PrivateNetwork::create()?
    };
    let network = Arc::new(network);
    // No command may look into this process, which is not confined as they are.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let spawner = Spawner::start(Arc::clone(&network))?;
    let init = Init {
        network,
        guarded: start_guarded_thread(spawner.clone())?,
        spawner,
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
            ContainerRequest::Socket { is_ipv6 } => {
                let made = self.network.socket(is_ipv6)?;
                protocol::send_descriptors(socket, &[made.as_fd()])
            }
            ContainerRequest::NetworkCounters => {
                let files = self.network.counters()?;
                protocol::send_descriptors(socket, &Vec::from_iter(files.iter().map(AsFd::as_fd)))
            }
            ContainerRequest::Mount { target, mount } => {
                stage_mounts::mount(target.as_ref(), mount)?;
                protocol::send_descriptors(socket, &[])
            }
            ContainerRequest::Run(request) => {
                // Landlock forbids mounting, so it is done on this thread, which has none.
                for path in request
                    .access
                    .iter()
                    .flat_map(|access| &access.git_programs)
                {
                    mounts::make_read_only(path)?;
                }
                let order = Order {
                    request: *request,
                    streams,
                    socket: socket.try_clone()?,
                };
                if order.request.sockets == Sockets::InternetAndUnix {
                    let sent = self.guarded.send(order);
                    return sent.map_err(|_| io::ErrorKind::BrokenPipe.into());
                }
                self.spawner.carry_out(order);
                Ok(())
            }
        }
    }
}

/// The commands that this thread starts reach each other's Unix sockets, and nobody else's. Where
/// Landlock cannot see to that, the thread ends at once and so starts none.
fn start_guarded_thread(spawner: Spawner) -> io::Result<mpsc::Sender<Order>> {
    let (orders, received) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        if guard_unix_sockets().is_ok() {
            received
                .into_iter()
                .for_each(|order| spawner.carry_out(order));
        }
    })?;
    Ok(orders)
}
