//! Reads from `/proc` who listens on which TCP port. Where there is no `/proc`, nobody is found.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

#[cfg(target_os = "linux")]
use linux::{count_sockets, listeners_near, sockets_of};

/// One listener may take another's place between two counts, so no more looks than this are skipped.
const MAX_SKIPPED: u32 = 15;

/// The ports that are listened on outside any container.
pub fn users_listening_ports() -> BTreeSet<u16> {
    listeners_near(std::process::id())
        .values()
        .map(SocketAddr::port)
        .collect()
}

/// Follows the ports that the processes of one session listen on.
pub struct SessionPorts {
    session: u32,
    /// These are all the listeners of the session's network, as of the last look.
    listeners: BTreeMap<u64, SocketAddr>,
    own: BTreeMap<u16, SocketAddr>,
    /// The number of TCP sockets in that network then, and the looks that were skipped since.
    sockets: Option<u64>,
    skipped: u32,
}

impl SessionPorts {
    pub fn new(session: u32) -> Self {
        Self {
            session,
            listeners: BTreeMap::new(),
            own: BTreeMap::new(),
            sockets: None,
            skipped: 0,
        }
    }

    /// Returns each port with an address at which it answers. This blocks.
    pub fn look(&mut self) -> BTreeMap<u16, SocketAddr> {
        // The kernel takes milliseconds to list even no sockets, and has their number at hand.
        let sockets = count_sockets(self.session);
        if sockets == self.sockets && (self.skipped < MAX_SKIPPED || sockets == Some(0)) {
            self.skipped = self.skipped.saturating_add(1);
            return self.own.clone();
        }
        (self.sockets, self.skipped) = (sockets, 0);
        let listeners = listeners_near(self.session);
        // Finding the owners takes a look at every process, so it is done only after a change.
        if listeners != self.listeners {
            let held = sockets_of(self.session);
            let own = listeners.iter().filter(|(socket, _)| held.contains(socket));
            self.own = own.map(|(_, address)| (address.port(), *address)).collect();
            self.listeners = listeners;
        }
        self.own.clone()
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::{BTreeMap, BTreeSet};
    use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

    use procfs::net::TcpState;
    use procfs::process::{FDTarget, Process};

    use crate::process::session;

    /// The listeners in the network of a process, by their sockets' inode numbers.
    pub fn listeners_near(process: u32) -> BTreeMap<u64, SocketAddr> {
        let Ok(process) = Process::new(process.cast_signed()) else {
            return BTreeMap::new();
        };
        let sockets = [process.tcp(), process.tcp6()]
            .into_iter()
            .flatten()
            .flatten();
        sockets
            .filter(|socket| socket.state == TcpState::Listen)
            .map(|socket| (socket.inode, reachable(socket.local_address)))
            .collect()
    }

    /// The number of TCP sockets that listen or are connected, in the network of a process.
    pub fn count_sockets(process: u32) -> Option<u64> {
        let in_use = |file: &str, label: &str| {
            let counters = std::fs::read_to_string(format!("/proc/{process}/net/{file}")).ok()?;
            let (_, rest) = counters.split_once(label)?;
            rest.split_whitespace().next()?.parse::<u64>().ok()
        };
        let ipv6 = in_use("sockstat6", "TCP6: inuse").unwrap_or_default();
        Some(in_use("sockstat", "TCP: inuse")? + ipv6)
    }

    /// A listener on every address answers at the loopback one.
    fn reachable(address: SocketAddr) -> SocketAddr {
        let host = match address.ip().to_canonical() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            host => host,
        };
        SocketAddr::new(host, address.port())
    }

    /// The inode numbers of the sockets that a session's processes have open.
    pub fn sockets_of(session: u32) -> BTreeSet<u64> {
        let mut sockets = BTreeSet::new();
        for member in session::members(session) {
            let descriptors = Process::new(member.process).and_then(|process| process.fd());
            for descriptor in descriptors.into_iter().flatten().flatten() {
                if let FDTarget::Socket(inode) = descriptor.target {
                    sockets.insert(inode);
                }
            }
        }
        sockets
    }

    #[test]
    fn a_listener_is_found_at_an_address_where_it_answers() {
        for (bound, answers) in [("127.0.0.1:0", "127.0.0.1"), ("0.0.0.0:0", "127.0.0.1")] {
            let listener = std::net::TcpListener::bind(bound).unwrap();
            let address = SocketAddr::new(
                answers.parse().unwrap(),
                listener.local_addr().unwrap().port(),
            );
            assert!(
                listeners_near(std::process::id())
                    .values()
                    .any(|found| *found == address)
            );
        }
        for (bound, answers) in [
            ("[::1]:80", "[::1]:80"),
            ("[::]:80", "[::1]:80"),
            ("[::ffff:127.0.0.1]:80", "127.0.0.1:80"),
        ] {
            assert_eq!(reachable(bound.parse().unwrap()), answers.parse().unwrap());
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn listeners_near(_: u32) -> BTreeMap<u64, SocketAddr> {
    BTreeMap::new()
}

#[cfg(not(target_os = "linux"))]
fn sockets_of(_: u32) -> BTreeSet<u64> {
    BTreeSet::new()
}

#[cfg(not(target_os = "linux"))]
fn count_sockets(_: u32) -> Option<u64> {
    None
}
