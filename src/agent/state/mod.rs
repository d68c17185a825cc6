//! Holds what belongs to one session, and what belongs to one command in it.

mod approvals;
mod budget;
mod detached;
mod open_session;
mod resumed_mode;
mod status;
mod transcript;
mod worktrees;

pub use approvals::Approvals;
pub use budget::Budget;
pub use detached::{BackgroundTurn, DetachedTurn, HandedWork, Handover};
pub use open_session::{KeptMessage, OpenSession, SessionState, Start};
pub use resumed_mode::restore_mode;
pub use status::{ContextUsage, status_info, total_usage};
pub use transcript::Transcript;
pub use worktrees::Worktrees;
