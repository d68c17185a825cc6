//! Defines what is known of a job at one moment, and keeps the ports in it up to date.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use crate::process::child::Exit;
use crate::process::container::Container;
use crate::process::ports::{Forward, SessionPorts};

/// Most servers listen soon after they start, so the looks for a port grow rarer.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The ports that a job listens on, each with the one at which the user reaches it, if they can.
pub type Ports = BTreeMap<u16, Option<u16>>;

/// A job has ports while it runs, and an exit once it has ended.
#[derive(Clone, Debug)]
pub enum State {
    Running(Ports),
    Ended(Exit),
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ports = match self {
            Self::Running(ports) => ports,
            Self::Ended(exit) => return write!(f, "{exit}"),
        };
        f.write_str("running")?;
        for (port, for_user) in ports {
            match for_user {
                Some(same) if same == port => write!(f, ", at localhost:{port}")?,
                Some(other) => write!(
                    f,
                    ", at localhost:{other} outside the sandbox, since port {port} is taken there"
                )?,
                None => write!(f, ", at port {port} for commands only")?,
            }
        }
        Ok(())
    }
}

/// Looks for a session's ports until it is dropped. Those in a private network are forwarded to the
/// user.
pub async fn follow_ports(
    session: u32,
    private_network: Option<Arc<Container>>,
    on_change: impl Fn(Ports),
) -> Infallible {
    let mut finder = SessionPorts::new(session);
    let mut forwards = BTreeMap::new();
    let mut known = Ports::new();
    let mut pause = FIRST_PAUSE;
    loop {
        tokio::time::sleep(pause).await;
        pause = (pause + pause / 4).min(LONGEST_PAUSE);
        let listening;
        (listening, finder) = crate::blocking(move || (finder.look(), finder)).await;

        forwards.retain(|address, _| listening.values().any(|now| now == address));
        let mut ports = Ports::new();
        for (port, address) in listening {
            let Some(container) = &private_network else {
                ports.insert(port, Some(port));
                continue;
            };
            if !forwards.contains_key(&address)
                && let Ok(forward) = Forward::to_container(Arc::clone(container), address).await
            {
                forwards.insert(address, forward);
            }
            ports.insert(port, forwards.get(&address).map(|forward| forward.port));
        }
        if ports != known {
            known = ports.clone();
            on_change(ports);
        }
    }
}
