//! Holds redraft's end of a container.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::net::RecvFlags;

use super::mounts::{KEEP_SHARED_MEMORY, SHARED_MEMORY};
use super::protocol::{self, Attached, ContainerRequest, RunRequest};
use super::{bwrap, keeper};
use crate::process::access::Network;
use crate::process::broker::Broker;
use crate::process::broker::linux::{SocketBroker, StageMounts};
use crate::process::container::mount::{Mount, path_in};
use crate::process::group::Group;
use crate::process::output::Streams;
use crate::process::sandbox::linux::{SEAM_VARIABLE, Sockets, can_guard_unix_sockets, own_program};

/// A container answers in milliseconds, unless it has met a dead mount.
const PATIENCE: Duration = Duration::from_secs(20);

/// A running container, which ends with all that is in it when this is dropped. Every method
/// blocks.
pub struct Container {
    control: UnixStream,
    keeper: Group,
    is_under_bwrap: bool,
    /// There are none unless the container holds a stage.
    stage: Mutex<Option<StageMounts>>,
    sockets: Arc<SocketBroker>,
}

impl Container {
    /// Its commands can rename folders in an overlay that is mounted on `project` later.
    pub fn start_for_overlay(project: &Path) -> io::Result<Self> {
        let container = Self::start(project)?;
        let overlay = Some(project.into());
        *crate::lock(&container.stage) = Some(StageMounts { overlay });
        Ok(container)
    }

    pub fn start(project: &Path) -> io::Result<Self> {
        let mut command = Command::new(own_program());
        command
            .arg0("redraft")
            .arg(keeper::ARGUMENT)
            .stdout(Stdio::null());
        if needs_shared_memory(project) {
            command.arg(KEEP_SHARED_MEMORY);
        }
        Self::kept_by(command, false)
    }

    /// Starts the lesser container that a machine may allow when it refuses the usual one.
    pub fn start_under_bwrap(project: &Path) -> io::Result<Self> {
        Self::kept_by(bwrap::command(needs_shared_memory(project))?, true)
    }

    fn kept_by(mut command: Command, is_under_bwrap: bool) -> io::Result<Self> {
        let (control, theirs) = UnixStream::pair()?;
        command
            .current_dir("/")
            .env_clear()
            .stdin(OwnedFd::from(theirs))
            .stderr(Stdio::null());
        if let Some(pretences) = std::env::var_os(SEAM_VARIABLE) {
            command.env(SEAM_VARIABLE, pretences);
        }
        let keeper = Group::spawn(command)?;
        control.set_read_timeout(Some(PATIENCE))?;
        protocol::receive(&control)?;
        Ok(Self {
            control,
            keeper,
            is_under_bwrap,
            stage: Mutex::default(),
            sockets: Arc::default(),
        })
    }

    pub fn can_offer(&self, network: Network) -> bool {
        network == Network::Private || !self.is_under_bwrap
    }

    pub fn is_alive(&self) -> bool {
        // After its first message, the control socket has nothing to read but its end.
        rustix::net::recv(
            &self.control,
            &mut [0],
            RecvFlags::PEEK | RecvFlags::DONTWAIT,
        )
        .is_err()
    }

    pub fn spawn(
        &self,
        command: &Command,
        streams: Streams,
        mut broker: Broker,
    ) -> io::Result<Group> {
        let sockets = allowed_sockets(broker.access.as_ref().map(|access| access.network));
        broker.stage = crate::lock(&self.stage).clone();
        broker.sockets =
            (sockets == Sockets::InternetAndUnixStreams).then(|| Arc::clone(&self.sockets));
        let mut access = broker.access.clone();
        if self.is_under_bwrap
            && let Some(access) = &mut access
        {
            // No mount can make these read-only, so Landlock has to.
            access.unwritable.append(&mut access.git_programs);
        }
        let request = ContainerRequest::Run(Box::new(RunRequest {
            program: command.get_program().into(),
            arguments: command.get_args().map(OsString::from).collect(),
            folder: command.get_current_dir().unwrap_or(Path::new("/")).into(),
            variables: whole_environment(command),
            access,
            sockets,
            held: broker.held(),
        }));
        let mut descriptors = vec![streams.output.as_fd(), streams.errors.as_fd()];
        descriptors.extend(streams.input.as_ref().map(AsFd::as_fd));
        let (socket, mut reply) = self.ask(&request, &descriptors)?;
        if let Some(listener) = reply.descriptors.pop() {
            broker.serve(listener)?;
        }
        let leader = protocol::receive(&socket)?
            .process
            .ok_or(io::ErrorKind::InvalidData)?;
        // The next message says whether the process could start its program.
        protocol::receive(&socket)?;
        Group::follow(leader.as_raw_pid().cast_unsigned(), socket)
    }

