//! Makes the sockets of a command that has a proxy and no network of its own.
//!
//! Landlock keeps such a command to the proxy's port, but on any host. So each of its sockets is tied
//! to the loopback device from the start, and seccomp refuses to untie it.

use std::io;
use std::os::fd::OwnedFd;

use nix::sys::socket::{setsockopt, sockopt};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use super::held_calls::{HeldCall, HeldCalls};

pub fn give_socket(call: &HeldCall, calls: &HeldCalls) {
    let [family, kind, ..] = call.arguments;
    let flags = SocketFlags::from_bits_retain(kind as u32);
    let given = tied_socket(AddressFamily::from_raw(family as u16), flags)
        .and_then(|socket| calls.answer_with(call, &socket, flags.contains(SocketFlags::CLOEXEC)));
    if given.is_err() {
        calls.answer(call, given);
    }
}

/// The command's own filter has refused every kind but TCP by now.
fn tied_socket(family: AddressFamily, flags: SocketFlags) -> io::Result<OwnedFd> {
    let flags = (flags & SocketFlags::NONBLOCK) | SocketFlags::CLOEXEC;
    let socket = socket_with(family, SocketType::STREAM, flags, None)?;
    setsockopt(&socket, sockopt::BindToDevice, &"lo".into())?;
    Ok(socket)
}
