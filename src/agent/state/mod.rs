//! Holds what belongs to one session, and what belongs to one command in it.

mod budget;
mod open_session;
mod scope;
mod session_state;
mod status;
mod transcript;

pub use budget::Budget;
pub use open_session::{OpenSession, Start};
pub use scope::Scope;
pub use status::{ContextUsage, total_usage};
pub use transcript::Transcript;
