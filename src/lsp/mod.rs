//! Asks language servers which errors a change introduces.
//!
//! A server is given a file's new text and then its old one, so it can judge a change that is not
//! on disk. The errors that only the new text has are the change's own.

mod client;
mod errors;
mod installed;
mod server;
mod wire;

pub use client::FileEvent;
pub use errors::{CodeError, Edit};
pub use installed::fitted;
pub use server::{Findings, Server};
#[cfg(feature = "internals")]
pub use wire::read_message;
