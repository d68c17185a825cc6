//! Makes a container's private network, which has only a loopback.
//!
//! A network namespace belongs to a thread. `init` itself stays outside, so that it can also start
//! commands that were granted the real network. Under `bwrap` it is inside from the start.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use nix::sched::{CloneFlags, setns, unshare};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

/// A network namespace that is not the user's.
pub enum PrivateNetwork {
    /// This process has made it, and it lasts as long as this file is open.
    Created(File),
    /// This whole process was started in it.
    Inherited,
}

impl PrivateNetwork {
    pub fn create() -> io::Result<Self> {
        on_own_thread(|| {
            unshare(CloneFlags::CLONE_NEWNET)?;
            switch_loopback_on()?;
            Ok(Self::Created(File::open("/proc/thread-self/ns/net")?))
        })
    }

    /// Moves the calling thread into this network.
    pub fn enter(&self) -> io::Result<()> {
        match self {
            Self::Created(namespace) => Ok(setns(namespace, CloneFlags::CLONE_NEWNET)?),
            Self::Inherited => Ok(()),
        }
    }

    /// A socket stays in the network where it was made, whoever holds it.
    pub fn socket(&self, is_ipv6: bool) -> io::Result<OwnedFd> {
        let family = if is_ipv6 {
            AddressFamily::INET6
        } else {
            AddressFamily::INET
        };
        on_own_thread(|| {
            self.enter()?;
            new_socket(family, SocketType::STREAM)
        })
    }

    /// Opens the kernel's counters for this network. One without IPv6 has only the first file.
    pub fn counters(&self) -> io::Result<Vec<File>> {
        on_own_thread(|| {
            self.enter()?;
            let mut files = vec![File::open("/proc/thread-self/net/snmp")?];
            files.extend(File::open("/proc/thread-self/net/snmp6"));
            Ok(files)
        })
    }
}

/// Does work that changes its thread for good, and waits for it.
pub fn on_own_thread<T: Send>(work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, work)?;
        thread.join().map_err(|_| io::ErrorKind::Other)?
    })
}

fn new_socket(family: AddressFamily, kind: SocketType) -> io::Result<OwnedFd> {
    Ok(rustix::net::socket_with(
        family,
        kind,
        SocketFlags::CLOEXEC,
        None,
    )?)
}

/// This is `ip link set lo up`, as the one message of rtnetlink(7) that it sends.
fn switch_loopback_on() -> io::Result<()> {
    const HEADER_BYTES: usize = 16;
    const MESSAGE_BYTES: u32 = 32;
    const LOOPBACK_INDEX: u32 = 1;
    let up = libc::IFF_UP as u32;

    let mut message = Vec::new();
    message.extend(MESSAGE_BYTES.to_ne_bytes());
    message.extend(libc::RTM_NEWLINK.to_ne_bytes());
    message.extend(((libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16).to_ne_bytes());
    message.resize(HEADER_BYTES, 0);
    // The fields are the kind of interface, its index, its new flags, and the flags to change.
    for field in [0, LOOPBACK_INDEX, up, up] {
        message.extend(field.to_ne_bytes());
    }

    let socket = new_socket(AddressFamily::NETLINK, SocketType::RAW)?;
    rustix::net::send(&socket, &message, SendFlags::empty())?;
    let mut reply = [0; HEADER_BYTES + 4];
    rustix::net::recv(&socket, &mut reply, RecvFlags::empty())?;
    let [.., a, b, c, d] = reply;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        negated => Err(io::Error::from_raw_os_error(-negated)),
    }
}
