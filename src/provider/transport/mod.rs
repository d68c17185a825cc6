//! Moves bytes to and from a provider's server, whatever they mean.

pub mod auth;
pub mod diagnosis;
pub mod framing;
pub mod http;
