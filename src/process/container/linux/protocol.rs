//! Defines how redraft and a container's `init` talk.
//!
//! For each request, redraft sends a new socket over the control socket, with the command's streams
//! beside it. On the new socket it writes the request as JSON, and gets one reply. For a command,
//! that has the listener for its held calls. A second comes from its process, a third says that its
//! program has started, and four bytes then give its exit status.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use crate::process::access::Access;
use crate::process::broker::linux::Held;
use crate::process::container::mount::Mount;
use crate::process::sandbox::linux::Sockets;
use crate::text::cause;

/// A message has room for a socket, three streams and the id of a process.
const ROOM: usize = rustix::cmsg_space!(ScmRights(4), ScmCredentials(1));

/// A message is this one byte, and what is attached to it. An error is sent as text in its place.
const MARK: u8 = 0;

/// What redraft wants of a container.
#[derive(Serialize, Deserialize)]
pub enum ContainerRequest {
    Run(Box<RunRequest>),
    /// This asks for a TCP socket that belongs to the private network.
    Socket {
        is_ipv6: bool,
    },
    /// This asks for the files in which the kernel counts what happens in that network.
    NetworkCounters,
    Mount {
        target: OsString,
        mount: Mount,
    },
}

/// A command to start.
#[derive(Serialize, Deserialize)]
pub struct RunRequest {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub folder: OsString,
    pub variables: Vec<(OsString, OsString)>,
    /// With none, the command is not confined.
    pub access: Option<Access>,
    pub sockets: Sockets,
    pub held: Held,
}

/// What has come with a message.
#[derive(Default)]
pub struct Attached {
    pub descriptors: Vec<OwnedFd>,
    /// The kernel has turned this into the id by which the receiver knows the process.
    pub process: Option<Pid>,
}

/// Returns the control socket, which the keeper and `init` get as their input.
pub fn control_socket() -> io::Result<UnixStream> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Has the command's process send a message before it starts its program, to which the kernel attaches
/// its id. `init` could name another process only with a capability, which it may lack.
#[expect(unsafe_code, reason = "only `pre_exec` runs code in the new process")]
pub fn report_process_id(command: &mut Command, socket: &UnixStream) -> io::Result<()> {
    let socket = socket.try_clone()?;
    let report = move || Ok(rustix::net::send(&socket, &[MARK], SendFlags::NOSIGNAL).map(drop)?);
    // SAFETY: The closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(report) };
    Ok(())
}

pub fn send_descriptors(socket: &UnixStream, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut room = [MaybeUninit::uninit(); ROOM];
    let mut attached = SendAncillaryBuffer::new(&mut room);
    attached.push(SendAncillaryMessage::ScmRights(descriptors));
    rustix::net::sendmsg(
        socket,
        &[IoSlice::new(&[MARK])],
        &mut attached,
        SendFlags::NOSIGNAL,
    )?;
    Ok(())
}

/// The caller closes the socket next, which ends the text.
pub fn send_error(mut socket: &UnixStream, error: &io::Error) {
    // If redraft has stopped listening, there is nobody else to tell.
    let _ = socket.write_all(cause(error).as_bytes());
}

/// Tells redraft why the container has not started.
pub fn report_failure(error: &io::Error) {
    if let Ok(control) = control_socket() {
        send_error(&control, error);
    }
}

/// Waits for a message. An error that the other end has sent is returned as one.
pub fn receive(mut socket: &UnixStream) -> io::Result<Attached> {
    let mut room = [MaybeUninit::uninit(); ROOM];
    let mut ancillary = RecvAncillaryBuffer::new(&mut room);
    let mut first = [0];
    let received = rustix::io::retry_on_intr(|| {
        let bytes = &mut [IoSliceMut::new(&mut first)];
        rustix::net::recvmsg(socket, bytes, &mut ancillary, RecvFlags::CMSG_CLOEXEC)
    });
    let received = match received {
        Err(rustix::io::Errno::AGAIN) => {
            return Err(io::Error::other("the sandbox did not answer in time"));
        }
        other => other?,
    };
    if received.bytes == 0 {
        return Err(io::Error::other("the sandbox has ended"));
    }
    if first != [MARK] {
        let mut text = first.to_vec();
        socket.read_to_end(&mut text)?;
        return Err(io::Error::other(String::from_utf8_lossy(&text)));
    }

    let mut attached = Attached::default();
    for message in ancillary.drain() {
        match message {
            RecvAncillaryMessage::ScmRights(descriptors) => {
                attached.descriptors.extend(descriptors)
            }
            RecvAncillaryMessage::ScmCredentials(sender) => attached.process = Some(sender.pid),
            _ => {}
        }
    }
    Ok(attached)
}
