//! Keeps commands to their own Unix sockets where Landlock cannot, before its version 9.
//!
//! The broker notes each socket file on which a command listens, and makes every connection on the
//! commands' behalf. It could not just check a call and let it through, since another thread could
//! change the socket or the address after the check.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, sockopt};
use rustix::process::{self, Pid, PidfdFlags, PidfdGetfdFlags};

use super::held_calls::{self, HeldCall};
use crate::process::sandbox::linux::drop_capabilities;

pub const CALLS: [i64; 2] = [libc::SYS_connect, libc::SYS_listen];

/// Knows which socket files belong to a container's commands.
#[derive(Default)]
pub struct SocketBroker {
    /// These stay open, so that no socket of the user's can get the same inode number.
    own_files: Mutex<Vec<File>>,
}

impl SocketBroker {
    /// Docker's own filter would keep us from the commands' sockets.
    pub fn is_possible() -> bool {
        let Ok((pipe, _)) = io::pipe() else {
            return false;
        };
        super::can_hold_calls() && take_descriptor(process::getpid(), pipe.as_raw_fd()).is_ok()
    }

    pub(super) fn note_own_file(&self, call: &HeldCall) -> io::Result<()> {
        let socket = socket_of(call)?;
        if sockopt::socket_domain(&socket)? == AddressFamily::UNIX {
            let mut files = crate::lock(&self.own_files);
            files.retain(|file| file.metadata().is_ok_and(|file| file.nlink() > 0));
            files.push(held_calls::bound_file(&socket)?.into());
        }
        Ok(())
    }

    pub(super) fn connect(&self, call: &HeldCall) -> io::Result<()> {
        let socket = socket_of(call)?;
        let address = address_of(call)?;
        let file = match path_in(&address) {
            Some(path) => Some(open_as_caller(call, path)?),
            // The private network confines every other address, abstract ones too.
            None => None,
        };
        drop_capabilities()?;
        let Some(file) = file else {
            return held_calls::connect(&socket, &address);
        };
        let same_file = format!("/proc/self/fd/{}", file.as_raw_fd());
        if !self.is_own(&file)? {
            return Err(refusal(&same_file));
        }
        Ok(rustix::net::connect(
            &socket,
            &SocketAddrUnix::new(same_file)?,
        )?)
    }

    fn is_own(&self, file: &File) -> io::Result<bool> {
        let identity = |file: &File| file.metadata().map(|file| (file.dev(), file.ino()));
        let wanted = identity(file)?;
        Ok(crate::lock(&self.own_files)
            .iter()
            .flat_map(identity)
            .any(|own| own == wanted))
    }
}

/// Programs clean up a dead socket when they are told that it is one. A listener notices nothing of
/// this look, since a datagram socket cannot join it.
fn refusal(path: &str) -> io::Error {
    match UnixDatagram::unbound().and_then(|probe| probe.connect(path)) {
        Err(dead) if dead.kind() == io::ErrorKind::ConnectionRefused => dead,
        _ => Errno::ACCESS.into(),
    }
}

fn socket_of(call: &HeldCall) -> io::Result<OwnedFd> {
    let status = fs::read(format!("/proc/{}/status", call.thread))?;
    let status = String::from_utf8_lossy(&status);
    let id = status
        .lines()
        .find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
    take_descriptor(
        id.and_then(Pid::from_raw).ok_or(Errno::SRCH)?,
        call.arguments[0] as RawFd,
    )
}

fn take_descriptor(owner: Pid, descriptor: RawFd) -> io::Result<OwnedFd> {
    let owner = process::pidfd_open(owner, PidfdFlags::empty())?;
    Ok(process::pidfd_getfd(
        owner,
        descriptor,
        PidfdGetfdFlags::empty(),
    )?)
}

fn address_of(call: &HeldCall) -> io::Result<Vec<u8>> {
    let length = call.arguments[2] as u32 as usize;
    if length > size_of::<libc::sockaddr_storage>() {
        return Err(Errno::INVAL.into());
    }
    let mut address = vec![0; length];
    File::open(format!("/proc/{}/mem", call.thread))?
        .read_exact_at(&mut address, call.arguments[1])?;
    Ok(address)
}

/// Returns `None` unless this is the address of a Unix socket that has a file.
fn path_in(address: &[u8]) -> Option<&Path> {
    let name = address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes())?;
    let path = name.split(|&byte| byte == 0).next()?;
    (!path.is_empty()).then(|| Path::new(OsStr::from_bytes(path)))
}

fn open_as_caller(call: &HeldCall, path: &Path) -> io::Result<File> {
    let caller = PathBuf::from(format!("/proc/{}", call.thread));
    let path = match path.strip_prefix("/") {
        Ok(from_root) => caller.join("root").join(from_root),
        Err(_) => caller.join("cwd").join(path),
    };
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?.into())
}
