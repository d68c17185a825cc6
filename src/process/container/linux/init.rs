//! Implements `init`: a container's first process, which sets it up and then serves redraft.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use super::broker::Broker;
use super::network::PrivateNetwork;
use super::protocol::{self, ContainerRequest};
use super::socket_broker::SocketBroker;
use super::spawner::{Order, Spawner};
use super::{mounts, stage_mounts};
use crate::process::access::Network;
use crate::process::sandbox::linux::{Sockets, can_guard_unix_sockets, guard_unix_sockets};

/// With this first argument, redraft is a container's `init`.
pub const ARGUMENT: &str = "--sandbox-init";
/// The argument after this one is the path at which a stage's overlay is going to be mounted.
pub const OVERLAY_AT: &str = "--overlay-at";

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
    let overlay = arguments
        .iter()
        .skip_while(|word| *word != OVERLAY_AT)
        .nth(1);
    let (for_open, for_guarded) = (overlay.map(PathBuf::from), overlay.map(PathBuf::from));
    let (open, ()) = start_thread(spawner.clone(), || Ok((hold_renames(for_open), ())))?;
    let (guarded, guarded_sockets) = start_thread(spawner, || guard_this_thread(for_guarded))?;
    let init = Init {
        network,
        open,
        guarded,
        guarded_sockets,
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
    open: Orders,
    guarded: Orders,
    guarded_sockets: Sockets,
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
                let network = request
                    .access
                    .as_ref()
                    .map_or(Network::Open, |access| access.network);
                let order = Order {
                    request: *request,
                    streams,
                    socket: socket.try_clone()?,
                };
                let sent = match network {
                    Network::Open => self.open.send((order, Sockets::All)),
                    // The broker relies on the private network to keep the user's abstract sockets
                    // out.
                    Network::Shared if !can_guard_unix_sockets() => {
                        self.open.send((order, Sockets::Internet))
                    }
                    Network::Shared | Network::Private => {
                        self.guarded.send((order, self.guarded_sockets))
                    }
                };
                sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
            }
        }
    }
}

/// Leads to a thread that starts commands, each with the sockets that it may make.
type Orders = mpsc::Sender<(Order, Sockets)>;

/// Commands inherit what `set_up` does to the thread. The broker that it returns gets a thread of
/// its own, which inherits nothing.
fn start_thread<T: Send + 'static>(
    spawner: Spawner,
    set_up: impl FnOnce() -> io::Result<(Option<Broker>, T)> + Send + 'static,
) -> io::Result<(Orders, T)> {
    let (orders, received) = mpsc::channel();
    let (report, outcome) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let _ = report.send(set_up());
        for (order, sockets) in received {
            spawner.carry_out(order, sockets);
        }
    })?;
    let (broker, result) = outcome.recv().map_err(io::Error::other)??;
    if let Some(broker) = broker {
        std::thread::Builder::new().spawn(|| Arc::new(broker).serve())?;
    }
    Ok((orders, result))
}

/// The commands that this thread starts reach each other's Unix sockets, and nobody else's. Returns
/// the sockets that they can then be allowed.
fn guard_this_thread(overlay: Option<PathBuf>) -> io::Result<(Option<Broker>, Sockets)> {
    if can_guard_unix_sockets() {
        guard_unix_sockets().map_err(io::Error::other)?;
        return Ok((hold_renames(overlay), Sockets::InternetAndUnix));
    }
    if SocketBroker::is_possible()
        && let Ok(broker) = Broker::for_this_thread(true, overlay.clone())
    {
        return Ok((broker, Sockets::InternetAndUnixStreams));
    }
    Ok((hold_renames(overlay), Sockets::Internet))
}

/// This fails where redraft itself runs under a listener. Commands then still work, and `mv` copes.
fn hold_renames(overlay: Option<PathBuf>) -> Option<Broker> {
    Broker::for_this_thread(false, overlay).ok().flatten()
}
