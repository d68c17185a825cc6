//! Finds what a command changed, having made sure beforehand that the earlier bytes can be had.

mod changes;
mod git;
mod inventory;
mod scan;
mod stamp;

use std::sync::Arc;

use inventory::{Baseline, Inventory};
pub use scan::TrackContext;

use crate::conversation::UndoRecord;

/// Follows a workspace from one command to the next, so that only what has changed in between is
/// read again.
///
/// Of commands that overlap, each gets the changes since the last one ended, so no change is
/// recorded twice.
#[derive(Default)]
pub struct Tracker {
    inventory: Inventory,
    /// This is `None` while the present command is not tracked, because the workspace is too large.
    baseline: Option<Baseline>,
    running: RunningCommand,
}

/// A token that is held for as long as a command runs. The tracker counts its copies.
#[derive(Clone, Default)]
pub struct RunningCommand(Arc<()>);

impl Tracker {
    /// Prepares for a command. Returns `None` if it was stopped, and then the command must not
    /// start.
    pub fn before(&mut self, context: &TrackContext) -> Option<RunningCommand> {
        if self.is_idle() {
            self.baseline = self.inventory.refresh(context);
        }
        (!context.stop.is_cancelled()).then(|| self.running.clone())
    }

    /// Finds what the command changed. This is never stopped, since undo would lose those changes.
    pub fn after(&mut self, command: RunningCommand, context: &TrackContext) -> UndoRecord {
        drop(command);
        let context = &TrackContext {
            stop: Default::default(),
            ..context.clone()
        };
        let record = self
            .baseline
            .take()
            .and_then(|baseline| changes::since(&baseline, &self.inventory, context));
        if !self.is_idle() {
            self.baseline = self.inventory.refresh(context);
        }
        record.unwrap_or_else(|| {
            UndoRecord::uncovered(format!(
                "what a command did (the project has over {} files)",
                scan::MAX_ENTRIES
            ))
        })
    }

    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.running.0) == 1
    }
}
