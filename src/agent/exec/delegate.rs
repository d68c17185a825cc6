//! Defines what the tool runner needs of sub-agents. A sub-agent runs tools itself, so the runner
//! knows it only by this trait.

use tokio::sync::mpsc::UnboundedSender;

use crate::conversation::{CallId, Report, UndoRecord};

/// Whoever does the tasks of `delegate` calls.
#[async_trait::async_trait(?Send)]
pub trait Delegate {
    /// Does one task. Each change is sent to `landed` as it lands, so that undo has it after a
    /// crash too.
    async fn run(&self, call: CallId, task: String, landed: UnboundedSender<UndoRecord>) -> Report;
}
