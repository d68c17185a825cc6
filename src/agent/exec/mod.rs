//! Takes the calls of one answer from proposal, through hooks and consent, to their outcomes.

mod call;
mod consent;
mod delegate;
mod effects;
mod hooks;
mod refusal;
mod runner;

pub use call::{CompletedCall, Invocation, Ticket};
pub use delegate::{ChangeSender, Delegate};
pub use hooks::{HookVerdict, Hooks};
pub use runner::ToolRunner;
