//! Finds what a command changed, having made sure beforehand that the earlier bytes can be had.

mod changes;
mod git;
mod hard_links;
mod ignored;
mod inventory;
mod scan;
mod stamp;
mod uncopied;

use std::sync::Arc;

use ignored::MadeByCommands;
use inventory::{Baseline, Inventory};
pub use scan::TrackContext;

use super::recording::Recording;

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
    made_by_commands: MadeByCommands,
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
    pub fn after(&mut self, command: RunningCommand, context: &TrackContext) -> Recording {
        drop(command);
        let context = &TrackContext {
            stop: Default::default(),
            ..context.clone()
        };
        let recording = self.baseline.take().and_then(|baseline| {
            changes::since(
                &baseline,
                &self.inventory,
                &mut self.made_by_commands,
                context,
            )
        });
        if !self.is_idle() {
            self.baseline = self.inventory.refresh(context);
        }
        recording.unwrap_or_else(|| {
            let mut nothing = Recording::default();
            nothing.alarm(
                "what a command did",
                format!("the project has over {} files", scan::MAX_ENTRIES),
            );
            nothing
        })
    }

    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.running.0) == 1
    }
}
