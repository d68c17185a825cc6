//! Finds the ports that are listened on, and carries connections into a container and out of it.

mod failures;
mod forward;
mod listening;

pub use failures::FailedConnections;
pub use forward::{Forward, UsersPorts, accept, listen_on_free_port};
pub use listening::{SessionPorts, users_listening_ports};
