//! Finds what a command changed by a look at the project before it and after it. This serves where
//! no journal can: outside the sandbox, and on other systems than Linux.
//!
//! - A *stamp* is a file's metadata, by which a change is noticed without reading the file.
//! - A *spare* is a copy made in case a command changes the file. If one does, the spare becomes
//!   *history*, which is what undo restores.

mod changes;
mod copier;
mod git_index;
mod inventory;
mod item;
mod listing;
mod spares;

use std::path::PathBuf;
use std::sync::Arc;

use inventory::Inventory;
use spares::Spares;
use tokio_util::sync::CancellationToken;

use super::context::RecordContext;
use super::log::HEARTBEAT;
use super::replay::LastSign;
use super::{LONG_ENOUGH_TO_SAVE, Recording};
use crate::disk;

/// Follows a workspace from one command to the next, so that only what has changed in between is
/// read again.
///
/// Of commands that overlap, each gets the changes since the last one ended, so no change is
/// recorded twice.
#[derive(Default)]
pub struct Scanner {
    inventory: Inventory,
    /// Commands have run since the inventory was made.
    has_changes_due: bool,
    running: RunningCommand,
}

/// A token that each command holds a copy of for as long as it runs, however that ends.
#[derive(Clone, Default)]
pub struct RunningCommand(Arc<()>);

impl Scanner {
    /// Does the copying for a command that may follow.
    pub fn prepare(&mut self, context: &RecordContext, stop: &CancellationToken) {
        if !self.has_changes_due {
            self.inventory.refresh(context, stop);
        }
    }

    /// Returns `None` if it was stopped, and then the command must not start.
    pub fn before(
        &mut self,
        context: &RecordContext,
        stop: &CancellationToken,
    ) -> Option<RunningCommand> {
        self.prepare(context, stop);
        if stop.is_cancelled() {
            return None;
        }
        if !std::mem::replace(&mut self.has_changes_due, true) {
            self.inventory.store(&inventory_file(context));
        }
        let running = self.running.clone();
        keep_signs_of_life(&running, signs_file(context));
        Some(running)
    }

    /// Finds what has changed. This is never stopped, since undo would lose those changes.
    pub fn take(&mut self, context: &RecordContext) -> Recording {
        if !self.has_changes_due {
            return Recording::default();
        }
        let may_be_users = self.inventory.age() >= LONG_ENOUGH_TO_SAVE;
        let mut recording = changes::since(&self.inventory, may_be_users, None, context);
        context.logs.keep(&mut recording);
        self.start_afresh(context);
        recording
    }

    /// Lets go of what has changed since the last look, as after an undo beside a job.
    pub fn start_afresh(&mut self, context: &RecordContext) {
        self.has_changes_due = Arc::strong_count(&self.running.0) > 1;
        if self.has_changes_due {
            self.inventory.refresh(context, &CancellationToken::new());
            self.inventory.store(&inventory_file(context));
        } else {
            // A sign of life that is on its way must not count for the next command.
            self.running = RunningCommand::default();
            let _ = disk::remove_unsynced(&signs_file(context));
        }
    }

    /// Leaves a log of what a command did that redraft was killed in.
    pub fn recover(&self, context: &RecordContext) {
        let signs = signs_file(context);
        if self.has_changes_due || !signs.exists() {
            return;
        }
        if let Some(inventory) = Inventory::load(&inventory_file(context)) {
            let mut recording =
                changes::since(&inventory, true, Some(LastSign::of(&signs)), context);
            context.logs.keep(&mut recording);
        }
        let _ = disk::remove_unsynced(&signs);
    }

    /// Leaves the last changes in a log, and removes the copies that were made in case.
    pub fn close(&mut self, context: &RecordContext) {
        self.take(context);
        // After a kill the copies are still needed.
        if !signs_file(context).exists() || std::mem::take(&mut self.has_changes_due) {
            let _ = disk::remove_unsynced(&signs_file(context));
            *self = Self::default();
            Spares::of(context).remove_all();
            let _ = disk::remove_unsynced(&inventory_file(context));
        }
    }
}

fn inventory_file(context: &RecordContext) -> PathBuf {
    context.logs.folder().join("inventory")
}

/// This file is there while a command runs, and its time tells when redraft last did.
fn signs_file(context: &RecordContext) -> PathBuf {
    context.logs.folder().join("scanning")
}

fn keep_signs_of_life(running: &RunningCommand, file: PathBuf) {
    let _ = disk::store_unsynced(&file, &[]);
    let running = Arc::downgrade(&running.0);
    let _ = std::thread::Builder::new().spawn(move || {
        while running.strong_count() > 1 {
            let _ = disk::touch(&file);
            std::thread::sleep(HEARTBEAT);
        }
    });
}
