//! Sets a session's attempts side by side, and ranks them by what their checks have found.
//!
//! `session` stores the list of attempts, and `agent/commands/attempts/` runs them.

mod lineup;
mod ranking;
mod table;
mod words;

pub use lineup::{Lineup, LineupError, MAX_ATTEMPTS};
pub use table::{Row, Table};
