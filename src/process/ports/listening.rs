//! Reads from `/proc` who listens on which TCP port. Where there is no `/proc`, nobody is found.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use crate::process::session;

/// The kernel's number for a socket that listens.
const LISTENING: &str = "0A";

/// The ports that are listened on outside any container.
pub fn users_listening_ports() -> BTreeSet<u16> {
    listeners_near("self")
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
}

impl SessionPorts {
    pub fn new(session: u32) -> Self {
        Self {
            session,
            listeners: BTreeMap::new(),
            own: BTreeMap::new(),
        }
    }

    /// Returns each port with an address at which it answers. This blocks.
    pub fn look(&mut self) -> BTreeMap<u16, SocketAddr> {
        let listeners = listeners_near(&self.session.to_string());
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

/// The listeners in the network of a process, by their sockets' inode numbers.
fn listeners_near(process: &str) -> BTreeMap<u64, SocketAddr> {
    let mut listeners = BTreeMap::new();
    for table in ["tcp", "tcp6"] {
        let text = std::fs::read_to_string(format!("/proc/{process}/net/{table}"));
        listeners.extend(text.unwrap_or_default().lines().filter_map(listener));
    }
    listeners
}

fn listener(row: &str) -> Option<(u64, SocketAddr)> {
    let fields: Vec<&str> = row.split_whitespace().collect();
    let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else {
        return None;
    };
    let (host, port) = local.split_once(':')?;
    // An address is written as words of 32 bits, each in the machine's own byte order.
    let mut bytes = Vec::new();
    for word in host.as_bytes().chunks(8) {
        bytes.extend(
            u32::from_str_radix(str::from_utf8(word).ok()?, 16)
                .ok()?
                .to_ne_bytes(),
        );
    }
    let host = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(four) => IpAddr::from(four),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    let host = match host {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        host => host,
    };
    Some((
        inode.parse().ok()?,
        SocketAddr::new(host, u16::from_str_radix(port, 16).ok()?),
    ))
}

/// The inode numbers of the sockets that a session's processes have open.
fn sockets_of(session: u32) -> BTreeSet<u64> {
    let inode = |descriptor: std::fs::DirEntry| {
        let target = descriptor.path().read_link().ok()?;
        target
            .to_str()?
            .strip_prefix("socket:[")?
            .strip_suffix(']')?
            .parse::<u64>()
            .ok()
    };
    let mut sockets = BTreeSet::new();
    for member in session::members(session) {
        let descriptors = std::fs::read_dir(format!("/proc/{}/fd", member.process));
        sockets.extend(
            descriptors
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(inode),
        );
    }
    sockets
}

#[cfg(target_endian = "little")]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_gives_the_address_at_which_a_listener_answers() {
        for (local, state, address) in [
            ("0100007F:1F90", "0A", Some("127.0.0.1:8080")),
            ("00000000:0050", "0A", Some("127.0.0.1:80")),
            (
                "00000000000000000000000001000000:1435",
                "0A",
                Some("[::1]:5173"),
            ),
            (
                "00000000000000000000000000000000:0BB8",
                "0A",
                Some("[::1]:3000"),
            ),
            (
                "0000000000000000FFFF00000100007F:0BB8",
                "0A",
                Some("127.0.0.1:3000"),
            ),
            ("0100007F:1F90", "01", None),
        ] {
            let row = format!("0: {local} 00000000:0000 {state} 0:0 00:0 0 1000 0 77 1");
            assert_eq!(
                listener(&row),
                address.map(|address| (77, address.parse().unwrap()))
            );
        }
    }
}
