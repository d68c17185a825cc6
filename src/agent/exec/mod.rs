//! Takes the calls of one answer from proposal, through hooks and consent, to their outcomes.

mod call;
pub mod checks;
mod consent;
mod effects;
mod hooks;
mod long_output;
mod refusal;
mod runner;
mod tasks;

pub use call::{CompletedCall, Invocation, Ticket};
pub use hooks::{HookVerdict, Hooks};
pub use runner::ToolRunner;
pub use tasks::{ChangeSender, TaskRunner, change_channel};