    pub fn mount(&self, target: &Path, mount: Mount) -> io::Result<()> {
        let is_overlay = matches!(mount, Mount::Overlay { .. });
        let request = ContainerRequest::Mount {
            target: target.into(),
            mount,
        };
        self.ask(&request, &[])?;
        crate::lock(&self.stage).get_or_insert_default();
        if is_overlay && same_file::is_same_file(self.reach(target), target)? {
            return Err(io::Error::other(
                "the overlay cannot be reached through /proc",
            ));
        }
        Ok(())
    }

    /// The process whose namespaces are the container's. It is not reaped while this value lives, so
    /// its id cannot come to name another.
    pub fn process(&self) -> u32 {
        self.keeper.id()
    }

    /// The path by which this process reaches what the container has at this path.
    pub fn reach(&self, path: &Path) -> PathBuf {
        path_in(self.process(), path)
    }

    /// Returns a socket of the private network, to connect to this address or to listen on it.
    pub fn socket_for(&self, address: SocketAddr) -> io::Result<tokio::net::TcpSocket> {
        let request = ContainerRequest::Socket {
            is_ipv6: address.is_ipv6(),
        };
        let (_, mut reply) = self.ask(&request, &[])?;
        let socket = TcpStream::from(reply.descriptors.pop().ok_or(io::ErrorKind::InvalidData)?);
        socket.set_nonblocking(true)?;
        Ok(tokio::net::TcpSocket::from_std_stream(socket))
    }

    /// Returns the text of `/proc/net/snmp` and `snmp6` for the private network.
    pub fn network_counters(&self) -> io::Result<String> {
        let (_, reply) = self.ask(&ContainerRequest::NetworkCounters, &[])?;
        let files = reply.descriptors.into_iter().map(File::from);
        files.map(io::read_to_string).collect()
    }

    fn ask(
        &self,
        request: &ContainerRequest,
        streams: &[BorrowedFd<'_>],
    ) -> io::Result<(UnixStream, Attached)> {
        let (mut socket, theirs) = UnixStream::pair()?;
        rustix::net::sockopt::set_socket_passcred(&socket, true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        protocol::send_descriptors(&self.control, &[&[theirs.as_fd()], streams].concat())?;
        drop(theirs);
        socket.write_all(&serde_json::to_vec(request)?)?;
        socket.shutdown(Shutdown::Write)?;
        let reply = protocol::receive(&socket)?;
        Ok((socket, reply))
    }
}

/// Whether the user's own files lie in shared memory, which a container would hide.
fn needs_shared_memory(project: &Path) -> bool {
    project.starts_with(SHARED_MEMORY) || std::env::temp_dir().starts_with(SHARED_MEMORY)
}

/// A command that is outside the sandbox has no network of its own.
fn allowed_sockets(network: Option<Network>) -> Sockets {
    match network {
        None | Some(Network::Open) => Sockets::All,
        Some(_) if can_guard_unix_sockets() => Sockets::InternetAndUnix,
        // The broker relies on the private network to keep the user's abstract sockets out.
        Some(Network::Private) if SocketBroker::is_possible() => Sockets::InternetAndUnixStreams,
        Some(_) => Sockets::Internet,
    }
}

/// A command holds only its changes to our own environment, which the container does not have.
fn whole_environment(command: &Command) -> Vec<(OsString, OsString)> {
    let mut variables: BTreeMap<_, _> = std::env::vars_os().collect();
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => variables.insert(name.into(), value.into()),
            None => variables.remove(name),
        };
    }
    variables.into_iter().collect()
}
