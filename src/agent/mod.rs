//! Implements the agent: one thread that takes a front end's commands, one at a time, and reports
//! events.
//!
//! Each module here uses only those before it: `protocol`, `env`, `state`, `overview`, `exec`, `turn`,
//! `sub_agent`, `input`, `checks`, `commands`, `router`, `start`.

mod checks;
mod commands;
mod env;
mod exec;
mod input;
mod overview;
mod polling;
mod protocol;
mod router;
mod start;
mod state;
mod sub_agent;
#[cfg(test)]
mod tests;
mod turn;

pub use env::{AnswerSchema, Demo, Launch, ProjectConfig};
#[cfg(feature = "internals")]
pub use input::find_mentions::{file_mentions, resource_mentions};
pub use overview::{Overview, TurnState};
pub use protocol::*;
pub use start::{OpenError, Ready};
pub use state::{BackgroundTurn, DetachedTurn, Start};
