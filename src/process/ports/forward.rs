//! Carries TCP connections between the user's loopback and that of a container.

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;

use crate::process::container::Container;

const BACKLOG: u32 = 1024;
/// If a port is taken, this many after it are tried before the system picks one.
const NEXT_PORTS: u16 = 20;

/// When no descriptor is left, accepting fails at once each time.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// One of the two networks.
#[derive(Clone)]
enum Side {
    User,
    Inside(Arc<Container>),
}

impl Side {
    async fn socket_for(&self, address: SocketAddr) -> io::Result<TcpSocket> {
        match self.clone() {
            Self::User if address.is_ipv6() => TcpSocket::new_v6(),
            Self::User => TcpSocket::new_v4(),
            Self::Inside(container) => crate::blocking(move || container.socket_for(address)).await,
        }
    }

    async fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.socket_for(address).await?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    }

    async fn connect(&self, addresses: &[SocketAddr]) -> Option<TcpStream> {
        for &address in addresses {
            if let Ok(socket) = self.socket_for(address).await
                && let Ok(stream) = socket.connect(address).await
            {
                return Some(stream);
            }
        }
        None
    }
}

/// A port of one network that leads to a port of the other, until this is dropped.
pub struct Forward {
    pub port: u16,
    _listeners: JoinSet<()>,
}

impl Forward {
    /// Lets the user reach what listens at this address inside a container: at the same port, or at
    /// another if that is taken.
    pub async fn to_container(container: Arc<Container>, target: SocketAddr) -> io::Result<Self> {
        let open = |port| {
            Self::open(
                Side::User,
                port,
                Side::Inside(Arc::clone(&container)),
                vec![target],
            )
        };
        for port in target.port()..=target.port().saturating_add(NEXT_PORTS) {
            if let Ok(forward) = open(port).await {
                return Ok(forward);
            }
        }
        open(0).await
    }

    async fn open(from: Side, port: u16, to: Side, targets: Vec<SocketAddr>) -> io::Result<Self> {
        let [ipv4, _] = loopback(port);
        let mut listening = vec![from.listen(ipv4).await?];
        let port = listening[0].local_addr()?.port();
        let [_, ipv6] = loopback(port);
        match from.listen(ipv6).await {
            Ok(listener) => listening.push(listener),
            // `localhost` would then lead now to one server and now to the other.
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Err(error),
            // The machine has no IPv6.
            Err(_) => {}
        }
        let mut listeners = JoinSet::new();
        for listener in listening {
            listeners.spawn(serve(listener, to.clone(), targets.clone()));
        }
        Ok(Self {
            port,
            _listeners: listeners,
        })
    }
}

/// The user's own ports that are open inside a container. Each stays so while a command needs it.
#[derive(Default)]
pub struct UsersPorts(Mutex<HashMap<u16, Weak<Forward>>>);

impl UsersPorts {
    /// A port that a job has taken inside is left to that job.
    pub async fn open(&self, container: &Arc<Container>, ports: &[u16]) -> Vec<Arc<Forward>> {
        let mut forwards = Vec::new();
        for &port in ports {
            let open = crate::lock(&self.0).get(&port).and_then(Weak::upgrade);
            if let Some(forward) = open {
                forwards.push(forward);
                continue;
            }
            let inside = Side::Inside(Arc::clone(container));
            if let Ok(forward) =
                Forward::open(inside, port, Side::User, loopback(port).into()).await
            {
                let forward = Arc::new(forward);
                crate::lock(&self.0).insert(port, Arc::downgrade(&forward));
                forwards.push(forward);
            }
        }
        forwards
    }
}

fn loopback(port: u16) -> [SocketAddr; 2] {
    [
        (Ipv4Addr::LOCALHOST, port).into(),
        (Ipv6Addr::LOCALHOST, port).into(),
    ]
}

/// Listens on the container's loopback, or with none on the user's.
pub async fn listen_on_free_port(container: Option<&Arc<Container>>) -> io::Result<TcpListener> {
    let side = container.cloned().map_or(Side::User, Side::Inside);
    side.listen((Ipv4Addr::LOCALHOST, 0).into()).await
}

pub async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((client, _)) => return client,
            Err(_) => tokio::time::sleep(PAUSE_AFTER_FAILURE).await,
        }
    }
}

async fn serve(listener: TcpListener, to: Side, targets: Vec<SocketAddr>) {
    loop {
        // A connection ends with either of its ends, so the last bytes of a job still arrive.
        tokio::spawn(relay(accept(&listener).await, to.clone(), targets.clone()));
    }
}

async fn relay(mut client: TcpStream, to: Side, targets: Vec<SocketAddr>) {
    let Some(mut server) = to.connect(&targets).await else {
        return;
    };
    // Waiting to fill a packet would add 40 ms to each small request.
    let _ = client.set_nodelay(true);
    let _ = server.set_nodelay(true);
    let _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
}
