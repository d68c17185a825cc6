//! Holds both ends of the container: redraft's handle on it, and the two processes behind it.

mod bwrap;
pub mod enter;
mod handle;
pub mod init;
pub mod keeper;
mod mounts;
mod network;
mod protocol;
mod remedy;
mod spawner;
mod stage_mounts;

pub use handle::Container;
pub use protocol::report_failure;
pub use remedy::remedy;
