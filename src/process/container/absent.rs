//! Stands for the container on systems that have no namespaces.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::mount::Mount;
use crate::process::access::Network;
use crate::process::broker::Broker;
use crate::process::group::Group;
use crate::process::output::Streams;

/// No value of this type can be made.
pub enum Container {}

impl Container {
    pub fn start(_: &Path) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn start_for_overlay(project: &Path) -> io::Result<Self> {
        Self::start(project)
    }

    pub fn start_under_bwrap(project: &Path) -> io::Result<Self> {
        Self::start(project)
    }

    pub fn can_offer(&self, _: Network) -> bool {
        match *self {}
    }

    pub fn is_alive(&self) -> bool {
        match *self {}
    }

    pub fn spawn(&self, _: &Command, _: Streams, _: Broker) -> io::Result<Group> {
        match *self {}
    }

    pub fn mount(&self, _: &Path, _: Mount) -> io::Result<()> {
        match *self {}
    }

    pub fn process(&self) -> u32 {
        match *self {}
    }

    pub fn reach(&self, _: &Path) -> PathBuf {
        match *self {}
    }

    pub fn network_counters(&self) -> io::Result<String> {
        match *self {}
    }

    pub fn socket_for(&self, _: SocketAddr) -> io::Result<tokio::net::TcpSocket> {
        match *self {}
    }
}

pub fn remedy() -> String {
    "only Linux has them".into()
}
