//! Runs the proxy through which a sandboxed command reaches the hosts that the user allows.
//!
//! Each command has a proxy of its own, on a port of its own. So a question can say which command asks,
//! and the command's result can say what was refused.

mod destination;
mod gate;
mod server;
mod variables;

use std::ffi::OsString;
use std::io;
use std::sync::Arc;

pub use gate::{Gate, HostAnswer, HostQuestion, HostRules};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::container::Container;
use super::ports::listen_on_free_port;

/// A running proxy, whose connections and questions end when this is dropped.
pub struct Proxy {
    pub port: u16,
    pub gate: Arc<Gate>,
    _end: DropGuard,
}

impl Proxy {
    /// It listens on the container's loopback, or with none on the user's.
    pub async fn start(container: Option<&Arc<Container>>, rules: HostRules) -> io::Result<Self> {
        let listener = listen_on_free_port(container).await?;
        let port = listener.local_addr()?.port();
        let ended = CancellationToken::new();
        let gate = Arc::new(Gate::new(rules, ended.clone()));
        gate.spawn(server::serve(listener, Arc::clone(&gate)));
        Ok(Self {
            port,
            gate,
            _end: ended.drop_guard(),
        })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The variables that lead programs to this proxy.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        variables::leading_to(&self.address(), self.port)
    }
}
