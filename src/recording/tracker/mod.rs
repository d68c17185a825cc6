//! Finds what a command changed, having made sure beforehand that the earlier bytes can be had.
//!
//! "Tracking a command" in `docs/architecture.md` explains the steps. These words recur:
//!
//! - A path *counts* if it is not ignored.
//! - A *stamp* is a file's metadata, by which a change is noticed without reading the file.
//! - A *spare* is a copy made in case a command changes the file. If one does, the spare becomes
//!   *history*, which is what undo restores.
//! - A *base* is a copy of what a change left. Undo merges against it if the user edits on top.

mod changed_folders;
mod changes;
mod copier;
mod git;
mod hard_links;
mod ignored;
mod inventory;
mod items;
mod scan;
mod surroundings;
mod uncopied;
#[cfg_attr(not(target_os = "linux"), path = "no_watch.rs")]
mod watch;

use std::sync::Arc;

use ignored::MadeByCommands;
use inventory::{Baseline, Inventory};
pub use scan::TrackContext;

use crate::recording::Recording;

/// Follows a workspace from one command to the next, so that only what has changed in between is
/// read again.
///
/// Of commands that overlap, each gets the changes since the last one ended, so no change is
/// recorded twice.
#[derive(Default)]
pub struct Tracker {
    inventory: Inventory,
    /// This is `None` while no command runs.
    baseline: Option<Baseline>,
    running: RunningCommand,
    made_by_commands: MadeByCommands,
}

/// A token that each command holds a copy of for as long as it runs, however that ends.
#[derive(Clone, Default)]
pub struct RunningCommand(Arc<()>);

impl RunningCommand {
    /// Whether there is any copy beside this one.
    pub fn is_held_by_any(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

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
        self.inventory.gather_changes(context);
        let recording = self.baseline.take().and_then(|baseline| {
            changes::since(
                &baseline,
                &mut self.inventory,
                &mut self.made_by_commands,
                context,
            )
        });
        if !self.is_idle() {
            self.baseline = self.inventory.refresh(context);
        }
        recording.unwrap_or_default()
    }

    fn is_idle(&self) -> bool {
        !self.running.is_held_by_any()
    }
}
