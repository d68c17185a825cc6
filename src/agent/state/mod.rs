//! Holds what belongs to one session, and what belongs to one command in it.

mod budget;
mod open_session;
mod resumed_mode;
mod scope;
mod session_stage;
mod session_state;
mod status;
mod transcript;

pub use budget::Budget;
pub use open_session::{OpenSession, Start};
pub use resumed_mode::restore_mode;
pub use scope::Scope;
pub use session_stage::OpenStage;
pub use status::{ContextUsage, status_info, total_usage};
pub use transcript::Transcript;
