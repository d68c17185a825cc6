//! Gives sandboxed commands a world of their own on Linux, with no root and nothing to install.
//!
//! A container is a set of namespaces: its own processes, terminals, shared memory and loopback.
//! redraft starts itself twice to hold them:
//!
//! 1. The `keeper` makes the namespaces. A new process namespace holds only for its children.
//! 2. `init` is process 1 in there, and starts each command that redraft asks for. It ends when its
//!    socket to redraft closes, and the kernel then kills all that is left.
//!
//! Where the keeper is refused, `bwrap` may take its place.
//!
//! All commands come from one process, because only so can they reach each other's Unix
//! sockets and nobody else's. Landlock does that from its version 9, and the broker before.

#[cfg(not(target_os = "linux"))]
mod absent;
#[cfg(target_os = "linux")]
pub mod linux;
mod mount;

#[cfg(not(target_os = "linux"))]
pub use absent::{Container, remedy};
#[cfg(target_os = "linux")]
pub use linux::{Container, remedy};
pub use mount::{Mount, path_in};
